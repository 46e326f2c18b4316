#include "neutral.h"

#include <algorithm>

#include <keelson/client/field_selector.h>
#include <keelson/core/clock.h>
#include <keelson/core/text.h>

namespace keelson::cli {
namespace {

using scheduler::Kind;

const Resource& resource_of(Kind kind) {
  return *find_builtin_resource(info(kind).api_version, info(kind).name);
}

Kind neutral_kind(const Resource& resource) { return *scheduler::find_kind(resource.kind); }

Result<std::vector<Kind>> neutral_kinds(const std::string& backend, const std::string& word) {
  if (const auto kind = scheduler::find_kind(word)) return std::vector{*kind};
  std::vector<Kind> all;
  std::string names;
  for (const scheduler::KindInfo& each : scheduler::kinds) {
    if (each.namespaced && each.kind != Kind::config) all.push_back(each.kind);
    names.append(names.empty() ? "" : ", ").append(each.plural);
  }
  if (word == "all") return all;
  return fail(Code::not_found, backend + " has no kind " + quote(word) + "; it has " + names);
}

Item neutral_item(const Resource& resource, Json manifest, Form form) {
  Item item{resource, std::move(manifest)};
  if (form == Form::row) {
    item.cells = neutral_cells(neutral_kind(resource), item.object, Clock::system().wall());
  }
  return item;
}

}  // namespace

Result<Scope> Neutral::place(const Json& manifest) const {
  const Key key = scheduler::key_of(manifest);
  const auto refuse = [&](const Error& error) {
    return fail(error.during(printable(manifest["kind"].string_or()) + " " + quote(key.name) +
                             " on " + scheduler_.backend()));
  };
  const Result<Kind> kind = scheduler::kind_of(manifest);
  if (!kind) return refuse(kind.error());
  if (key.name.empty()) return refuse({Code::invalid, "it has no metadata.name"});
  const std::string& ns = scheduler_.connection().ns;
  if (!info(*kind).namespaced) return Scope{resource_of(*kind), {}, key.name};
  if (ns_given_ && !key.ns.empty() && key.ns != ns) {
    return refuse(
        {Code::invalid, "its namespace is " + quote(key.ns) + ", but -n says " + quote(ns)});
  }
  return Scope{resource_of(*kind), key.ns.empty() ? ns : key.ns, key.name};
}

Result<std::vector<Result<Scope>>> Neutral::resolve(const Selection& selection) const {
  std::vector<Result<Scope>> scopes;
  for (const auto& [word, name] : selection.references) {
    for (const Kind kind : KEELSON_TRY(neutral_kinds(scheduler_.backend(), word))) {
      const bool in_one = info(kind).namespaced && !selection.all_namespaces;
      if (info(kind).namespaced && !in_one && !name.empty()) {
        return fail(Code::invalid, "a name needs one namespace, not -A");
      }
      scopes.emplace_back(Scope{resource_of(kind), in_one ? scheduler_.connection().ns : "", name,
                                selection.labels, selection.fields});
    }
  }
  for (const Json& manifest : selection.manifests) scopes.push_back(place(manifest));
  return scopes;
}

scheduler::Objects<Json> Neutral::objects_in(const Scope& scope) const {
  return scheduler_.manifests(neutral_kind(scope.resource),
                              scope.ns.empty() ? scheduler::all_namespaces : scope.ns);
}

Result<> Neutral::read(const Scope& scope, Form form, const EachItem& each) const {
  if (scope.resource.kind == "Event") return read_events(scope, each);
  const scheduler::Options options{
      .label_selector = scope.labels, .field_selector = scope.fields, .stop = stop_};
  std::vector<Json> found;
  if (scope.name.empty()) {
    found = KEELSON_TRY(objects_in(scope).list(options)).items;
  } else {
    found.push_back(KEELSON_TRY(objects_in(scope).get(scope.name, options)));
  }
  for (Json& manifest : found)
    KEELSON_TRY(each(neutral_item(scope.resource, std::move(manifest), form)));
  return {};
}

Result<> Neutral::watch(const Scope& scope, Form form, const EachItem& each,
                        const std::function<Result<>()>& listed) const {
  using scheduler::Change;
  if (scope.resource.kind == "Event") return watch_events(scope, each, listed);
  auto changes = KEELSON_TRY(objects_in(scope).watch(
      {.label_selector = scope.labels,
       .field_selector =
           scope.name.empty() ? scope.fields : field_equals("metadata.name", scope.name),
       .bookmarks = true,
       .stop = stop_}));
  for (bool first = true; auto event = changes.next();) {
    if (event->type == Change::bookmark) {
      if (std::exchange(first, false)) KEELSON_TRY(listed());
    } else if (event->type == Change::error) {
      const Code code = event->error.code;
      if (code == Code::unauthorized || code == Code::forbidden) return fail(event->error);
    } else {
      Item item = neutral_item(scope.resource, std::move(event->object), form);
      item.change = to_string(event->type);
      KEELSON_TRY(each(std::move(item)));
    }
  }
  return fail(Code::cancelled, "stopped");
}

Result<scheduler::NodeDetail> Neutral::node_detail(const Item& node) const {
  return scheduler_.describe_node(node.metadata("name"), {.stop = stop_});
}

Result<> Neutral::read_pods_of(const Item& item, const EachItem& each) const {
  const bool by_labels = neutral_kind(item.resource) == Kind::service;
  const Json::Members& selector = item.object["spec"]["selector"].members();
  return read({resource_of(Kind::pod), item.metadata("namespace")}, Form::object, [&](Item pod) {
    const Json& metadata = pod.object.get("metadata");
    const auto has = [&](const auto& label) {
      return metadata["labels"][label.first] == label.second;
    };
    const auto is_item = [&](const Json& owner) {
      return owner["kind"] == item.resource.kind && owner["name"] == item.metadata("name");
    };
    const bool belongs = by_labels
                             ? !selector.empty() && std::ranges::all_of(selector, has)
                             : std::ranges::any_of(metadata["ownerReferences"].items(), is_item);
    return belongs ? each(std::move(pod)) : Result<>();
  });
}

Result<> Neutral::logs(const Key& pod, const scheduler::LogOptions& options,
                       const scheduler::EachPiece& each) const {
  return scheduler_.logs(pod, options, each, {.stop = stop_});
}

void Neutral::submit(std::vector<Json> manifests, const SubmitOptions& options,
                     const std::function<bool(Result<Submitted>)>& report) {
  bool go_on = true;
  for (const Json& manifest : manifests) {
    const Result<Scope> scope = place(manifest);
    if (scope) continue;
    report(fail(scope.error()));
    go_on = false;
  }
  if (!go_on) return;
  const scheduler::Options how{.dry_run = options.dry_run != DryRun::none, .stop = stop_};
  const auto each = [&](const scheduler::Written& written) {
    go_on = go_on && report(scheduler::kind_of(written.object).map([&](Kind kind) {
              return Submitted{{resource_of(kind), written.object},
                               std::string(to_string(written.outcome)),
                               written.native};
            }));
  };
  const auto all = options.apply ? scheduler_.apply(std::move(manifests), how, each)
                                 : scheduler_.create(std::move(manifests), how, each);
  if (!all) report(fail(all.error()));
}

Result<> Neutral::wait_until_ready(const Item& item, Duration timeout) const {
  using std::chrono::milliseconds;
  const milliseconds limit =
      timeout == Duration::max()
          ? milliseconds(0)
          : std::max(std::chrono::ceil<milliseconds>(timeout), milliseconds(1));
  KEELSON_TRY(objects_in({item.resource, item.metadata("namespace")})
                  .wait_until_ready(item.metadata("name"), {.timeout = limit, .stop = stop_}));
  return {};
}

Result<Removed> Neutral::remove(const Scope& object, const DeleteOptions& options) const {
  if (options.propagation == Propagation::orphan) {
    return fail(Code::invalid, scheduler_.backend() + " can't keep the pods of a " +
                                   object.resource.kind + " that is deleted; leave out --cascade");
  }
  scheduler::Options how{.dry_run = options.dry_run, .stop = stop_};
  if (options.grace_seconds) how.grace_period = std::chrono::seconds(*options.grace_seconds);
  const Json current = KEELSON_TRY(objects_in(object).get(object.name, how));
  const std::string uid(current["metadata"]["uid"].string_or());
  if (!options.uid.empty() && options.uid != uid) return fail(Code::not_found, "it was replaced");
  KEELSON_TRY(objects_in(object).remove(object.name, how));
  // The others are gone at once.
  return Removed{object, object.resource.kind == "Pod" && !options.dry_run ? uid : ""};
}

Result<> Neutral::wait_until_gone(const Removed& removed, Duration timeout) const {
  Clock& clock = Clock::system();
  const Instant deadline = clock.after(timeout);
  while (!removed.uid.empty()) {
    const Result<Json> pod = objects_in(removed.scope).get(removed.scope.name, {.stop = stop_});
    if (failed_with(pod, Code::not_found)) break;
    if (!pod) return fail(pod.error());
    // A backend may keep it on record once it has ended.
    const Json& phase = (*pod)["status"]["phase"];
    if ((*pod)["metadata"]["uid"] != removed.uid || phase == "Succeeded" || phase == "Failed")
      break;
    if (clock.now() >= deadline) {
      return fail(Code::timeout, "the pod " + quote(removed.scope.name) + " is still running");
    }
    clock.sleep_for(std::chrono::milliseconds(250), stop_);
  }
  return {};
}

}  // namespace keelson::cli
