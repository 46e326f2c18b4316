#pragma once

#include <string>
#include <vector>

#include <keelson/client/field_selector.h>
#include <keelson/core/selector.h>
#include <keelson/scheduler/options.h>

namespace keelson::scheduler {

/// A call's two selectors. It takes the fields that an API server takes, so that no backend
/// accepts more than another.
class Filter {
 public:
  [[nodiscard]] static Result<Filter> parse(Kind kind, const Options& options);

  [[nodiscard]] bool matches(const Json& manifest) const;

 private:
  struct Term {
    std::string_view path;
    std::string_view fallback;  ///< What the field is if a manifest leaves it out.
    std::string value;
    bool equal = true;
  };

  [[nodiscard]] static Result<Term> resolve(Kind kind, FieldRequirement given);

  Selector labels_;
  std::vector<Term> fields_;
};

}  // namespace keelson::scheduler
