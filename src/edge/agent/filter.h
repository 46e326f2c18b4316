#pragma once

#include <string>
#include <vector>

#include <keelson/client/field_selector.h>
#include <keelson/core/selector.h>

#include "agent/exchange.h"
#include "agent/holdings.h"

namespace keelson::edge::agent {

/// What a list or a watch asks for.
class Filter {
 public:
  /// `Code::forbidden` if it asks about another node than `node`: an empty answer would make a
  /// kubelet under the wrong name stop its pods.
  [[nodiscard]] static Result<Filter> parse(const Exchange& exchange, const std::string& node);

  /// The namespace and the name are empty where any will do.
  [[nodiscard]] const ObjectId& scope() const { return scope_; }
  [[nodiscard]] bool covers(const ObjectId& id) const;
  /// For an object that it covers. An empty body matches nothing.
  [[nodiscard]] bool matches(const std::string& body) const;
  /// The visible objects that it covers.
  [[nodiscard]] std::vector<const Holdings::Index::value_type*> candidates(
      const Holdings& holdings) const;

 private:
  struct Term {
    std::string section;
    std::string field;
    std::string value;
    bool equal = true;
  };

  Result<> add_term(const FieldRequirement& term, const std::string& node);

  ObjectId scope_;
  std::vector<Term> terms_;
  Selector labels_;
};

}  // namespace keelson::edge::agent
