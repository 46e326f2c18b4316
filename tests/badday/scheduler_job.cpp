// A program on the scheduler interface, which applies and watches Configs while its backend fails.

#include <atomic>
#include <list>
#include <optional>
#include <thread>

#include <keelson/core/file.h>
#include <keelson/scheduler/scheduler.h>

#include "day.h"
#include "scheduler/backends/backends.h"
#include "scheduler_ledger.h"
#include "support/cluster.h"

namespace keelson::badday {
namespace scheduler_workload {
namespace {

namespace ks = scheduler;
using namespace std::chrono_literals;
using test::must;

constexpr const char* ns = "scheduler";
constexpr const char* ours = "badday=true";
// An object is written for a few steps and then left alone, so no later change hides a missed one.
constexpr int steps_for_an_object = 3;
constexpr int objects_kept = 20;

/// The client of one backend. One thread at a time may call it, but `errors` is for any.
class Site {
 public:
  Site(const std::string& backend, ks::Settings settings)
      : backend_(open(backend, std::move(settings))), ledger_(backend) {
    if (backend != "k8s") must(backend_.namespaces().create({{.name = ns}}));
    watcher_ = std::jthread([this, watch = must(backend_.configs().watch({ours}))](
                                const std::stop_token& stop) mutable {
      while (const auto event = watch.next(stop)) take(*event);
    });
  }

  [[nodiscard]] const ks::Scheduler& backend() const { return backend_; }
  [[nodiscard]] int errors() const { return errors_; }
  [[nodiscard]] std::string last_applied() const {
    return name_of((steps_ - 1) / steps_for_an_object);
  }

  /// Gives the object's name. After a failure the same step is tried again, so states keep their
  /// order.
  std::string apply_next(const ks::Options& options) {
    const std::string called = name_of(steps_ / steps_for_an_object);
    const std::string state = "step " + std::to_string(steps_);
    // A Docker engine that is stopping may list a write that it has refused, and then lose it.
    if (asked_.latest(called) == state && backend_.backend() == "docker_compose") {
      const bool first = steps_ % steps_for_an_object == 0;
      asked_.note(called, first ? "" : "step " + std::to_string(steps_ - 1));
    }
    asked_.note(called, state);
    const ks::Config config{.metadata = {.name = called, .labels = {{"badday", "true"}}},
                            .data = {{"state", state}}};
    must(backend_.apply({ks::to_manifest(config)}, options));
    ++steps_;
    const std::lock_guard lock(mutex_);
    ledger_.applied(called, state);
    return called;
  }

  /// One that the watch has wrong stays, to be found at the end.
  void remove_oldest(const ks::Options& options) {
    if (steps_ / steps_for_an_object - removed_ <= objects_kept) return;
    const std::string called = name_of(removed_);
    if (const std::lock_guard lock(mutex_); !asked_.latest(called).empty()) {
      if (ledger_.watch().latest(called) != asked_.latest(called)) return;
      ledger_.doom(called);
      asked_.note(called, "");
    }
    const Result<> removed = backend_.configs().remove(called, options);
    if (removed || failed_with(removed, Code::not_found)) ++removed_;
  }

  /// `recorded` gives all that the backend has held. Without it, that is what was asked for.
  void judge(const std::function<Trail()>& recorded, Verdict& verdict) {
    // A backend that takes no more writes would else pass for one that has lost none.
    if (!wrote_at_the_end_) apply_next({});
    wrote_at_the_end_ = true;
    // The watch may run ahead of the record, so it is read first.
    std::unique_lock lock(mutex_);
    const SchedulerLedger ledger = ledger_;
    lock.unlock();
    const Trail past = recorded ? recorded() : asked_;
    const States now = recorded ? past.present() : listed();
    append(verdict.breaches, ledger.breaches(past, now));
    append(verdict.pending, ledger.pending(now));
    verdict.summary += (verdict.summary.empty() ? "" : "; ") + backend_.backend() + " took " +
                       std::to_string(steps_) + " applies, and its watch told " +
                       std::to_string(ledger.watch().changes()) + " changes and " +
                       std::to_string(errors_) + " errors";
  }

  void end_watch_after(const std::string& called) {
    await("the watch to tell of " + called, [&] {
      const std::lock_guard lock(mutex_);
      return !ledger_.watch().latest(called).empty();
    });
    watcher_ = {};
  }

 private:
  static std::string name_of(int number) { return "config-" + std::to_string(number); }

  static ks::Scheduler open(const std::string& backend, ks::Settings settings) {
    settings.ns = ns;
    settings.logger = [](const log::Record&) {};
    return must(ks::Scheduler::open(backend, std::move(settings)));
  }

  [[nodiscard]] States listed() const {
    States all;
    for (const auto page = must(backend_.configs().list({ours}));
         const ks::Config& each : page.items) {
      all[each.metadata.name] = each.data.at("state");
    }
    return all;
  }

  void take(ks::WatchEvent<ks::Config> event) {
    const std::lock_guard lock(mutex_);
    if (event.type == ks::Change::error) {
      ++errors_;
    } else {
      ledger_.watched(to_string(event.type), event.object.metadata.name,
                      event.object.data["state"]);
    }
  }

  ks::Scheduler backend_;
  std::mutex mutex_;
  SchedulerLedger ledger_;  // Under the mutex.
  Trail asked_;
  int steps_ = 0;
  int removed_ = 0;
  bool wrote_at_the_end_ = false;
  std::atomic<int> errors_ = 0;
  std::jthread watcher_;
};

class SchedulerJob final : public Job {
 public:
  explicit SchedulerJob(Day& day) : day_(day) {}

  [[nodiscard]] std::string name() const override { return "scheduler"; }

  void start() override {
    day_.make_namespace(ns);
    day_.record().follow(
        *find_builtin_resource("v1", "ConfigMap"), ns, [this](const Change& change) {
          if (change.object.label("badday") != "true") return;
          const Json object = must(change.object.json());
          const std::lock_guard lock(mutex_);
          recorded_.note(std::string(change.object.name()),
                         change.deleted ? "" : std::string(object["data"]["state"].string_or()));
        });
    add_linked("k8s", {.server = test::cluster().server(),
                       .extra = {{"kubeconfig", Day::add_user("scheduler-client")}}});
    launch_watch("get-k8s", {});
    if (day_.settings().length != Duration()) add_the_others();  // They take long to start.
    await_commands();
  }

  [[nodiscard]] std::vector<Fault> faults() override { return faults_; }

  void drive(Random& random, const std::stop_token& stop) override {
    if (!pause(500ms, stop)) return;
    Site& site = *std::next(sites_.begin(), static_cast<std::ptrdiff_t>(random() % sites_.size()));
    site.apply_next({.timeout = 5s, .stop = stop});
    site.remove_oldest({.timeout = 5s, .stop = stop});
  }

  [[nodiscard]] Verdict verify() override {
    const std::function<Trail()> recorded = [this] {
      day_.record().catch_up();
      const std::lock_guard lock(mutex_);
      return recorded_;
    };
    Verdict verdict;
    auto command = commands_.begin();
    for (Site& site : sites_) {
      site.judge(&site == &sites_.front() ? recorded : nullptr, verdict);
      if (!has_shown(**command, site.last_applied())) {
        verdict.pending.push_back((*command)->name() + " hasn't shown " + site.last_applied());
      }
      ++command;
    }
    return verdict;
  }

  [[nodiscard]] Lines plant() override {
    Lines planted;
    for (Site& site : sites_) {
      const std::string last = site.apply_next({});
      site.end_watch_after(last);
      must(site.backend().configs().remove(last));
      planted.push_back(site.backend().backend() + " has lost " + last);
      planted.push_back(site.backend().backend() + "'s watch still has " + last);
    }
    return planted;
  }

 private:
  static std::string felt_by(const Site& site, const Blow& blow, const std::function<void()>& harm,
                             const std::function<void()>& mend) {
    const int before = site.errors();
    harm();
    pause(blow.length);
    await("the watch to fail", [&] { return site.errors() > before; }, 10min);
    mend();
    return "its watch told of errors: " + std::to_string(site.errors() - before);
  }

  void add_the_others() {
    test::Backends& others = others_.emplace();
    add_linked("nomad", {.server = others.nomad_address(), .token = others.nomad_token()});
    const Site& compose =
        sites_.emplace_back("docker_compose", ks::Settings{.server = others.docker_host()});
    const std::string token_file = others.folder() + "/token";
    must(write_file(token_file, others.nomad_token()));
    launch_watch("get-nomad", {"--backend=nomad", "--server=" + links_.back().url(),
                               "--token-file=" + token_file});
    launch_watch("get-compose", {"--backend=docker_compose", "--server=" + others.docker_host()});
    faults_.push_back({"Docker restart", {"docker"}, {}, 1s, 15s, [&](const Blow& blow) {
                         return felt_by(
                             compose, blow, [&] { others.stop_docker(); },
                             [&] { others.start_docker(); });
                       }});
  }

  // The sites live in this process, so these show what a long watch does to memory and descriptors.
  void launch_watch(const std::string& called, Lines flags) {
    const bool uses_cluster = flags.empty();
    flags.insert(flags.begin(), {"get", "configmaps", "--watch", "-oname", "-n", ns});
    commands_.push_back(&day_.launch({.name = called,
                                      .arguments = std::move(flags),
                                      .uses_cluster = uses_cluster,
                                      .elder = true,
                                      .logs_once_begun = ""}));
  }

  void await_commands() {
    auto site = sites_.begin();
    for (const Member* command : commands_) {
      const std::string first = (site++)->apply_next({});
      await(command->name() + " to watch", [&] { return has_shown(*command, first); });
    }
  }

  static bool has_shown(const Member& command, const std::string& called) {
    return command.log().find("/" + called + "\n") != std::string::npos;
  }

  void add_linked(const std::string& backend, ks::Settings settings) {
    test::FaultProxy& link = links_.emplace_back(settings.server);
    settings.server = link.url();
    const Site& site = sites_.emplace_back(backend, std::move(settings));
    const auto strike = [this, &link, &site](const Blow& blow) {
      // It takes most of a minute to notice silence.
      const bool silent = day_.settings().is_long() && blow.pick % 2 == 0;
      const auto cut = [&] {
        link.stall_responses();  // So that a write lands whose answer is lost.
        pause(1s);
        link.refuse();
      };
      const auto mend = [&] {
        link.cut();
        link.heal();
      };
      return (silent ? "silent, and " : "cut, and ") +
             felt_by(site, blow, [&] { silent ? link.stall() : cut(); }, mend);
    };
    faults_.push_back({"scheduler's link to " + backend, {}, {"api"}, 1s, 20s, strike});
  }

  Day& day_;
  std::mutex mutex_;
  Trail recorded_;  // Under the mutex.
  std::optional<test::Backends> others_;
  std::list<test::FaultProxy> links_;
  std::list<Site> sites_;                // Kubernetes is first.
  std::vector<const Member*> commands_;  // One for each site.
  std::vector<Fault> faults_;
};

}  // namespace
}  // namespace scheduler_workload

std::unique_ptr<Job> scheduler_job(Day& day) {
  return std::make_unique<scheduler_workload::SchedulerJob>(day);
}

}  // namespace keelson::badday
