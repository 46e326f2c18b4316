#include <algorithm>
#include <set>

#include <keelson/core/text.h>

#include "backend.h"
#include "validation.h"

namespace keelson::scheduler::detail {
namespace {

using Verb = Submission::Verb;

/// What others need comes first. A Service comes last: outside Kubernetes it is part of a workload.
int write_rank(const Json& manifest) {
  const Kind kind = kind_of(manifest).value_or(Kind::pod);
  if (!info(kind).namespaced) return 0;
  if (kind == Kind::config) return 1;
  return kind == Kind::service ? 3 : 2;
}

Result<> check_preconditions(const Json& current, std::string_view version, std::string_view uid) {
  const Json& metadata = current["metadata"];
  if ((version.empty() || metadata["resourceVersion"] == version) &&
      (uid.empty() || metadata["uid"] == uid)) {
    return {};
  }
  return fail(Code::conflict, "it has changed since it was read; read it again and retry");
}

/// Does what an API server would, before an adapter sees the manifest.
Result<> admit(const Backend& backend, const Submission& submission) {
  const Json& manifest = submission.manifest;
  if (manifest["apiVersion"] == native_api_version) return {};
  std::string beyond;
  for (const std::string& path : KEELSON_TRY(fields_beyond_model(manifest))) {
    if (beyond.size() < 400) beyond += (beyond.empty() ? "" : ", ") + path;
  }
  const Json& owners = manifest["metadata"]["ownerReferences"];
  if (beyond.empty() && !owners.empty() &&
      owners != submission.current["metadata"]["ownerReferences"]) {
    beyond = "metadata.ownerReferences";
  }
  if (!beyond.empty()) {
    return unsupported(backend.name, submission.kind, beyond,
                       "check the spelling, or leave it out");
  }

  // What native tools made may break Kubernetes' rules already, and must still be editable.
  std::vector<std::string> old;
  if (!submission.current.is_null()) {
    old = KEELSON_TRY(find_problems(submission.kind, submission.current));
  }
  for (std::string& problem : KEELSON_TRY(find_problems(submission.kind, manifest))) {
    if (std::ranges::find(old, problem) == old.end())
      return fail(Code::invalid, std::move(problem));
  }
  return {};
}

/// Nodes and namespaces are shared, and much of what they hold was put there by others.
void keep_unnamed(const Json& current, Json& manifest) {
  for (const char* map : {"labels", "annotations"}) {
    const Json& given = manifest.get("metadata")[map];
    if (!given.is_null() && !given.is_object()) continue;
    for (const auto& [key, value] : current["metadata"][map].members()) {
      if (!manifest.get("metadata")[map].contains(key)) manifest["metadata"][map][key] = value;
    }
  }
  const Json& spec = manifest.get("spec");
  if (current["spec"]["unschedulable"].bool_or() && (spec.is_null() || spec.is_object()) &&
      spec["unschedulable"].is_null()) {
    manifest["spec"]["unschedulable"] = true;
  }
}

Result<Written> write_once(Backend& backend, Submission submission, const Call& call) {
  if (backend.adapter->speaks_kubernetes()) return backend.adapter->write(submission, call);

  const Key key = KEELSON_TRY(locate(backend, submission.kind, key_of(submission.manifest).ns,
                                     key_of(submission.manifest).name));
  auto current = get_manifest(backend, submission.kind, key, call);
  if (current) {
    if (submission.verb == Verb::create) return fail(Code::already_exists, "it exists already");
    const Json& metadata = submission.manifest.get("metadata");
    KEELSON_TRY(check_preconditions(*current, metadata["resourceVersion"].string_or(),
                                    metadata["uid"].string_or()));
    // As on Kubernetes, a manifest without replicas leaves them to whoever scales it.
    const Json& replicas = current->get("spec")["replicas"];
    if (submission.verb == Verb::apply && !replicas.is_null() &&
        submission.manifest.get("spec").is_object() &&
        submission.manifest.get("spec")["replicas"].is_null()) {
      submission.manifest["spec"]["replicas"] = replicas;
    }
    if (submission.verb == Verb::apply && !info(submission.kind).namespaced) {
      keep_unnamed(*current, submission.manifest);
    }
    submission.verb = Verb::update;
    submission.current = *std::move(current);
  } else if (current.error().code == Code::not_found && submission.verb != Verb::update) {
    submission.verb = Verb::create;
  } else {
    return fail(std::move(current.error()));
  }
  submission.manifest["metadata"].erase("resourceVersion");
  submission.manifest["metadata"].erase("uid");
  KEELSON_TRY(admit(backend, submission));
  Written written = KEELSON_TRY(backend.adapter->write(submission, call));
  if (!submission.dry_run) written.object = stamped(std::move(written.object));
  return written;
}

Result<Written> write_manifest(Backend& backend, const Submission& submission, const Call& call) {
  // Without a version the caller asked for no condition, so a lost race is ours to retry.
  const bool unconditional = submission.manifest["metadata"]["resourceVersion"].is_null();
  for (int attempt = 1;; ++attempt) {
    auto written = write_once(backend, submission, call);
    if (!unconditional || attempt == 5 || !failed_with(written, Code::conflict)) return written;
    KEELSON_TRY(call.pause(std::chrono::milliseconds(20) * attempt));
  }
}

/// Gives the manifest its namespace, and takes out what only a backend sets.
Result<Json> prepare(const Backend& backend, Verb verb, Json manifest, const std::string& ns) {
  const Kind kind = KEELSON_TRY(kind_of(manifest));
  const Json& given = manifest.get("metadata");
  for (const char* field : {"name", "namespace"}) {
    if (given[field].is_null() || given[field].is_string()) continue;
    return fail(Code::invalid, std::string("metadata.") + field + " must be a string");
  }
  const std::string own = key_of(manifest).ns;
  manifest = without_status(std::move(manifest));
  Json& metadata = manifest["metadata"];
  if (verb != Verb::update) {
    metadata.erase("resourceVersion");
    metadata.erase("uid");
  }
  if (!info(kind).namespaced) {
    metadata.erase("namespace");
    return manifest;
  }
  if (!own.empty() && !ns.empty() && ns != all_namespaces && own != ns) {
    return fail(Code::invalid,
                "the object is in the namespace " + quote(own) + ", not " + quote(ns));
  }
  metadata["namespace"] = KEELSON_TRY(locate(backend, kind, own.empty() ? ns : own, "-")).ns;
  return manifest;
}

}  // namespace

Json without_status(Json manifest) {
  manifest.erase("status");
  for (const char* field : {"creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp",
                            "generation", "managedFields", "selfLink"}) {
    manifest["metadata"].erase(field);
  }
  return manifest;
}

Result<std::vector<Written>> submit(Backend& backend, Verb verb, std::vector<Json> manifests,
                                    const std::string& ns, const Options& options,
                                    const Scheduler::EachWritten& each) {
  const std::string_view word = verb == Verb::create   ? "create"
                                : verb == Verb::update ? "update"
                                                       : "apply";
  std::set<std::pair<Kind, Key>> seen;
  for (Json& manifest : manifests) {
    const std::string what =
        std::string(word) + " " + quote(key_of(manifest).name) + " on " + backend.name;
    auto prepared = prepare(backend, verb, std::move(manifest), ns);
    if (!prepared) return fail(prepared.error().during(what));
    manifest = *std::move(prepared);
    const Key key = key_of(manifest);
    if (!key.name.empty() && !seen.emplace(*kind_of(manifest), key).second) {
      return fail(Error{Code::invalid, "it is given twice", what});
    }
  }
  std::ranges::stable_sort(manifests, {}, write_rank);

  const Attempt whole(backend, options, write_timeout);
  const auto pass = [&](bool dry_run, bool last) -> Result<std::vector<Written>> {
    std::vector<Written> all;
    for (const Json& manifest : manifests) {
      const Submission submission{verb, *kind_of(manifest), manifest, {}, dry_run, manifests};
      auto written = whole.call().pause({}).and_then(
          [&] { return write_manifest(backend, submission, whole.call()); });
      if (!written) {
        written.error().operation = operation(backend, word, submission.kind, key_of(manifest));
        return fail(std::move(written.error()));
      }
      if (last && each) each(*written);
      all.push_back(*std::move(written));
    }
    return all;
  };
  if (manifests.size() > 1 && !options.dry_run) KEELSON_TRY(pass(true, false));
  return pass(options.dry_run, true);
}

Result<> remove_object(Backend& backend, Kind kind, const Key& key, const Options& options,
                       const Call& call) {
  if (options.grace_period && options.grace_period->count() < 0) {
    return fail(Code::invalid, "a grace period can't be negative");
  }
  Removal removal{kind, key, {}, options.resource_version, {}, options.dry_run};
  if (kind == Kind::pod) removal.grace_period = options.grace_period;
  if (!backend.adapter->speaks_kubernetes()) {
    removal.current = KEELSON_TRY(get_manifest(backend, kind, key, call));
    KEELSON_TRY(check_preconditions(removal.current, options.resource_version, ""));
  }
  return backend.adapter->remove(removal, call);
}

}  // namespace keelson::scheduler::detail
