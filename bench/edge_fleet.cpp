#include <algorithm>
#include <atomic>
#include <iostream>

#include <fmt/format.h>

#include <keelson/core/clock.h>

#include "agent/agent.h"
#include "edge_population.h"
#include "identity/enrolment.h"
#include "identity/uplink.h"
#include "usage.h"

namespace keelson::bench {
namespace {

using namespace std::chrono_literals;
using edge::agent::Agent;

constexpr double edge_megabyte = 1e6;

double seconds_since(Instant start) {
  return std::chrono::duration<double>(Clock::system().now() - start).count();
}

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void print_row(std::string_view title, const std::string& figure, std::string_view beside = {}) {
  std::cout << fmt::format("| {} | {} | {} |\n", title, figure, beside) << std::flush;
}

struct Tally {
  std::atomic<int> in_step = 0;  // Connections on which that has been committed.
  std::atomic<std::size_t> objects = 0;
};

// Counts what an agent has committed, so that nobody has to poll thousands of them.
class Counting final : public edge::Receiver {
 public:
  Counting(std::shared_ptr<edge::Receiver> agent, Tally& tally)
      : agent_(std::move(agent)), tally_(tally) {}

  void receive(edge::Message message) override {
    const auto* delivery = std::get_if<edge::Delivery>(&message);
    const std::size_t objects = delivery ? delivery->puts.size() + delivery->removals.size() : 0;
    const bool in_step = delivery != nullptr && delivery->in_step;
    agent_->receive(std::move(message));
    tally_.objects += objects;
    if (in_step && !std::exchange(in_step_, true)) ++tally_.in_step;
  }
  void closed(const Error& why) override { agent_->closed(why); }

 private:
  std::shared_ptr<edge::Receiver> agent_;
  Tally& tally_;
  bool in_step_ = false;
};

struct UnreadReply final : net::Reply {
  void begin(int /*status*/, std::string_view /*content_type*/) override {}
  void write(std::string /*piece*/) override {}
  void finish() override {}
  [[nodiscard]] bool wanted() const override { return true; }
};

class EdgeFleetTrial {
 public:
  EdgeFleetTrial(const EdgeSettings& settings, EdgeStage& stage)
      : settings_(settings), stage_(stage) {}

  Result<> run() {
    std::vector<std::string> names;
    for (int number = 0; number <= settings_.nodes; ++number) {
      names.push_back(edge_node_name(number));
    }
    KEELSON_TRY(populate(stage_, settings_));
    credentials_ = KEELSON_TRY(edge::provision(stage_.client(), names));
    std::cout << fmt::format(
        "| {} agents with {} pods each | Keelson | Beside it |\n|---|---|---|\n", settings_.nodes,
        pods_on_each_node);
    KEELSON_TRY(fan_out_directly());
    KEELSON_TRY(connect_all());
    KEELSON_TRY(fan_out());
    KEELSON_TRY(restart_hub());
    KEELSON_TRY(forward());
    return weigh_agent();
  }

 private:
  Result<> await_all_in_step() const {
    return stage_.await("the agents", [&] { return tally_.in_step >= settings_.nodes; }, 20ms);
  }

  Result<std::string> hub_memory() const {
    const Usage usage = KEELSON_TRY(usage_of(hub_->pid()));
    return fmt::format("{:.0f} MB, at most {:.0f} MB", usage.resident / edge_megabyte,
                       usage.peak / edge_megabyte);
  }

  Result<double> server_cpu() const {
    return KEELSON_TRY(usage_of(stage_.cluster().pid(sandbox::Component::api_server))).cpu +
           KEELSON_TRY(usage_of(stage_.cluster().pid(sandbox::Component::etcd))).cpu;
  }

  Result<> connect_all() {
    hub_ = KEELSON_TRY(stage_.start_hub());
    KEELSON_TRY(stage_.await_hub(*hub_));
    const edge::Loop loop = KEELSON_TRY(edge::Loop::start());
    const Instant began = Clock::system().now();
    for (int number = 0; number < settings_.nodes; ++number) {
      edge::Credentials credentials = credentials_[static_cast<std::size_t>(number)];
      credentials.hubs = {fmt::format("127.0.0.1:{}", stage_.hub_port())};
      const Agent agent =
          KEELSON_TRY(Agent::open(edge::agent::memory_store(), {.node = credentials.node}));
      const auto connected = [agent, this](std::shared_ptr<edge::Channel> channel) {
        return std::make_shared<Counting>(agent.connect(std::move(channel)), tally_);
      };
      agents_.push_back(agent);
      uplinks_.push_back(KEELSON_TRY(edge::Uplink::start(loop, {credentials}, connected)));
    }
    KEELSON_TRY(await_all_in_step());
    for (const Agent& agent : agents_) {
      if (agent.status().pods != pods_on_each_node) return fail(Code::unknown, "a node lacks pods");
    }
    print_row("All connect with empty stores",
              fmt::format("{:.1f} s for {} objects", seconds_since(began), tally_.objects.load()));
    print_row("The hub's memory", KEELSON_TRY(hub_memory()));
    return {};
  }

  // From sending the change.
  Result<double> time_change(const std::function<Result<>()>& await_arrival) {
    const Key key = shared_config_map();
    Json change;
    change["data"]["revision"] = std::to_string(++revision_);
    const Instant began = Clock::system().now();
    KEELSON_TRY(stage_.client().api(config_maps_, key.ns).patch(key.name, Patch::merge(change)));
    KEELSON_TRY(await_arrival());
    return seconds_since(began) * 1000;
  }

  // With a watch for each node, as kubelets would keep. No hub runs yet.
  Result<> fan_out_directly() {
    const Key key = shared_config_map();
    const WatchOptions options{.field_selector = "metadata.name=" + key.name};
    std::vector<Watch<>> watches;
    watches.reserve(static_cast<std::size_t>(settings_.sharing));
    for (int opened = 0; opened < settings_.sharing; ++opened) {
      watches.push_back(KEELSON_TRY(stage_.client().watch(config_maps_, key.ns, options)));
    }
    const auto read_all = [&]() -> Result<> {
      for (Watch<>& watch : watches) KEELSON_TRY(watch.next(stage_.stop()));
      return {};
    };
    KEELSON_TRY(read_all());
    for (int round = 0; round < settings_.rounds; ++round) {
      direct_fan_out_.push_back(KEELSON_TRY(time_change(read_all)));
    }
    return {};
  }

  Result<> fan_out() {
    std::vector<double> times;
    for (int round = 0; round < settings_.rounds; ++round) {
      const std::size_t goal = tally_.objects + static_cast<std::size_t>(settings_.sharing);
      times.push_back(KEELSON_TRY(time_change(
          [&] { return stage_.await("a change", [&] { return tally_.objects >= goal; }, 1ms); })));
    }
    print_row(
        fmt::format("A config map's change is committed on {} nodes", settings_.sharing),
        fmt::format("{:.0f} ms, at worst {:.0f} ms", median_of(times), std::ranges::max(times)),
        fmt::format("{:.0f} ms until as many watches of the API server have it",
                    median_of(direct_fan_out_)));
    return {};
  }

  Result<> restart_hub() {
    const std::size_t objects_before = tally_.objects;
    const double server_before = KEELSON_TRY(server_cpu());
    tally_.in_step = 0;
    const Instant began = Clock::system().now();
    hub_.reset();
    hub_ = KEELSON_TRY(stage_.start_hub());
    KEELSON_TRY(stage_.await_hub(*hub_));
    const double read = seconds_since(began);
    KEELSON_TRY(await_all_in_step());
    const double in_step = seconds_since(began);
    const std::size_t again = tally_.objects - objects_before;
    print_row("From `kill -9` of the hub until all are in step",
              fmt::format("{:.1f} s, with {} objects sent again", in_step, again),
              fmt::format("{:.1f} s until it has read the cluster", read));
    print_row("CPU for that", fmt::format("{:.1f} s", KEELSON_TRY(usage_of(hub_->pid())).cpu),
              fmt::format("{:.1f} s in the API server and etcd",
                          KEELSON_TRY(server_cpu()) - server_before));
    print_row("The new hub's memory", KEELSON_TRY(hub_memory()));
    if (again > 0) return fail(Code::unknown, "objects were sent again");
    return {};
  }

  // Each agent reports on four pods, as its kubelet would.
  Result<> forward() {
    constexpr std::size_t reports_of_each = 4;
    const auto count = static_cast<std::size_t>(settings_.forwarding);
    uplinks_.erase(uplinks_.begin() + settings_.forwarding, uplinks_.end());
    const auto reply = std::make_shared<UnreadReply>();
    const auto status = [](const char* message) {
      return Json::object({{"status", Json::object({{"message", message}})}});
    };
    std::vector<std::pair<const Agent*, net::ServerRequest>> reports;
    std::vector<Write> direct;
    for (std::size_t number = 0; number < count; ++number) {
      for (const edge::Holding& held : agents_[number].inventory()) {
        if (held.id.resource != "pods" || direct.size() == (number + 1) * reports_of_each) continue;
        reports.push_back(
            {&agents_[number],
             {.method = "PATCH",
              .path = fmt::format("/api/v1/namespaces/{}/pods/{}/status", held.id.ns, held.id.name),
              .headers = {{"content-type", "application/strategic-merge-patch+json"}},
              .body = status("forwarded").dump()}});
        direct.push_back(Write::patch(pods_, {held.id.ns, held.id.name},
                                      Patch::strategic(status("direct")),
                                      {.subresource = "status"}));
      }
    }

    const sandbox::AuditLog audit = stage_.cluster().audit_log().from_now();
    const double hub_before = KEELSON_TRY(usage_of(hub_->pid())).cpu;
    Instant began = Clock::system().now();
    for (const auto& [agent, request] : reports) agent->handle(request, reply);
    KEELSON_TRY(stage_.await("the backlogs", [&] {
      return std::all_of(agents_.begin(), agents_.begin() + settings_.forwarding, [](auto& agent) {
        agent.tick();
        return agent.status().backlog.statuses == 0;
      });
    }));
    const double forwarded = seconds_since(began);
    const double hub_cpu = KEELSON_TRY(usage_of(hub_->pid())).cpu - hub_before;
    KEELSON_TRY(stage_.await("every status to be written", [&] {
      const auto writes = audit.writes({.resource = "pods/status"}).value();
      return std::cmp_greater_equal(std::ranges::count(writes, 200, &sandbox::AuditedWrite::status),
                                    reports.size());
    }));

    began = Clock::system().now();
    for (const auto& written :
         stage_.client().send_all(direct, {.concurrency = 32, .slow_start = false})) {
      KEELSON_TRY(written);
    }
    const auto writes = static_cast<double>(reports.size());
    print_row(fmt::format("{} agents send {} pod statuses", count, reports.size()),
              fmt::format("{:.0f} a second, for {:.2f} ms of the hub's CPU each",
                          writes / forwarded, hub_cpu / writes * 1000),
              fmt::format("{:.0f} a second, straight from an administrator",
                          writes / seconds_since(began)));
    return {};
  }

  // A real process, with the watches that a kubelet would open.
  Result<> weigh_agent() {
    uplinks_.clear();
    const Process agent = KEELSON_TRY(stage_.start_agent(credentials_.back(), stage_.hub_port()));
    const Client kubelet = KEELSON_TRY(
        Client::from_environment({.kubeconfig = stage_.agent_folder() + "/kubelet.kubeconfig"}));
    std::vector<Watch<>> watches;
    const std::size_t pods = KEELSON_TRY(kubelet.list(pods_, {})).items.size();
    if (pods != pods_on_the_large_node) return fail(Code::unknown, "the large node lacks pods");
    watches.push_back(KEELSON_TRY(kubelet.watch(pods_, {})));
    for (const Resource& resource : {config_maps_, *find_builtin_resource("v1", "Secret")}) {
      const List<> all = KEELSON_TRY(kubelet.list(resource, {}));
      for (const Object& object : all.items) {
        watches.push_back(KEELSON_TRY(kubelet.watch(
            resource, object.ns(), {.field_selector = "metadata.name=" + object.key().name})));
        KEELSON_TRY(watches.back().next(stage_.stop()));
      }
    }
    const Usage usage = KEELSON_TRY(usage_of(agent.pid()));
    print_row(fmt::format("One agent's memory, with SQLite, {} pods and {} watches", pods,
                          watches.size()),
              fmt::format("{:.1f} MB, at most {:.1f} MB", usage.resident / edge_megabyte,
                          usage.peak / edge_megabyte));
    return {};
  }

  const EdgeSettings settings_;
  EdgeStage& stage_;
  const Resource& pods_ = *find_builtin_resource("v1", "Pod");
  const Resource& config_maps_ = *find_builtin_resource("v1", "ConfigMap");
  std::vector<edge::Credentials> credentials_;
  std::vector<double> direct_fan_out_;
  int revision_ = 0;
  std::optional<Process> hub_;
  Tally tally_;
  std::vector<Agent> agents_;
  std::vector<edge::Uplink> uplinks_;
};

}  // namespace

Result<> measure_edge_fleet(const EdgeSettings& settings, const std::stop_token& stop) {
  EdgeStage stage = KEELSON_TRY(
      EdgeStage::start({.api_server_flags = {"--enable-admission-plugins=NodeRestriction"}}, stop));
  return EdgeFleetTrial(settings, stage).run();
}

}  // namespace keelson::bench
