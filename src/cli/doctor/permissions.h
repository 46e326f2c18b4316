#pragma once

// What each component must be allowed, as the roles in deploy/ have it. All of it is pure.

#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/json.h>
#include <keelson/core/key.h>
#include <keelson/core/result.h>

#include "finding.h"

namespace keelson::cli::doctor {

struct Component {
  std::string_view name;
  std::string_view role_file;  ///< In the sources.
  std::string_view roles;      ///< Its text.
  std::string_view definitions;
};

[[nodiscard]] std::vector<Component> all_components();

struct Need {
  std::string verb;
  std::string group;
  std::string resource;  ///< `pods`, `pods/status`
  std::string ns;        ///< Empty: all, or none.
  std::string name;      ///< Empty: any.

  friend bool operator==(const Need&, const Need&) = default;
};

/// Each verb of each rule. A ClusterRole's rules apply in `namespaces` if there are any, and its
/// rule for leases to `lease` alone. A Role's apply in `home`, or else where its file puts it.
[[nodiscard]] Result<std::vector<Need>> needs_of(const Component& component,
                                                 const std::vector<std::string>& namespaces,
                                                 const Key& lease, std::string_view home = {});

/// A SubjectAccessReview or, if `user` is empty, a SelfSubjectAccessReview.
[[nodiscard]] Json access_review(const Need& need, const std::string& user);

/// `NAMESPACE/NAME` stands for that service account.
[[nodiscard]] std::string full_user_name(const std::string& given);

[[nodiscard]] Finding judge_permissions(const Component& component, std::string_view user,
                                        bool is_caller, std::vector<Need> denied);

}  // namespace keelson::cli::doctor
