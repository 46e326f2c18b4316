#include "permissions.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include <keelson/api/resource.h>
#include <keelson/core/text.h>
#include <keelson/core/yaml.h>
#include <keelson/etcd/install.h>
#include <keelson/rollout/controller.h>

#include "roles.inc"

namespace keelson::cli::doctor {
namespace {

constexpr std::string_view account_prefix = "system:serviceaccount:";

bool has_no_namespace(const Need& need) {
  return std::ranges::any_of(builtin_resources(), [&](const Resource& resource) {
    return !resource.namespaced && resource.group == need.group && resource.plural == need.resource;
  });
}

std::vector<std::string> words_or_blank(const Json& list) {
  std::vector<std::string> words;
  for (const Json& word : list.items()) words.emplace_back(word.string_or());
  if (words.empty()) words.emplace_back();
  return words;
}

std::vector<Need> needs_of_rule(const Json& rule) {
  std::vector<Need> needs;
  for (const std::string& group : words_or_blank(rule["apiGroups"])) {
    for (const std::string& resource : words_or_blank(rule["resources"])) {
      for (const std::string& name : words_or_blank(rule["resourceNames"])) {
        for (const std::string& verb : words_or_blank(rule["verbs"])) {
          needs.push_back({verb, group, resource, {}, name});
        }
      }
    }
  }
  return needs;
}

// `get/list pods in shop`, for each thing that they are about.
std::vector<std::string> describe_needs(const std::vector<Need>& needs) {
  std::map<std::string, std::vector<std::string_view>> verbs;
  for (const Need& need : needs) {
    verbs[need.resource + (need.ns.empty() ? "" : " in " + need.ns)].push_back(need.verb);
  }
  std::vector<std::string> lines;
  lines.reserve(verbs.size());
  for (const auto& [what, all] : verbs) {
    lines.push_back(fmt::format("{} {}", fmt::join(all, "/"), what));
  }
  return lines;
}

}  // namespace

std::vector<Component> all_components() {
  return {{"rollout", "deploy/role.yaml", role_yaml, rollout::definitions()},
          {"etcd", "deploy/etcd-role.yaml", etcd_role_yaml, etcd::definitions()},
          {"sync", "deploy/sync-role.yaml", sync_role_yaml},
          {"hub", "deploy/edge-hub-role.yaml", edge_hub_role_yaml}};
}

Result<std::vector<Need>> needs_of(const Component& component,
                                   const std::vector<std::string>& namespaces, const Key& lease,
                                   std::string_view home) {
  const std::vector<Json> roles = KEELSON_TRY(parse_manifest(component.roles));
  std::vector<Need> needs;
  for (const Json& role : roles) {
    for (const Json& rule : role["rules"].items()) {
      for (Need& need : needs_of_rule(rule)) {
        std::vector<std::string> places = namespaces;
        if (role["kind"] == "Role") {
          places = {std::string(home.empty() ? role["metadata"]["namespace"].string_or() : home)};
        } else if (need.resource == "leases") {
          places = {lease.ns};
          // RBAC can't limit a create to one name.
          if (need.verb != "create") need.name = lease.name;
        } else if (places.empty() || has_no_namespace(need)) {
          places = {""};
        }
        for (std::string& ns : places) needs.emplace_back(need).ns = std::move(ns);
      }
    }
  }
  // Every node needs the API server's own Service.
  if (component.name == "hub" && !namespaces.empty() &&
      std::ranges::count(namespaces, "default") == 0) {
    for (const char* verb : {"list", "watch"}) {
      needs.push_back({verb, "", "services", "default"});
      needs.push_back({verb, "discovery.k8s.io", "endpointslices", "default"});
    }
  }
  return needs;
}

Json access_review(const Need& need, const std::string& user) {
  const std::vector<std::string_view> parts = split(need.resource, '/');
  Json review;
  Json& spec = review["spec"];
  spec["resourceAttributes"] = Json::object({{"verb", need.verb},
                                             {"group", need.group},
                                             {"resource", parts.front()},
                                             {"subresource", parts.size() > 1 ? parts[1] : ""},
                                             {"namespace", need.ns},
                                             {"name", need.name}});
  if (user.empty()) return review;
  spec["user"] = user;
  // A review doesn't add the groups that logging in would.
  spec["groups"].push_back("system:authenticated");
  if (user.starts_with(account_prefix)) {
    spec["groups"].push_back("system:serviceaccounts");
    spec["groups"].push_back(fmt::format("system:serviceaccounts:{}", split(user, ':')[2]));
  }
  return review;
}

std::string full_user_name(const std::string& given) {
  const std::vector<std::string_view> parts = split(given, '/');
  if (parts.size() != 2) return given;
  return fmt::format("{}{}:{}", account_prefix, parts[0], parts[1]);
}

Finding judge_permissions(const Component& component, std::string_view user, bool is_caller,
                          std::vector<Need> denied) {
  const auto is_about = [](std::string_view resource) {
    return [resource](const Need& need) { return need.resource == resource; };
  };
  const bool optional = component.name == "sync" && std::erase_if(denied, is_about("secrets")) > 0;
  if (denied.empty()) {
    return {Verdict::ok, "permissions",
            fmt::format("{}: {} has all that it needs{}", component.name, user,
                        optional ? ", with --exclude secrets" : "")};
  }
  std::string fix = fmt::format("bind the rules of {} to it", component.role_file);
  if (std::ranges::all_of(denied, is_about("leases"))) {
    fix += ", or name the lease that it uses with --lease";
  } else if (is_caller) {
    fix += ". To check the account that runs it, use --as, and its --namespaces if it has any";
  } else {
    fix += ", or give the --namespaces that it is limited to";
  }
  return {
      Verdict::failed, "permissions",
      fmt::format("{}: {} may not {}", component.name, user, some_of(describe_needs(denied), 8)),
      fix};
}

}  // namespace keelson::cli::doctor
