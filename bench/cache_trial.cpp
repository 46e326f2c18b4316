#include "cache_trial.h"

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <thread>

#include <fmt/format.h>

#include <keelson/core/clock.h>

#include "contender.h"
#include "etcd.h"
#include "recording.h"

namespace keelson::bench {
namespace {

using namespace std::chrono_literals;
using sandbox::Component;

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

class CacheTrial {
 public:
  CacheTrial(FleetKind kind, const TrialSettings& settings, sandbox::Cluster& cluster,
             Client client, Fleet fleet, EtcdWriter etcd, std::stop_token stop)
      : kind_(kind),
        settings_(settings),
        cluster_(cluster),
        client_(std::move(client)),
        fleet_(std::move(fleet)),
        etcd_(std::move(etcd)),
        stop_(std::move(stop)),
        recording_(settings.recording, std::ios::binary) {}

  Result<TrialResult> run() {
    contenders_ = KEELSON_TRY(contenders_for(kind_, cluster_, settings_.client_node));
    for (const Contender& each : contenders_) result_.contenders.push_back({each.name, each.ours});
    result_.floor.name = "curl";

    KEELSON_TRY(sync(0, 1));
    running_.clear();
    for (Figures* figures : all_figures()) {
      figures->empty_cpu = figures->sync_cpu;
      figures->empty_resident = figures->resident;
    }

    progress("loading");
    KEELSON_TRY(while_server_is_down([&]() -> Result<> {
      for (int number = 0; number < settings_.objects; ++number) KEELSON_TRY(put(number, 0));
      return {};
    }));
    KEELSON_TRY(record_list());
    if (settings_.hold) return hold();
    KEELSON_TRY(sync(settings_.objects, settings_.rounds));
    KEELSON_TRY(events());
    KEELSON_TRY(relist());
    if (!recording_.flush()) return fail(Code::unknown, "can't write " + settings_.recording);
    return result_;
  }

 private:
  static void progress(std::string_view step) { std::cerr << "  " << step << '\n'; }

  [[nodiscard]] Result<> pause(Duration duration) const {
    if (!Clock::system().sleep_for(duration, stop_)) return fail(Code::cancelled, "stopped");
    return {};
  }

  std::vector<Figures*> all_figures() {
    std::vector<Figures*> all;
    all.reserve(result_.contenders.size() + 1);
    for (Figures& figures : result_.contenders) all.push_back(&figures);
    all.push_back(&result_.floor);
    return all;
  }

  Result<> put(int number, int changes) {
    if (stop_.stop_requested()) return fail(Code::cancelled, "stopped");
    const Fleet::Entry entry = KEELSON_TRY(fleet_.entry(number, changes));
    return etcd_.put(entry.key, entry.value);
  }

  // Each object in turn, in an order that scatters them over the apps.
  Result<> change_one() {
    constexpr std::int64_t prime = 1'000'003;
    const int turn = changes_++;
    return put(static_cast<int>(turn * prime % settings_.objects), 1 + turn / settings_.objects);
  }

  Result<std::string> current_version() const {
    // No namespace has this name, so the answer is short.
    return KEELSON_TRY(client_.list(fleet_.resource(), "none", {}, stop_)).resource_version;
  }

  // A server that starts knows no history, so it answers 410 to a watch from before the writes.
  // That answer also shows that its own cache is full.
  template <class Writes>
  Result<> while_server_is_down(const Writes& writes) {
    const std::string before = KEELSON_TRY(current_version());
    cluster_.kill(Component::api_server);
    KEELSON_TRY(writes());
    KEELSON_TRY(etcd_.finish());
    KEELSON_TRY(cluster_.restart(Component::api_server, stop_));
    for (int tries = 0; tries < 600; ++tries) {
      auto watch = client_.watch(fleet_.resource(), "", {.resource_version = before}, stop_);
      if (failed_with(watch, Code::expired)) return {};
      if (watch && failed_with(watch->next(stop_), Code::expired)) return {};
      KEELSON_TRY(pause(200ms));
    }
    return fail(Code::unknown, "the server never answered 410 to a watch from " + before);
  }

  Result<> record_list() {
    const auto record = [&](const Object& object) -> Result<> {
      const std::string bytes = object.bytes();
      result_.object_bytes += static_cast<double>(bytes.size()) / settings_.objects;
      write_recorded(recording_, bytes);
      return {};
    };
    KEELSON_TRY(client_.list_each(fleet_.resource(), "", {.resource_version = "0"}, record, stop_));
    write_recorded(recording_, {});
    return {};
  }

  // Leaves the processes of the last round running. They take turns, so all meet the same noise.
  Result<> sync(int objects, int rounds) {
    const Command curl =
        KEELSON_TRY(curl_command(cluster_, fleet_.resource(), "resourceVersion=0"));
    std::vector<std::vector<double>> cpu(contenders_.size());
    std::vector<std::vector<double>> resident(contenders_.size());
    std::vector<double> curl_cpu;
    for (int round = 1; round <= rounds; ++round) {
      progress(fmt::format("syncing {} objects, round {}", objects, round));
      running_.clear();
      for (std::size_t i = 0; i < contenders_.size(); ++i) {
        if (contenders_[i].once && round < rounds) continue;
        const std::string log = fmt::format("{}/contender-{}.log", cluster_.directory(), i);
        running_.emplace(i, KEELSON_TRY(Running::start(contenders_[i], log, objects, stop_)));
        const Usage used = KEELSON_TRY(until_quiet(running_.at(i)));
        cpu[i].push_back(used.cpu);
        result_.contenders[i].received = used.received;
      }
      curl_cpu.push_back(KEELSON_TRY(cpu_to_run(curl, stop_)));
      KEELSON_TRY(settle(kind_ == FleetKind::standard && objects > 0 && round == rounds));
      for (const auto& [i, running] : running_) {
        resident[i].push_back(KEELSON_TRY(running.usage()).resident);
      }
    }
    for (std::size_t i = 0; i < contenders_.size(); ++i) {
      Figures& figures = result_.contenders[i];
      figures.sync_cpu = median(cpu[i]) - figures.empty_cpu;
      figures.resident = median(resident[i]) - figures.empty_resident;
    }
    result_.floor.sync_cpu = median(curl_cpu) - result_.floor.empty_cpu;
    return {};
  }

  // client-go reports a list when it has queued the objects, and goes on to store them.
  Result<Usage> until_quiet(const Running& running) const {
    constexpr double quiet = 0.002;
    for (Usage before = KEELSON_TRY(running.usage());;) {
      KEELSON_TRY(pause(200ms));
      const Usage after = KEELSON_TRY(running.usage());
      if (after.cpu - before.cpu < quiet) return after;
      before = after;
    }
  }

  Result<> settle(bool with_greeter) {
    const std::chrono::seconds time(settings_.settle);
    if (!with_greeter) return pause(time);
    const std::filesystem::path self = KEELSON_TRY(this_program());
    const Contender greeter{
        .command = {self.parent_path() / "greeter",
                    {},
                    {{"KUBECONFIG", cluster_.kubeconfig()}, {"KEELSON_LOG", "debug"}}},
        .listed = "listed resource=pods"};
    const Running running =
        KEELSON_TRY(Running::start(greeter, cluster_.directory() + "/greeter.log", 0, stop_));
    KEELSON_TRY(pause(time));
    result_.greeter_resident = KEELSON_TRY(running.usage()).resident;
    return {};
  }

  // All watch at once, so they get the same events at the same pace.
  Result<> events() {
    progress("sending events");
    version_ = KEELSON_TRY(current_version());
    for (std::size_t rate = 0; rate < event_rates.size(); ++rate) {
      std::vector<std::vector<double>> cpu(contenders_.size() + 1);
      // The server ends a watch that falls behind, and curl doesn't resume.
      for (int lost = 0; std::ssize(cpu[0]) < settings_.rounds;) {
        const std::vector<double> each = KEELSON_TRY(event_window(event_rates[rate]));
        for (std::size_t i = 0; i < each.size(); ++i) cpu[i].push_back(each[i]);
        if (each.empty() && ++lost == 10) {
          return fail(Code::unknown, "the server keeps ending curl's watch; is the machine busy?");
        }
      }
      for (std::size_t i = 0; i < cpu.size(); ++i)
        all_figures()[i]->event_cpu[rate] = median(cpu[i]);
    }
    return {};
  }

  // The CPU for an event, of each contender and then curl. Nothing if curl's watch ended.
  Result<std::vector<double>> event_window(int rate) {
    const Process curl = KEELSON_TRY(Process::start(KEELSON_TRY(
        curl_command(cluster_, fleet_.resource(), "watch=true&resourceVersion=" + version_))));
    KEELSON_TRY(send_events(100, 500));  // Meanwhile, curl connects.
    std::vector<double> cpu;
    cpu.reserve(running_.size() + 1);
    for (const auto& [i, running] : running_) cpu.push_back(KEELSON_TRY(running.usage()).cpu);
    const Result<Usage> curl_before = usage_of(curl.pid());

    const int count = std::max(100, rate * settings_.window);
    KEELSON_TRY(send_events(count, rate));
    for (const auto& [i, running] : running_) {
      cpu[i] = (KEELSON_TRY(running.usage()).cpu - cpu[i]) / count;
    }
    const Result<Usage> curl_after = usage_of(curl.pid());
    if (!curl_before || !curl_after || !curl.running()) return std::vector<double>();
    cpu.push_back((curl_after->cpu - curl_before->cpu) / count);
    return cpu;
  }

  Result<> send_events(int count, int rate) {
    Clock& clock = Clock::system();
    const Instant start = clock.now();
    Result<> recorded;
    std::jthread recorder(
        [&](const std::stop_token& given_up) { recorded = record_events(count, given_up); });
    const std::stop_callback forward(
        stop_, [stop = recorder.get_stop_source()]() mutable { stop.request_stop(); });
    for (int sent = 0; sent < count; ++sent) {
      clock.sleep_until(start + Duration(1s) * sent / rate, stop_);
      KEELSON_TRY(change_one());
    }
    KEELSON_TRY(etcd_.finish());
    recorder.join();
    KEELSON_TRY(recorded);
    for (const auto& [i, running] : running_) {
      if (!contenders_[i].counts) continue;
      KEELSON_TRY(running.await(fmt::format("changes={} ", changes_), 1, stop_));
    }
    return pause(100ms);
  }

  Result<> record_events(int count, const std::stop_token& stop) {
    while (count > 0) {
      const WatchOptions from{.resource_version = version_, .bookmarks = false};
      Watch<> watch = KEELSON_TRY(client_.watch(fleet_.resource(), "", from, stop));
      for (; count > 0; --count) {
        const auto event = KEELSON_TRY(watch.next(stop));
        if (!event) break;
        write_recorded(recording_, event->object.bytes());
        version_ = event->object.resource_version();
      }
    }
    return {};
  }

  // The contenders sleep through an outage in which a tenth of the fleet changes.
  Result<> relist() {
    progress("relisting after a 410");
    for (const auto& [i, running] : running_) running.process().signal(SIGSTOP);
    KEELSON_TRY(while_server_is_down([&]() -> Result<> {
      for (int i = 0; i <= settings_.objects / 10; ++i) KEELSON_TRY(change_one());
      return {};
    }));
    for (const auto& [i, running] : running_) {
      KEELSON_TRY(reset_peak(running.process().pid()));
      running.process().signal(SIGCONT);
    }
    for (const auto& [i, running] : running_) {
      KEELSON_TRY(running.await(contenders_[i].listed, 2, stop_));
      Figures& figures = result_.contenders[i];
      figures.relist_peak = KEELSON_TRY(until_quiet(running)).peak - figures.empty_resident;
    }
    return {};
  }

  Failure hold() {
    recording_.flush();
    std::cerr << "holding KUBECONFIG=" << cluster_.kubeconfig() << '\n';
    Clock::system().sleep_for(Duration::max(), stop_);
    return fail(Code::cancelled, "stopped");
  }

  FleetKind kind_;
  const TrialSettings& settings_;
  sandbox::Cluster& cluster_;
  Client client_;
  Fleet fleet_;
  EtcdWriter etcd_;
  std::stop_token stop_;
  std::ofstream recording_;
  std::vector<Contender> contenders_;
  std::map<std::size_t, Running> running_;  // By the index of the contender.
  int changes_ = 0;
  std::string version_;  // Of the last event that was recorded.
  TrialResult result_;
};

}  // namespace

Result<TrialResult> run_cache_trial(FleetKind kind, const TrialSettings& settings,
                                    const std::stop_token& stop) {
  auto cluster = KEELSON_TRY(sandbox::Cluster::start({}, stop));
  const Client client = KEELSON_TRY(cluster.client());
  Fleet fleet = KEELSON_TRY(Fleet::prepare(client, kind, settings.objects, stop));
  EtcdWriter etcd = KEELSON_TRY(EtcdWriter::connect(cluster.directory() + "/etcd-client:0"));
  return CacheTrial(kind, settings, cluster, client, std::move(fleet), std::move(etcd), stop).run();
}

}  // namespace keelson::bench
