#include <algorithm>
#include <thread>

#include <keelson/client/client.h>
#include <keelson/client/field_selector.h>
#include <keelson/client/logs.h>
#include <keelson/core/text.h>
#include <keelson/scheduler/kubernetes.h>
#include <keelson/scheduler/manifest.h>

#include "builtin.h"

namespace keelson::scheduler::kubernetes {
namespace {

const Resource& resource_of(Kind kind) {
  return *find_builtin_resource(info(kind).api_version, info(kind).name);
}

/// The server decodes a path before it splits it, so escaping can't make these safe.
bool fits_a_path(std::string_view name) {
  return name != "." && name != ".." && name.find_first_of("/%") == std::string_view::npos;
}

Result<> check_addressable(const Key& key) {
  if (fits_a_path(key.ns) && fits_a_path(key.name)) return {};
  return fail(Code::not_found, "not found: no object can have such a name");
}

std::string collection_path(const Resource& resource, const std::string& ns) {
  return (resource.group.empty() ? "/api/" : "/apis/") + resource.api_version() +
         (ns.empty() ? "" : "/namespaces/" + net::percent_encode(ns)) + "/" + resource.plural;
}

/// What differs whether or not a write changed anything.
Json without_bookkeeping(Json manifest) {
  manifest.erase("status");
  manifest["metadata"].erase("managedFields");
  manifest["metadata"].erase("resourceVersion");
  return manifest;
}

bool namespace_is_in_batch(const Submission& submission) {
  return std::ranges::any_of(submission.batch, [&](const Json& other) {
    return other["kind"] == "Namespace" && key_of(other).name == key_of(submission.manifest).ns;
  });
}

/// Ends a stream, which has no time limit of its own, at the call's deadline.
class Deadline {
 public:
  explicit Deadline(const Call& call)
      : timer_([this, deadline = call.deadline](const std::stop_token& done) {
          (void)Call{done, deadline}.pause(Duration::max());
          source_.request_stop();
        }),
        on_stop_(call.stop, [this] { source_.request_stop(); }) {}

  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  std::jthread timer_;
  std::stop_callback<std::function<void()>> on_stop_;
};

class KubernetesAdapter final : public Adapter {
 public:
  explicit KubernetesAdapter(const Client& client) : client_(client.with_json()) {}

  [[nodiscard]] bool speaks_kubernetes() const override { return true; }

  [[nodiscard]] Connection connection() const override {
    return {client_.config().server, client_.config().ns};
  }

  Result<std::string> version(const Call& call) override {
    const Json answer = KEELSON_TRY(fetch({.path = "/version"}, call));
    return std::string(answer["gitVersion"].string_or());
  }

  Result<Page<>> list(const Query& query, const Call& call) override {
    return list_resource(resource_of(query.kind), query, call);
  }

  Result<Json> get(Kind kind, const Key& key, const Call& call) override {
    KEELSON_TRY(check_addressable(key));
    return KEELSON_TRY(client_for(call).get(resource_of(kind), key)).json();
  }

  Result<Written> write(const Submission& submission, const Call& call) override {
    const Key key = key_of(submission.manifest);
    if (!check_addressable(key)) {
      return fail(Code::invalid, "metadata.name and metadata.namespace can't hold '/' or '%'");
    }
    Result<Json> before = fail(Code::not_found, "");
    if (submission.verb != Submission::Verb::create) before = get(submission.kind, key, call);
    if (!before && before.error().code != Code::not_found) return fail(before.error());

    Written written{.native = submission.dry_run ? submission.manifest : Json()};
    const auto answer = client_for(call).send(write_of(submission));
    if (submission.dry_run && failed_with(answer, Code::not_found) &&
        namespace_is_in_batch(submission)) {
      return check_elsewhere(submission, call);
    }
    written.object = KEELSON_TRY(KEELSON_TRY(answer).json());
    if (before) {
      const bool same = without_bookkeeping(*before) == without_bookkeeping(written.object);
      written.outcome = same ? Outcome::unchanged : Outcome::configured;
    }
    return written;
  }

  Result<> remove(const Removal& removal, const Call& call) override {
    KEELSON_TRY(check_addressable(removal.key));
    // A ReplicationController would by default leave its pods behind.
    DeleteOptions options{.resource_version = removal.resource_version,
                          .propagation = Propagation::background,
                          .dry_run = removal.dry_run};
    if (removal.grace_period) options.grace_seconds = removal.grace_period->count();
    KEELSON_TRY(
        client_for(call).send(Write::remove(resource_of(removal.kind), removal.key, options)));
    return {};
  }

  Result<> watch(const Query& query, const std::string& position, const EachChange& each,
                 const Call& call) override {
    if (!fits_a_path(query.ns)) return call.pause(Duration::max());
    const Deadline deadline(call);
    WatchOptions options{query.label_selector, query.field_selector, position};
    while (true) {
      auto stream =
          KEELSON_TRY(client_.watch(resource_of(query.kind), query.ns, options, deadline.token()));
      while (const auto event = KEELSON_TRY(stream.next(deadline.token()))) {
        constexpr std::array changes{Change::added, Change::modified, Change::deleted,
                                     Change::bookmark};
        options.resource_version = event->object.resource_version();
        KEELSON_TRY(each(changes.at(static_cast<std::size_t>(event->type)),
                         KEELSON_TRY(event->object.json())));
      }
      KEELSON_TRY(call.pause(std::chrono::milliseconds(200)));
    }
  }

  Result<std::vector<Json>> pods_on(const std::string& node, const Call& call) override {
    const Query query{.kind = Kind::pod, .field_selector = field_equals("spec.nodeName", node)};
    return KEELSON_TRY(list(query, call)).items;
  }

  Result<std::vector<Event>> events(const Pod& pod, const Call& call) override {
    const Query query{.ns = pod.metadata.ns,
                      .field_selector = field_equals("involvedObject.uid", pod.metadata.uid)};
    Page<> page = KEELSON_TRY(list_resource(*find_builtin_resource("v1", "Event"), query, call));
    std::vector<Event> events;
    events.reserve(page.items.size());
    for (Json& item : page.items)
      events.push_back(KEELSON_TRY(from_manifest<Event>(std::move(item))));
    return events;
  }

  Result<> logs(const Pod& pod, const LogOptions& options, const EachPiece& each,
                const Call& call) override {
    const Deadline deadline(call);
    const keelson::LogOptions wanted{options.container,  options.follow,     options.previous,
                                     options.timestamps, options.tail_lines, options.since};
    const auto copy = [&]() -> Result<> {
      LogStream stream =
          KEELSON_TRY(open_log(client_, pod.metadata.key(), wanted, deadline.token()));
      while (true) {
        const std::string_view piece = KEELSON_TRY(stream.read());
        if (piece.empty()) return {};
        KEELSON_TRY(each(piece));
      }
    };
    Result<> copied = copy();
    if (!copied) KEELSON_TRY(call.pause({}));
    return copied;
  }

 private:
  [[nodiscard]] Client client_for(const Call& call) const {
    using std::chrono::milliseconds;
    const auto left = std::chrono::ceil<milliseconds>(std::min<Duration>(
        call.deadline - std::chrono::steady_clock::now(), std::chrono::hours(24)));
    return client_.with_stop(call.stop).with_timeout(std::max(left, milliseconds(1)));
  }

  [[nodiscard]] Result<Json> fetch(const RawRequest& request, const Call& call) const {
    return Json::parse(KEELSON_TRY(client_for(call).request(request)).body);
  }

  /// The client's own list hides its pages, which callers here may want one at a time.
  [[nodiscard]] Result<Page<>> list_resource(const Resource& resource, const Query& query,
                                             const Call& call) const {
    Page<> page{.continue_token = query.continue_token};
    if (!fits_a_path(query.ns)) return page;
    do {
      RawRequest request{.path = collection_path(resource, query.ns)};
      request.query = {{"labelSelector", query.label_selector},
                       {"fieldSelector", query.field_selector},
                       {"limit", std::to_string(query.limit > 0 ? query.limit : 500)},
                       {"continue", page.continue_token}};
      if (page.continue_token.empty() && !query.resource_version.empty() &&
          query.resource_version != "0") {
        request.query.emplace_back("resourceVersion", query.resource_version);
        request.query.emplace_back("resourceVersionMatch", query.exact ? "Exact" : "NotOlderThan");
      }
      Json answer = KEELSON_TRY(fetch(request, call));
      for (Json& item : answer["items"].edit_items()) {
        item["apiVersion"] = resource.api_version();
        item["kind"] = resource.kind;
        page.items.push_back(std::move(item));
      }
      page.resource_version = answer.get("metadata")["resourceVersion"].string_or();
      page.continue_token = answer.get("metadata")["continue"].string_or();
    } while (query.limit == 0 && !page.continue_token.empty());
    return page;
  }

  static Write write_of(const Submission& submission) {
    // Other backends know no owners of fields, so an apply wins here as it does there.
    const WriteOptions options{.force = submission.verb == Submission::Verb::apply,
                               .dry_run = submission.dry_run,
                               .validation = WriteOptions::Validation::strict};
    const auto make = submission.verb == Submission::Verb::create   ? Write::create
                      : submission.verb == Submission::Verb::update ? Write::replace
                                                                    : Write::apply;
    return make(resource_of(submission.kind), "", submission.manifest, options);
  }

  /// A dry run can't make the namespace that the object needs, so it is tried in `default`. Only
  /// the verdict on the object itself counts: rights and policies differ there.
  [[nodiscard]] Result<Written> check_elsewhere(const Submission& submission,
                                                const Call& call) const {
    Submission moved = submission;
    moved.verb = Submission::Verb::create;
    moved.manifest["metadata"]["namespace"] = "default";
    const auto answer = client_for(call).send(write_of(moved));
    if (failed_with(answer, Code::invalid)) return fail(answer.error());
    return Written{submission.manifest, Outcome::created, submission.manifest};
  }

  Client client_;
};

Result<std::unique_ptr<Adapter>> adapter_for(Result<keelson::Config> config) {
  return std::make_unique<KubernetesAdapter>(
      KEELSON_TRY(Client::create(KEELSON_TRY(std::move(config)))));
}

}  // namespace
}  // namespace keelson::scheduler::kubernetes

namespace keelson::scheduler {

Result<std::unique_ptr<Adapter>> open_kubernetes(const Settings& settings) {
  return kubernetes::adapter_for(resolve_kubernetes(settings));
}

Result<std::unique_ptr<Adapter>> open_k3s(const Settings& settings) {
  return kubernetes::adapter_for(resolve_k3s(settings));
}

}  // namespace keelson::scheduler
