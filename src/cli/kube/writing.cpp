#include <algorithm>
#include <set>

#include <keelson/client/wait.h>
#include <keelson/core/clock.h>
#include <keelson/core/text.h>
#include <keelson/scheduler/manifest.h>

#include "kubernetes.h"

namespace keelson::cli {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_wait_for_kind = 30s;
// The server takes up a changed schema a moment after it has stored it, and doesn't say when.
constexpr Duration schema_lag = 2s;

bool is_crd(const Json& manifest) {
  return manifest["kind"] == "CustomResourceDefinition" &&
         manifest["apiVersion"] == "apiextensions.k8s.io/v1";
}

bool is_namespace(const Json& manifest) {
  return manifest["kind"] == "Namespace" && manifest["apiVersion"] == "v1";
}

// What a run has written that its later objects may depend on.
struct Groundwork {
  struct Kind {
    Resource resource;
    Instant settled;
    bool awaited = false;
  };

  void note(const Submitted& submitted) {
    const Json& object = submitted.item.object;
    if (submitted.outcome == "unchanged") return;
    if (is_namespace(object)) namespaces.insert(submitted.item.metadata("name"));
    if (!is_crd(object)) return;
    const Json& spec = object["spec"];
    for (const Json& version : spec["versions"].items()) {
      if (!version["served"].bool_or()) continue;
      const Resource resource{std::string(spec["group"].string_or()),
                              std::string(version["name"].string_or()),
                              std::string(spec["names"]["kind"].string_or())};
      kinds.push_back({resource, Clock::system().after(schema_lag)});
    }
  }

  Kind* kind_of(const Json& manifest) {
    const auto found = std::ranges::find_if(kinds, [&](const Kind& kind) {
      return manifest["kind"] == kind.resource.kind &&
             manifest["apiVersion"] == kind.resource.api_version();
    });
    return found != kinds.end() ? &*found : nullptr;
  }

  std::vector<Kind> kinds;
  std::set<std::string> namespaces;
};

// The server's complaint about one of these would repeat the value.
Result<> check_secret(const Json& manifest) {
  if (manifest["kind"] != "Secret" || manifest["apiVersion"] != "v1") return {};
  const std::string secret = "Secret " + quote(manifest["metadata"]["name"].string_or()) + ": ";
  for (const std::string field : {"data", "stringData"}) {
    if (!manifest[field].is_null() && !manifest[field].is_object()) {
      return fail(Code::invalid, secret + field + " must be a map of names to strings");
    }
    for (const auto& [key, value] : manifest[field].members()) {
      if (value.is_string() || value.is_null()) continue;
      return fail(Code::invalid,
                  secret + field + "." + printable(key) + " must be a string; put it in quotes");
    }
  }
  return {};
}

// Without what changes by itself, or differs in a dry run.
Json substance_of(Json object) {
  object.erase("status");
  object["metadata"].erase("managedFields");
  object["metadata"].erase("resourceVersion");
  return object;
}

}  // namespace

Result<Submitted> Kubernetes::submit_one(const Json& manifest, const SubmitOptions& options) const {
  const Scope scope = KEELSON_TRY(place(manifest));
  const bool generated = manifest["metadata"].contains("generateName");
  if (scope.name.empty() && (options.apply || !generated)) {
    return fail(Code::invalid, "a " + scope.resource.kind + " has no metadata.name" +
                                   (generated ? "; generateName works only with create" : ""));
  }
  KEELSON_TRY(check_secret(manifest));
  if (options.dry_run == DryRun::client) {
    return Submitted{{scope.resource, manifest}, options.apply ? "applied" : "created"};
  }
  WriteOptions write = options.write;
  write.dry_run = options.dry_run == DryRun::server;
  const Api<Object> api = client_.api(scope.resource, scope.ns);
  Json body = manifest;
  body["metadata"].erase("managedFields");  // An exported object has them, and apply refuses them.
  if (!options.apply) {
    const Object created = KEELSON_TRY(api.create(std::move(body), write));
    return Submitted{{scope.resource, KEELSON_TRY(created.json())}, "created"};
  }

  // Only to say what happened, so the right to read isn't needed.
  const Result<Json> before = api.get(scope.name).and_then(&Object::json);
  const Object applied = KEELSON_TRY(api.apply(std::move(body), write));
  Submitted submitted{{scope.resource, KEELSON_TRY(applied.json())}};
  if (!before) {
    submitted.outcome = failed_with(before, Code::not_found) ? "created" : "applied";
  } else {
    const bool same = substance_of(*before) == substance_of(submitted.item.object);
    submitted.outcome = same ? "unchanged" : "configured";
  }
  return submitted;
}

void Kubernetes::await_kind(const Json& manifest) {
  Clock& clock = Clock::system();
  const Instant deadline = clock.after(longest_wait_for_kind);
  while (!discovery_.find_kind(manifest["apiVersion"].string_or(), manifest["kind"].string_or()) &&
         clock.now() < deadline && clock.sleep_for(100ms, stop_)) {
    if (auto fresh = Discovery::fetch(client_)) discovery_ = *std::move(fresh);
  }
}

void Kubernetes::submit(std::vector<Json> manifests, const SubmitOptions& options,
                        const std::function<bool(Result<Submitted>)>& report) {
  std::ranges::stable_partition(
      manifests, [](const Json& each) { return is_namespace(each) || is_crd(each); });
  Clock& clock = Clock::system();
  const bool real = options.dry_run == DryRun::none;
  Groundwork groundwork;
  for (const Json& manifest : manifests) {
    Groundwork::Kind* kind = groundwork.kind_of(manifest);
    if (real && kind != nullptr && !std::exchange(kind->awaited, true)) await_kind(manifest);
    Result<Submitted> result = submit_one(manifest, options);
    while (real && kind != nullptr && !result && result.error().status >= 400 &&
           result.error().status != 409 && result.error().status <= 500 &&
           clock.now() < kind->settled && clock.sleep_for(200ms, stop_)) {
      result = submit_one(manifest, options);
    }
    // A dry run doesn't make the CRD or the namespace, so the server can't judge what needs them.
    if (!real && failed_with(result, Code::not_found)) {
      const Result<Scope> scope = place(manifest);
      if (scope ? groundwork.namespaces.contains(scope->ns) : kind != nullptr) {
        result =
            Submitted{{scope ? scope->resource : kind->resource, manifest}, "created, unchecked"};
      }
    }
    if (result) groundwork.note(*result);
    if (!report(std::move(result))) return;
  }
}

Result<> Kubernetes::wait_until_ready(const Item& item, Duration timeout) const {
  Result<bool> ready = false;
  const auto settled = [&](const Object& object) {
    ready = object ? object.json().and_then(scheduler::is_ready)
                   : fail(Code::not_found, "it was deleted");
    return !ready || *ready;
  };
  const Key key = scheduler::key_of(item.object);
  KEELSON_TRY(detail::wait_for_state(client_, item.resource, key, settled, timeout, stop_));
  if (ready) return {};
  return fail(
      ready.error().during("wait for " + item.resource.name() + " " + printable(key.text())));
}

Result<Removed> Kubernetes::remove(const Scope& object, const DeleteOptions& options) const {
  const Object answer =
      KEELSON_TRY(client_.send(Write::remove(object.resource, {object.ns, object.name}, options)));
  const bool lingers = !options.dry_run && answer.metadata().deletion_timestamp();
  return Removed{object, std::string(lingers ? answer.uid() : "")};
}

Result<> Kubernetes::wait_until_gone(const Removed& removed, Duration timeout) const {
  if (removed.uid.empty()) return {};
  const Scope& scope = removed.scope;
  const Json metadata =
      Json::object({{"namespace", scope.ns}, {"name", scope.name}, {"uid", removed.uid}});
  const Object identity = KEELSON_TRY(Object::from_json(Json::object({{"metadata", metadata}})));
  return wait_until_deleted(client_.api(scope.resource, scope.ns), identity, timeout, stop_);
}

}  // namespace keelson::cli
