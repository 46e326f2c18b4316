#include <array>
#include <mutex>
#include <optional>

#include <keelson/cache/event_stream.h>
#include <keelson/client/field_selector.h>
#include <keelson/client/logs.h>
#include <keelson/client/object_events.h>
#include <keelson/core/text.h>
#include <keelson/scheduler/containers.h>
#include <keelson/scheduler/manifest.h>

#include "kubernetes.h"
#include "server_tables.h"

namespace keelson::cli {
namespace {

Result<Item> item_of(const Resource& resource, const Object& object, Form form) {
  Item item{resource, KEELSON_TRY(object.json())};
  if (form == Form::row) item.cells = cells_of_row(item.object);
  return item;
}

ListWatch source_of(const Client& client, const Scope& scope, Form form) {
  if (form == Form::row) return list_watch_rows(client, scope);
  return list_watch(client, scope.resource, scope.ns,
                    {.label_selector = scope.labels, .field_selector = scope.fields});
}

// A cache retries whatever fails. A person would rather hear of a refusal, and get the prompt back.
class RefusalTrap {
 public:
  ListWatch around(const ListWatch& source) {
    return {[this, source](const ListWatch::EachItem& each, std::stop_token stop) {
              return check(source.list(each, stop), stop);
            },
            [this, source](const WatchOptions& options, const ListWatch::EachEvent& each,
                           std::stop_token stop) {
              return check(source.watch(options, each, stop), stop);
            }};
  }

  [[nodiscard]] std::stop_source& ended() { return ended_; }
  [[nodiscard]] std::optional<Error> refusal() {
    const std::lock_guard lock(mutex_);
    return refusal_;
  }

 private:
  template <class T>
  Result<T> check(Result<T> result, const std::stop_token& stop) {
    // A server that has just restarted denies all until it has read its roles.
    const bool denied =
        failed_with(result, Code::forbidden) || failed_with(result, Code::not_found);
    if (!result && !denied) after_outage_ = true;
    if (!denied && !failed_with(result, Code::invalid) &&
        !failed_with(result, Code::unauthorized)) {
      return result;
    }
    if (denied && std::exchange(after_outage_, false)) {
      patient_until_ = Clock::system().after(std::chrono::seconds(30));
    }
    if (denied && Clock::system().now() < patient_until_) return result;
    {
      const std::lock_guard lock(mutex_);
      refusal_ = result.error();
    }
    ended_.request_stop();
    Clock::system().sleep_until(Instant::max(), stop);  // Else the cache would log it as well.
    return result;
  }

  std::stop_source ended_;
  bool after_outage_ = false;
  Instant patient_until_ = Instant::min();
  std::mutex mutex_;
  std::optional<Error> refusal_;
};

// Services and replication controllers have a plain map.
Result<std::string> pod_selector_of(const Item& item) {
  const Json& given = item.object["spec"]["selector"];
  const bool plain = !given.contains("matchLabels") && !given.contains("matchExpressions");
  std::string text =
      given.empty()
          ? ""
          : KEELSON_TRY(plain ? Selector::from_labels(given) : Selector::from_json(given)).text();
  if (!text.empty()) return text;
  return fail(Code::invalid, item.resource.kind + " " + quote(item.metadata("name")) +
                                 " has no spec.selector to find pods by; name a pod");
}

}  // namespace

Result<> Kubernetes::read(const Scope& scope, Form form, const EachItem& each) const {
  const auto pass_on = [&](const Object& object) -> Result<> {
    return each(KEELSON_TRY(item_of(scope.resource, object, form)));
  };
  if (!scope.name.empty()) {
    return pass_on(KEELSON_TRY(form == Form::row
                                   ? get_row(client_, scope)
                                   : client_.get(scope.resource, {scope.ns, scope.name})));
  }
  std::stop_source ended;
  const std::stop_callback forward(stop_, [&] { ended.request_stop(); });
  Result<> passed;
  const auto listed = source_of(client_, scope, form)
                          .list(
                              [&](const Object& object) {
                                if (passed) passed = pass_on(object);
                                if (!passed) ended.request_stop();
                              },
                              ended.get_token());
  if (passed && !listed) return fail(listed.error());
  return passed;
}

Result<> Kubernetes::watch(const Scope& scope, Form form, const EachItem& each,
                           const std::function<Result<>()>& listed) const {
  Scope all = scope;
  if (!all.name.empty()) all.fields = field_equals("metadata.name", std::exchange(all.name, {}));
  RefusalTrap trap;
  const std::stop_callback forward(stop_, [&] { trap.ended().request_stop(); });
  Informer cache(trap.around(source_of(client_, all, form)), all.resource,
                 {.streaming_list = false});
  EventStream<> stream(cache);
  while (true) {
    const auto event = stream.next(trap.ended().get_token());
    if (!event) return fail(trap.refusal().value_or(event.error()));
    if (event->initial_events_end) {
      KEELSON_TRY(listed());
      continue;
    }
    constexpr std::array changes{"ADDED", "MODIFIED", "DELETED"};
    Item item = KEELSON_TRY(item_of(all.resource, event->object, form));
    item.change = changes.at(static_cast<std::size_t>(event->type));
    KEELSON_TRY(each(std::move(item)));
  }
}

Result<Scope> Kubernetes::events_scope(const Selection& selection) const {
  Scope scope{core::v1::Event::resource(), selection.all_namespaces ? "" : ns()};
  if (selection.references.empty()) return scope;
  const auto& [kind, name] = selection.references[0];
  const std::vector<Resource> kinds = KEELSON_TRY(kinds_called(kind));
  if (kinds.size() > 1) return fail(Code::invalid, quote(kind) + " is a category; name one kind");
  Resource about = kinds[0];
  if (!about.namespaced) scope.ns.clear();
  about.namespaced = false;  // The scope says where already.
  scope.fields = events_selector(about, {{}, name});
  return scope;
}

Result<std::vector<Item>> Kubernetes::events_about(const Item& item) const {
  const Object about =
      KEELSON_TRY(Object::from_json(Json::object({{"metadata", item.object["metadata"]}})));
  const auto events = KEELSON_TRY(list_events(client_, item.resource, about));
  std::vector<Item> items;
  items.reserve(events.size());
  for (const Object& event : events) {
    items.push_back(KEELSON_TRY(item_of(core::v1::Event::resource(), event, Form::object)));
  }
  return items;
}

Result<scheduler::NodeDetail> Kubernetes::node_detail(const Item& node) const {
  scheduler::NodeDetail detail{KEELSON_TRY(scheduler::from_manifest<scheduler::Node>(node.object))};
  const Scope running{.resource = core::v1::Pod::resource(),
                      .fields = field_equals("spec.nodeName", node.metadata("name")) +
                                ",status.phase!=Succeeded,status.phase!=Failed"};
  KEELSON_TRY(read(running, Form::object, [&](Item item) -> Result<> {
    const auto pod = KEELSON_TRY(scheduler::from_manifest<scheduler::Pod>(std::move(item.object)));
    const scheduler::Usage usage = usage_of(pod.spec);
    detail.pods.push_back({pod.metadata.key(), usage});
    detail.total.cpu_request_millis += usage.cpu_request_millis;
    detail.total.cpu_limit_millis += usage.cpu_limit_millis;
    detail.total.memory_request_bytes += usage.memory_request_bytes;
    detail.total.memory_limit_bytes += usage.memory_limit_bytes;
    return {};
  }));
  return detail;
}

Result<> Kubernetes::read_pods_of(const Item& item, const EachItem& each) const {
  return read({core::v1::Pod::resource(),
               item.metadata("namespace"),
               {},
               KEELSON_TRY(pod_selector_of(item))},
              Form::object, each);
}

Result<> Kubernetes::logs(const Key& pod, const scheduler::LogOptions& options,
                          const scheduler::EachPiece& each) const {
  const LogOptions wanted{options.container,  options.follow,     options.previous,
                          options.timestamps, options.tail_lines, options.since};
  LogStream log = KEELSON_TRY(open_log(client_, pod, wanted, stop_));
  for (std::string_view bytes; !(bytes = KEELSON_TRY(log.read())).empty();)
    KEELSON_TRY(each(bytes));
  return {};
}

}  // namespace keelson::cli
