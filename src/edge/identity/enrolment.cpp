#include "identity/enrolment.h"

#include <set>

#include <keelson/client/retry.h>
#include <keelson/net/crypto.h>

#include "identity/authority.h"
#include "identity/record.h"
#include "identity/token.h"

namespace keelson::edge {
namespace {

constexpr std::string_view rbac_version = "rbac.authorization.k8s.io/v1";
// Enrolments that run side by side all edit one role.
constexpr RetryOptions patient_retries{.attempts = 40};

/// Creates the object or edits it, whichever is needed, and again if another writer came first.
Result<> upsert(const Api<Object>& api, const std::string& name,
                const std::function<Result<>(const Object& read, Json& next)>& edit) {
  const auto attempt = [&]() -> Result<> {
    const Result<Object> found = api.get(name);
    const Object read = failed_with(found, Code::not_found) ? Object() : KEELSON_TRY(found);
    const Json before = read ? KEELSON_TRY(read.json()) : Json();
    Json next = before;
    KEELSON_TRY(edit(read, next));
    if (next == before) return {};
    next["metadata"]["name"] = name;
    const Result<Object> written = read ? api.replace(next) : api.create(next);
    if (failed_with(written, Code::already_exists)) {
      return fail(Code::conflict, written.error().message);
    }
    KEELSON_TRY(written);
    return {};
  };
  return retry_on_conflict(attempt, patient_retries);
}

Json impersonation_rule(const char* resource, Json names) {
  return Json::object({{"apiGroups", Json::array({""})},
                       {"resources", Json::array({resource})},
                       {"verbs", Json::array({"impersonate"})},
                       {"resourceNames", std::move(names)}});
}

Result<> set_impersonation(const Client& client, const std::string& ns,
                           std::span<const std::string> nodes, bool allowed) {
  const std::string name = impersonation_role(ns);
  const auto edit_role = [&](const Object& /*read*/, Json& role) -> Result<> {
    std::set<std::string> users;
    for (const Json& rule : role.get("rules").items()) {
      if (rule["resources"][0] != "users") continue;
      for (const Json& user : rule["resourceNames"].items()) users.emplace(user.string_or());
    }
    for (const std::string& node : nodes) {
      users.erase("system:node:" + node);
      if (allowed) users.insert("system:node:" + node);
    }
    // A rule that lists no names would allow every name.
    role["rules"] =
        users.empty()
            ? Json()
            : Json::array({impersonation_rule("groups", Json::array({"system:nodes"})),
                           impersonation_rule("users", Json::Items(users.begin(), users.end()))});
    return {};
  };
  KEELSON_TRY(
      upsert(client.with_json().api(builtin(rbac_version, "ClusterRole")), name, edit_role));
  if (!allowed) return {};
  const auto bind = [&](const Object& read, Json& binding) -> Result<> {
    if (read) return {};  // An administrator may have chosen other subjects.
    binding["roleRef"] = Json::object(
        {{"apiGroup", "rbac.authorization.k8s.io"}, {"kind", "ClusterRole"}, {"name", name}});
    binding["subjects"][0] = Json::object(
        {{"kind", "ServiceAccount"}, {"namespace", ns}, {"name", hub_service_account}});
    return {};
  };
  return upsert(client.api(builtin(rbac_version, "ClusterRoleBinding")), name, bind);
}

Result<> edit_record(const Client& client, const std::string& ns, const std::string& node,
                     const std::function<Result<>(Record&, bool exists)>& edit) {
  const auto change = [&](const Object& read, Json& next) -> Result<> {
    Record record = read ? KEELSON_TRY(Record::read(read)) : Record{.node = node};
    KEELSON_TRY(edit(record, static_cast<bool>(read)));
    record.write(next);
    return {};
  };
  return upsert(client.with_json().api(builtin("v1", "ConfigMap"), ns), Record::name_for(node),
                change);
}

}  // namespace

std::string impersonation_role(const std::string& ns) { return "keelson-edge-nodes:" + ns; }

Result<std::string> enrol(const Client& client, const std::string& node,
                          const EnrolOptions& options) {
  KEELSON_TRY(check_node_name(node));
  if (options.valid_for < std::chrono::seconds(1) || options.valid_for > longest_token_life) {
    return fail(Code::invalid, "a token must be valid for between 1s and 8760h");
  }
  const Authority authority = KEELSON_TRY(Authority::obtain(client, options.ns));
  const Token token = KEELSON_TRY(Token::create(node, authority.fingerprint()));
  KEELSON_TRY(edit_record(client, options.ns, node, [&](Record& record, bool) -> Result<> {
    if (!record.identity.empty() && !options.again) {
      return fail(Code::already_exists,
                  node +
                      " has joined already. To let a wiped or new machine take its name, add "
                      "--again");
    }
    record = {.node = node,
              .token_hash = net::sha256_hex(token.secret),
              .token_expiry = options.clock->wall() + options.valid_for,
              .identity = record.identity};
    return {};
  }));
  KEELSON_TRY(set_impersonation(client, options.ns, {&node, 1}, true));
  return token.text();
}

Result<> revoke(const Client& client, const std::string& node, const std::string& ns) {
  KEELSON_TRY(check_node_name(node));
  Result<> marked = edit_record(client, ns, node, [&](Record& record, bool exists) -> Result<> {
    if (!exists) return fail(Code::not_found, node + " is not enrolled in the namespace " + ns);
    record = {.node = node, .revoked = true};
    return {};
  });
  // The rest would only wait for the same server again.
  if (failed_with(marked, Code::unavailable) && marked.error().status == 0) return marked;
  // Also if its record was deleted by hand, but never making a role for a mistyped namespace.
  const auto role = client.api(builtin(rbac_version, "ClusterRole")).get(impersonation_role(ns));
  if (!failed_with(role, Code::not_found)) {
    KEELSON_TRY(set_impersonation(client, ns, {&node, 1}, false));
  }
  return marked;
}

Result<std::vector<Credentials>> provision(const Client& client, std::span<const std::string> nodes,
                                           const std::string& ns) {
  const Authority authority = KEELSON_TRY(Authority::obtain(client, ns));
  const Time now = Clock::system().wall();
  std::vector<Credentials> all;
  std::vector<Write> writes;
  for (const std::string& node : nodes) {
    KEELSON_TRY(check_node_name(node));
    const net::KeyPair keys = KEELSON_TRY(net::generate_key_pair());
    const Record record{.node = node, .identity = KEELSON_TRY(random_hex(8))};
    const std::string certificate = KEELSON_TRY(authority.sign(
        {node, record.identity, now, now + default_certificate_life}, keys.public_key));
    all.push_back({node, {}, authority.certificate(), {certificate, keys.private_key}});
    Json config_map;
    record.write(config_map);
    writes.push_back(Write::create(builtin("v1", "ConfigMap"), ns, std::move(config_map)));
  }
  KEELSON_TRY(set_impersonation(client, ns, nodes, true));
  for (const Result<Object>& written : client.send_all(writes)) KEELSON_TRY(written);
  return all;
}

}  // namespace keelson::edge
