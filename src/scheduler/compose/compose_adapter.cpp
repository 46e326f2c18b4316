#include <algorithm>
#include <mutex>

#include <keelson/core/clock.h>
#include <keelson/core/hash.h>
#include <keelson/scheduler/manifest.h>

#include "builtin.h"
#include "compose/labels.h"
#include "compose/output.h"
#include "compose/reading.h"
#include "compose/writing.h"

namespace keelson::scheduler {
namespace compose {
namespace {

using namespace std::chrono_literals;

// An engine tells of a change a moment before its lists show it, and may miss a new subscriber.
constexpr Duration second_look = 400ms;
constexpr Duration idle_look = 15s;

// Without `exec_*`, which each health check causes.
constexpr std::string_view telling_events =
    R"({"type":["container","network","volume"],"event":["create","start","die","destroy",)"
    R"("pause","unpause","health_status","connect","disconnect"]})";

class ComposeAdapter final : public Adapter {
 public:
  ComposeAdapter(std::unique_ptr<Engine> engine, Logger logger)
      : engine_(std::move(engine)), logger_(std::move(logger)) {}

  [[nodiscard]] Connection connection() const override {
    return {engine_->endpoint().server, engine_->endpoint().project};
  }

  Result<std::string> version(const Call& call) override {
    return text_of(KEELSON_TRY(engine_->ask({.path = "/version"}, call)).get("Version"));
  }

  Result<Page<>> list(const Query& query, const Call& call) override {
    Page<> page;
    if (query.kind == Kind::node) {
      page.items = {to_manifest(KEELSON_TRY(read_node(call)))};
    } else {
      const std::string node = KEELSON_TRY(node_name(query.kind, call));
      const Inventory found = KEELSON_TRY(take_inventory(*engine_, query.ns, query.kind, call));
      for (const Key& key : keys_of(found, query.kind)) {
        page.items.push_back(KEELSON_TRY(manifest_of(found, query.kind, key, node)));
      }
    }
    std::uint64_t hash = 0;
    for (Json& item : page.items) {
      const std::string version = short_hash(item.dump());
      item["metadata"]["resourceVersion"] = version;
      hash = hash64(version, hash);
    }
    page.resource_version = std::to_string(hash);
    return page;
  }

  Result<Json> get(Kind kind, const Key& key, const Call& call) override {
    if (kind == Kind::node) return Adapter::get(kind, key, call);
    const std::string node = KEELSON_TRY(node_name(kind, call));
    const Inventory found =
        KEELSON_TRY(take_inventory(*engine_, kind == Kind::ns ? key.name : key.ns, kind, call));
    return read_in_full(*engine_, found, kind, key, node, call);
  }

  Result<Written> write(const Submission& submission, const Call& call) override {
    if (submission.kind == Kind::node) {
      return refuse(Kind::node, submission.verb == Submission::Verb::create ? "create" : "update",
                    "the engine's machine is the only node");
    }
    return write_object(*engine_, KEELSON_TRY(read_node(call)), logger_, submission, call);
  }

  Result<> remove(const Removal& removal, const Call& call) override {
    if (removal.kind == Kind::node) {
      return refuse(Kind::node, "delete", "the engine's machine is the only node");
    }
    return remove_object(*engine_, KEELSON_TRY(read_node(call)), removal, call);
  }

  // Events say only when to look. So neither clocks nor the engine's short memory matter.
  Result<> watch(const Query& query, const std::string& position, const EachChange& /*each*/,
                 const Call& call) override {
    net::ResponseStream events = KEELSON_TRY(engine_->open(
        {.path = "/events", .query = {{"filters", std::string(telling_events)}}}, call));
    const Clock& clock = Clock::system();
    for (Duration wait = second_look;;) {
      const Call brief{call.stop, std::min(call.deadline, clock.after(1min))};
      if (KEELSON_TRY(list(query, brief)).resource_version != position) return {};
      const auto news = events.read(call.stop, clock.after(wait));
      if (!news && news.error().code != Code::timeout) return fail(news.error());
      if (news && news->empty()) return {};
      wait = news ? second_look : idle_look;
      KEELSON_TRY(call.pause(news ? 200ms : 0ms));
    }
  }

  Result<std::vector<Json>> pods_on(const std::string& node, const Call& call) override {
    const Inventory found = KEELSON_TRY(take_inventory(*engine_, {}, Kind::pod, call));
    std::vector<Json> pods;
    for (const auto& [key, identity] : found.pod_names) {
      // A list has no resources, and only Keelson's containers have them in a label.
      std::optional<Inspected> details;
      if (const PodGroup& pod = found.pods.at(identity); pod.foreign) {
        auto inspected = inspect_container(*engine_, pod.first()["Id"], call);
        if (failed_with(inspected, Code::not_found)) continue;
        details = KEELSON_TRY(std::move(inspected));
      }
      pods.push_back(
          KEELSON_TRY(manifest_of(found, Kind::pod, key, node, details ? &*details : nullptr)));
    }
    return pods;
  }

  Result<std::vector<Event>> events(const Pod& pod, const Call& call) override {
    return read_container_events(*engine_, KEELSON_TRY(group_of(pod, call)).containers, call);
  }

  Result<> logs(const Pod& pod, const LogOptions& options, const EachPiece& each,
                const Call& call) override {
    const PodGroup group = KEELSON_TRY(group_of(pod, call));
    const Json* container = group.find(options.container);
    if (container == nullptr) return fail(Code::not_found, "that container has been removed");
    return read_container_log(*engine_, (*container)["Id"], options, each, call);
  }

 private:
  Result<Node> read_node(const Call& call) {
    Node node = node_of(KEELSON_TRY(engine_->ask({.path = "/info"}, call)));
    const std::lock_guard lock(mutex_);
    node_name_ = node.metadata.name;
    return node;
  }

  // Only pods need it, and `/info` is slow.
  Result<std::string> node_name(Kind kind, const Call& call) {
    if (const std::lock_guard lock(mutex_); kind != Kind::pod || !node_name_.empty())
      return node_name_;
    return KEELSON_TRY(read_node(call)).metadata.name;
  }

  Result<PodGroup> group_of(const Pod& pod, const Call& call) {
    const Inventory found = KEELSON_TRY(take_inventory(*engine_, pod.metadata.ns, Kind::pod, call));
    if (const PodGroup* group = found.find_pod(pod.metadata.key())) return *group;
    return fail(Code::not_found, "not found");
  }

  std::unique_ptr<Engine> engine_;
  Logger logger_;
  std::mutex mutex_;
  std::string node_name_;
};

}  // namespace
}  // namespace compose

Result<std::unique_ptr<Adapter>> open_compose(const Settings& settings) {
  auto engine = KEELSON_TRY(compose::find_endpoint(settings).and_then(compose::Engine::create));
  return std::make_unique<compose::ComposeAdapter>(std::move(engine), settings.logger);
}

}  // namespace keelson::scheduler
