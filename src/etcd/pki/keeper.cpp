#include "pki/keeper.h"

#include <algorithm>

#include <fmt/format.h>

#include <keelson/core/hash.h>
#include <keelson/core/text.h>

#include "objects/pods.h"
#include "pki/rotation.h"

namespace keelson::etcd::pki {
namespace {

using objects::Blueprint;

constexpr std::string_view leaves_annotation = "etcd.keelson.dev/leaves";
constexpr std::string_view shared_annotation = "etcd.keelson.dev/shared-with";

Api<Object> secrets_in(const Client& client, const std::string& ns) {
  return client.with_json().api({"", "v1", "Secret", "secrets"}, ns);
}

/// Null if there is none.
Result<Json> fetch_secret(const Api<Object>& api, const std::string& name,
                          const std::stop_token& stop) {
  const auto secret = api.get(name, {}, stop);
  if (failed_with(secret, Code::not_found)) return Json();
  return secret.and_then(&Object::json);
}

Result<Secrets> fetch_secrets(const Api<Object>& api, const std::set<std::string>& names,
                              const std::stop_token& stop) {
  Secrets secrets;
  for (const std::string& name : names) {
    Json secret = name.empty() ? Json() : KEELSON_TRY(fetch_secret(api, name, stop));
    if (!secret.is_null()) secrets[name] = std::move(secret);
  }
  return secrets;
}

/// Without consent, whoever may make a cluster could have any password sent to an image of theirs.
bool is_shared_with(const Json& secret, std::string_view ns) {
  const auto names = split(secret["metadata"]["annotations"][shared_annotation].string_or(), ',');
  return std::ranges::any_of(names, [&](std::string_view name) { return trim(name) == ns; });
}

/// A login that can't be had is only a warning: much works without, and all while auth is off.
Result<> add_login(const Client& client, const Blueprint& blueprint, State& state,
                   const std::stop_token& stop) {
  if (blueprint.credential_secret.empty()) return {};
  const auto fetched =
      fetch_secret(secrets_in(client, blueprint.credential_ns), blueprint.credential_secret, stop);
  if (!fetched && fetched.error().code != Code::forbidden) return fail(fetched.error());
  const Json secret = fetched.value_or(Json());
  const auto line = [&](std::string_view key) {
    std::string text = text_of(secret, key);
    if (text.ends_with('\n')) text.pop_back();
    return text;
  };
  std::string problem;
  if (!fetched) {
    problem = "may not be read; grant `get` on it";
  } else if (blueprint.credential_ns != blueprint.ns && !is_shared_with(secret, blueprint.ns)) {
    problem =
        fmt::format("must exist, and have the annotation {}: {}", shared_annotation, blueprint.ns);
  } else if (line("username").empty() || line("password").empty()) {
    problem = "must exist, and have the keys username and password";
  } else {
    state.access.user = line("username");
    state.access.password = line("password");
    return {};
  }
  state.warning += fmt::format(
      "{}the credentials' Secret {}/{} {}", state.warning.empty() ? "" : ". ",
      printable(blueprint.credential_ns), printable(blueprint.credential_secret), problem);
  return {};
}

/// A kubelet refreshes a pod's Secret volumes about once a minute, and whenever the pod changes.
Result<> hurry_kubelets(const Client& client, const Blueprint& blueprint, const Secrets& secrets,
                        const std::vector<Json>& pods, const std::stop_token& stop) {
  std::string leaves;
  for (const objects::Leaf* leaf : {&blueprint.tls.server, &blueprint.tls.peer}) {
    leaves += value_of(find_secret(secrets, leaf->secret), leaf->certificate_key());
  }
  if (leaves.empty()) return {};
  const std::string id = short_hash(leaves);
  const auto api = client.api({"", "v1", "Pod", "pods"}, blueprint.ns);
  for (const Json& pod : pods) {
    const Json& metadata = pod["metadata"];
    if (metadata["annotations"][leaves_annotation] == id ||
        metadata.contains("deletionTimestamp")) {
      continue;
    }
    Json change;
    change["metadata"]["annotations"][leaves_annotation] = id;
    const auto patched = api.patch(metadata["name"].string_or(), Patch::merge(change), {}, stop);
    if (!patched && patched.error().code != Code::not_found) return fail(patched.error());
  }
  return {};
}

}  // namespace

Result<State> keep(const Client& client, const Blueprint& blueprint, const std::vector<Json>& pods,
                   Time now, const std::stop_token& stop) {
  const objects::Tls& tls = blueprint.tls;
  const auto api = secrets_in(client, blueprint.ns);
  Secrets secrets = KEELSON_TRY(fetch_secrets(
      api, {tls.authority_secret, tls.server.secret, tls.peer.secret, tls.client.secret}, stop));
  std::vector<std::string> running;
  running.reserve(pods.size());
  for (const Json& pod : pods) running.push_back(objects::trust_of(pod));

  const Rotation rotation = KEELSON_TRY(rotate(blueprint, secrets, running, now));
  for (const auto& [secret, notice] : rotation.changes) {
    secrets[std::string(secret["metadata"]["name"].string_or())] = secret;
  }
  // All that can refuse a spec comes before the first write, which running members would follow.
  State state = KEELSON_TRY(assess(blueprint, secrets, now));
  KEELSON_TRY(add_login(client, blueprint, state, stop));
  for (const bool dry_run : {true, false}) {
    for (const auto& [secret, notice] : rotation.changes) {
      const bool exists = secret["metadata"].contains("resourceVersion");
      KEELSON_TRY(exists ? api.replace(secret, {.dry_run = dry_run}, stop)
                         : api.create(secret, {.dry_run = dry_run}, stop));
      if (!dry_run && !notice.reason.empty()) state.notices.push_back(notice);
    }
  }
  // After a change the next step may be due at once.
  state.due = rotation.changes.empty() ? rotation.due : now;
  KEELSON_TRY(hurry_kubelets(client, blueprint, secrets, pods, stop));
  return state;
}

Result<State> read(const Client& client, const Blueprint& blueprint, Time now,
                   const std::stop_token& stop) {
  const objects::Tls& tls = blueprint.tls;
  const Secrets secrets =
      KEELSON_TRY(fetch_secrets(secrets_in(client, blueprint.ns),
                                {tls.server.secret, tls.peer.secret, tls.client.secret}, stop));
  State state = KEELSON_TRY(assess(blueprint, secrets, now));
  KEELSON_TRY(add_login(client, blueprint, state, stop));
  return state;
}

}  // namespace keelson::etcd::pki
