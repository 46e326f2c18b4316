// The typed verbs: thin conversions around the verbs on manifests.
#include <keelson/client/field_selector.h>
#include <keelson/core/text.h>
#include <keelson/core/yaml.h>

#include "backend.h"
#include "validation.h"
#include "watcher.h"

namespace keelson::scheduler {
namespace {

using detail::Backend;

template <class T>
Result<T> typed(Result<Json> manifest) {
  if constexpr (std::is_same_v<T, Json>) {
    return manifest;
  } else {
    return from_manifest<T>(KEELSON_TRY(std::move(manifest)));
  }
}

/// As much of a manifest as the model holds.
template <class T>
Result<Json> model_part(const Json& manifest) {
  return to_manifest(KEELSON_TRY(from_manifest<T>(manifest)));
}

template <class T>
Result<Json> manifest_as(Kind kind, const T& object) {
  if constexpr (std::is_same_v<T, Workload>) {
    Workload workload = object;
    workload.kind = kind;
    KEELSON_TRY(check_kind_has_fields(workload));
    return to_manifest(workload);
  } else {
    return to_manifest(object);
  }
}

Result<Json> submit_one(Backend& backend, Submission::Verb verb, Kind kind, const std::string& ns,
                        Json manifest, const Options& options) {
  if (!manifest.contains("kind")) manifest["kind"] = info(kind).name;
  if (!manifest.contains("apiVersion")) manifest["apiVersion"] = info(kind).api_version;
  if (manifest.get("kind") != info(kind).name) {
    return fail(Code::invalid, "the manifest's kind is " + quote(manifest.get("kind").string_or()) +
                                   ", not " + std::string(info(kind).name));
  }
  auto written = KEELSON_TRY(detail::submit(backend, verb, {std::move(manifest)}, ns, options));
  return std::move(written.front().object);
}

Result<Json> get_one(Backend& backend, Kind kind, const std::string& ns, const std::string& name,
                     const Options& options) {
  const Key key = KEELSON_TRY(detail::locate(backend, kind, ns, name));
  return detail::perform(
      backend, options, detail::read_timeout, detail::operation(backend, "get", kind, key),
      [&](const Call& call) { return detail::get_manifest(backend, kind, key, call); });
}

/// Lays the caller's changes over the object as it is now, so that all else in it is kept.
Result<Json> update_changed(Backend& backend, Kind kind, const std::string& ns, const Json& read,
                            const Json& wanted, Result<Json> (*in_model)(const Json&),
                            const Options& options) {
  const Key key = key_of(wanted);
  const Json& version = wanted["metadata"]["resourceVersion"];
  for (int attempt = 1;; ++attempt) {
    const Json current =
        KEELSON_TRY(get_one(backend, kind, key.ns.empty() ? ns : key.ns, key.name, options));
    Json manifest =
        merge_changes(current, KEELSON_TRY(in_model(read.is_null() ? current : read)), wanted);
    manifest["metadata"]["resourceVersion"] =
        version.is_null() ? current["metadata"]["resourceVersion"] : version;
    auto written =
        submit_one(backend, Submission::Verb::update, kind, ns, std::move(manifest), options);
    if (!version.is_null() || attempt == 8 || !failed_with(written, Code::conflict)) return written;
  }
}

Result<std::shared_ptr<detail::Watcher>> start_watcher(const std::shared_ptr<Backend>& backend,
                                                       Kind kind, const std::string& ns,
                                                       const Options& options) {
  auto watcher =
      detail::Watcher::start(backend, detail::query_of(*backend, kind, ns, options), options);
  if (!watcher) watcher.error().operation = detail::operation(*backend, "watch", kind, {});
  return watcher;
}

/// What the conditions of an object that isn't ready say, for an error.
std::string why_not_ready(const Json& manifest) {
  std::string why;
  for (const Json& condition : manifest["status"]["conditions"].items()) {
    const std::string_view message = condition["message"].string_or();
    if (condition["status"] != "True" && !message.empty()) why += "; " + printable(message);
  }
  return why;
}

/// On Nomad only a get sees a pod's probes. Gives false once the call has ended.
Result<bool> confirm_ready(Backend& backend, const Key& pod, const Call& call) {
  while (true) {
    const Result<Json> found = get_manifest(backend, Kind::pod, pod, call);
    if (failed_with(found, Code::not_found)) return fail(Code::not_found, "it was deleted");
    if (failed_with(found, Code::forbidden)) return fail(found.error());
    if (found && KEELSON_TRY(is_ready(*found))) return true;
    if (!call.pause(std::chrono::milliseconds(500))) return false;
  }
}

Result<> await_ready(const std::shared_ptr<Backend>& backend, Kind kind, const Key& key,
                     const Call& call) {
  const Options only{.field_selector = field_equals("metadata.name", key.name),
                     .bookmarks = true,
                     .stop = call.stop};
  const auto watcher = KEELSON_TRY(start_watcher(backend, kind, key.ns, only));
  std::optional<std::string> why;
  while (auto event = watcher->next(call.stop, call.deadline - std::chrono::steady_clock::now())) {
    if (event->type == Change::deleted) return fail(Code::not_found, "it was deleted");
    if (event->type == Change::bookmark) {
      if (!why) return fail(Code::not_found, "not found");
    } else if (event->type == Change::error) {
      why = "; " + event->error.message;
    } else if (KEELSON_TRY(is_ready(event->object))) {
      if (kind != Kind::pod || KEELSON_TRY(confirm_ready(*backend, key, call))) return {};
      break;
    } else {
      why = why_not_ready(event->object);
    }
  }
  if (call.stop.stop_requested()) return call.pause({});
  // A get may know more of the cause than a list.
  const Options brief{.timeout = std::chrono::seconds(5), .stop = call.stop};
  if (const auto last = get_one(*backend, kind, key.ns, key.name, brief))
    why = why_not_ready(*last);
  return fail(Code::timeout, "it did not become ready in time" + why.value_or(""));
}

}  // namespace

template <class T>
std::optional<WatchEvent<T>> Watch<T>::next(const std::stop_token& stop, Duration patience) {
  std::optional<WatchEvent<>> event = watcher_->next(stop, patience);
  if (!event) return std::nullopt;
  WatchEvent<T> out{event->type, {}, std::move(event->resource_version), std::move(event->error)};
  if (event->object.is_null()) return out;
  if (auto object = typed<T>(std::move(event->object))) {
    out.object = *std::move(object);
  } else {
    out.type = Change::error;
    out.error = object.error();
  }
  return out;
}

template <class T>
bool Watch<T>::ended() const {
  return watcher_->ended();
}

template <class T>
void Watch<T>::stop() {
  watcher_->stop();
}

template <class T>
Objects<T>::Objects(std::shared_ptr<Backend> backend, Kind kind, std::string ns)
    : backend_(std::move(backend)), kind_(kind), ns_(std::move(ns)) {}

template <class T>
Result<T> Objects<T>::get(const std::string& name, const Options& options) const {
  return typed<T>(get_one(*backend_, kind_, ns_, name, options));
}

template <class T>
Result<Page<T>> Objects<T>::list(const Options& options) const {
  const Query query = detail::query_of(*backend_, kind_, ns_, options);
  Page<> found = KEELSON_TRY(detail::perform(
      *backend_, options, detail::read_timeout, detail::operation(*backend_, "list", kind_, {}),
      [&](const Call& call) { return detail::list_manifests(*backend_, query, options, call); }));
  Page<T> page{{}, std::move(found.resource_version), std::move(found.continue_token)};
  page.items.reserve(found.items.size());
  for (Json& item : found.items) page.items.push_back(KEELSON_TRY(typed<T>(std::move(item))));
  return page;
}

template <class T>
Result<T> Objects<T>::create(const T& object, const Options& options) const {
  Json manifest;
  if constexpr (std::is_same_v<T, Json>) {
    manifest = object;
  } else {
    manifest = KEELSON_TRY(manifest_as(kind_, object));
    // A copy of what was read brings along the fields that the model lacks.
    if (const Json& raw = object.metadata.raw; !raw.is_null()) {
      manifest = merge_changes(raw, KEELSON_TRY(model_part<T>(raw)), manifest);
    }
  }
  return typed<T>(
      submit_one(*backend_, Submission::Verb::create, kind_, ns_, std::move(manifest), options));
}

template <class T>
Result<T> Objects<T>::create_from_yaml(std::string_view yaml, const Options& options) const {
  Json manifest = KEELSON_TRY(parse_yaml_document(yaml));
  if (!manifest.is_object()) return fail(Code::invalid, "the text holds no manifest");
  return typed<T>(
      submit_one(*backend_, Submission::Verb::create, kind_, ns_, std::move(manifest), options));
}

template <class T>
Result<T> Objects<T>::update(const T& object, const Options& options) const {
  if constexpr (std::is_same_v<T, Json>) {
    return submit_one(*backend_, Submission::Verb::update, kind_, ns_, object, options);
  } else {
    return typed<T>(update_changed(*backend_, kind_, ns_, object.metadata.raw,
                                   KEELSON_TRY(manifest_as(kind_, object)), model_part<T>,
                                   options));
  }
}

template <class T>
Result<> Objects<T>::remove(const std::string& name, const Options& options) const {
  const Key key = KEELSON_TRY(detail::locate(*backend_, kind_, ns_, name));
  return detail::perform(*backend_, options, detail::write_timeout,
                         detail::operation(*backend_, "delete", kind_, key), [&](const Call& call) {
                           return detail::remove_object(*backend_, kind_, key, options, call);
                         });
}

template <class T>
Result<Watch<T>> Objects<T>::watch(const Options& options) const {
  return Watch<T>(KEELSON_TRY(start_watcher(backend_, kind_, ns_, options)));
}

template <class T>
Result<T> Objects<T>::wait_until_ready(const std::string& name, const Options& options) const {
  const Key key = KEELSON_TRY(detail::locate(*backend_, kind_, ns_, name));
  KEELSON_TRY(detail::perform(
      *backend_, options, detail::no_timeout, detail::operation(*backend_, "wait for", kind_, key),
      [&](const Call& call) { return await_ready(backend_, kind_, key, call); }));
  return get(name, {.stop = options.stop});
}

template class Objects<Json>;
template class Watch<Json>;
template class Objects<Node>;
template class Watch<Node>;
template class Objects<Namespace>;
template class Watch<Namespace>;
template class Objects<Config>;
template class Watch<Config>;
template class Objects<Service>;
template class Watch<Service>;
template class Objects<Pod>;
template class Watch<Pod>;
template class Objects<Workload>;
template class Watch<Workload>;

}  // namespace keelson::scheduler
