#include "pass.h"

#include <algorithm>

#include <keelson/core/log.h>

#include "acceptance.h"
#include "fittings.h"
#include "news.h"
#include "objects/pods.h"
#include "plan/survey.h"
#include "seeding.h"
#include "status.h"
#include "steps.h"

namespace keelson::etcd {
namespace {

constexpr std::string_view paused_label = "etcdcluster.etcd.tkestack.io/control-paused";

// etcd tells nobody when a learner has caught up, so a cluster with work in hand is polled.
constexpr std::chrono::milliseconds poll_after_step(50);
constexpr std::chrono::milliseconds poll_while_busy(700);
constexpr std::chrono::seconds poll_while_stuck(5);
constexpr std::chrono::seconds busy_for(30);

class ClusterPass {
 public:
  ClusterPass(Workshop& workshop, Memory& memory, Object object, Json cluster, std::stop_token stop)
      : workshop_(workshop),
        memory_(memory),
        stop_(std::move(stop)),
        client_(workshop.manager.client().with_stop(stop_)),
        clock_(workshop.manager.clock()),
        now_(std::chrono::floor<std::chrono::seconds>(clock_.wall())),
        object_(std::move(object)),
        cluster_(std::move(cluster)),
        remarks_{.generation = cluster_.get("metadata")["generation"].int_or(),
                 .paused = object_.label(paused_label) == "true",
                 .load_balancer = status()["loadBalancer"]} {}

  Result<Next> run(const std::string& fittings) {
    if (const auto looked = look(); !looked) return report_unseen(looked.error());
    if (spec_.rebuild_from != RebuildFrom::never && workshop_.options.job_image.empty()) {
      remarks_.trouble = {"NoJobImage",
                          "spec.healing.rebuildFrom has no effect until the operator "
                          "is started with --etcd-job-image"};
    }
    plan::Plan plan;
    if (remarks_.paused) {
      plan.record = plan::take_note(goal_, stored_.record, sighting_.seen);
    } else {
      plan = plan::decide(goal_, stored_.record, sighting_.seen);
    }
    const plan::Survey survey(goal_, plan.record, sighting_.seen);
    if (!remarks_.paused) keep_fittings(survey.voters(), fittings);
    stored_.record = plan.record;
    confirm_unanswered(survey.witness());
    remarks_.hold = plan.hold;
    KEELSON_TRY(report());

    const bool progress = act(plan);
    KEELSON_TRY(report());
    return Next::after(progress ? Duration(poll_after_step) : rest());
  }

 private:
  [[nodiscard]] const Json& status() const { return cluster_["status"]; }

  void note_trouble(const std::string& reason, const Result<>& result) {
    if (result || remarks_.trouble || is_passing(result.error())) return;
    remarks_.trouble = {reason, result.error().text()};
  }

  Result<> look() {
    stored_ = KEELSON_TRY(read_stored(status()));
    KEELSON_TRY(choose_spec());
    for (const pki::Notice& notice : keys_.notices) announce(notice.reason, notice.message, false);
    if (!keys_.warning.empty()) remarks_.trouble = {"Certificates", keys_.warning};

    if (!memory_.etcd || memory_.etcd->access() != keys_.access) {
      memory_.etcd = KEELSON_TRY(rpc::Client::create(keys_.access));
    }
    memory_.keys = keys_;
    if (!memory_.http) memory_.http = KEELSON_TRY(net::HttpClient::create());
    collect_errand();  // First, or what it did might be missing from what we see.
    sighting_ =
        KEELSON_TRY(observe_members(spec_, holdings_, *memory_.etcd, *memory_.http, now_, stop_));
    plan::Observation& seen = sighting_.seen;
    seen.rewriting = memory_.errand != nullptr;
    goal_ = goal_of(spec_);
    if (workshop_.options.job_image.empty()) {  // A rebuild needs a Job.
      goal_.rebuild_from_survivor = goal_.rebuild_from_backup = false;
    }
    note_outdated_pods(spec_, holdings_, plan::take_note(goal_, stored_.record, seen), keys_.trust,
                       seen);
    note_trouble("BadRestoreRequest", note_restore_request(cluster_, seen));

    if (goal_.rebuild_from_backup && plan::Survey(goal_, stored_.record, seen).hopeless()) {
      const auto latest = backup::latest_seed_source(client_, spec_);
      if (!latest) note_trouble("BackupsNotListed", fail(latest.error()));
      seen.backups_unknown = !latest;
      if (latest) seen.backup = *latest;
    }
    return {};
  }

  void collect_errand() {
    const auto outcome = memory_.errand ? memory_.errand->outcome() : std::nullopt;
    if (!outcome) return;
    const plan::Step step = memory_.errand->step();
    memory_.errand.reset();
    memory_.failed_step.reset();
    note_step(step, *outcome);
    if (!*outcome) return;
    plan::note_done(stored_.record, step, now_);
    memory_.last_progress = clock_.now();
  }

  void confirm_unanswered(std::optional<int> witness) {
    if (!witness) return;
    const plan::Answer& answer = *sighting_.seen.at(*witness).answer;
    const auto step = memory_.unanswered.take_if_done(answer, clock_.now());
    if (!step) return;
    memory_.failed_step.reset();
    memory_.last_progress = clock_.now();
    note_step(*step, {});
  }

  void start_errand(const plan::Step& step) {
    memory_.errand = std::make_unique<Errand>(
        step,
        [etcd = *memory_.etcd, url = objects::endpoint_of(holdings_.pod(step.through.at(0))),
         step](const std::stop_token& stop) { return rewrite(etcd.with_stop(stop), url, step); });
  }

  // The object's spec if the cluster can follow it, and else the one that it has been following.
  Result<> choose_spec() {
    Result<Spec> in_force = spec_in_force(cluster_);
    Result<Spec> wanted = parse_spec(cluster_);
    if (!wanted) {
      remarks_.refusal = wanted.error().message;
    } else if (wanted->source != stored_.accepted && !remarks_.paused) {
      if (in_force) remarks_.refusal = change_obstacle(*in_force, *wanted, stored_.record);
      if (remarks_.refusal.empty()) {
        remarks_.refusal = KEELSON_TRY(dry_run_obstacle(client_, *wanted));
      }
      if (remarks_.refusal.empty()) {
        auto taken = take_up(std::move(*wanted));
        if (taken) stored_.accepted = spec_.source;
        if (!failed_with(taken, Code::invalid)) return taken;
        remarks_.refusal = taken.error().text();
      }
    }
    if (stored_.accepted.is_null() && !remarks_.refusal.empty()) {
      return fail(Code::invalid, remarks_.refusal);
    }
    auto taken = take_up(KEELSON_TRY(std::move(in_force)));
    if (!failed_with(taken, Code::invalid) || !memory_.keys) return taken;
    // The members still run with what a damaged Secret held.
    keys_ = {.trust = memory_.keys->trust,
             .access = memory_.keys->access,
             .warning = taken.error().text()};
    return {};
  }

  Result<> take_up(Spec spec) {
    spec_ = std::move(spec);
    holdings_ = KEELSON_TRY(read_holdings(client_, spec_, stored_.record));
    keys_ = KEELSON_TRY(remarks_.paused ? pki::read(client_, spec_, clock_.wall(), stop_)
                                        : pki::keep(client_, spec_, holdings_.existing_pods(),
                                                    clock_.wall(), stop_));
    return {};
  }

  void keep_fittings(int voters, const std::string& fittings) {
    const Result<> claims = keep_claims(client_, spec_, holdings_);
    note_trouble("VolumeNotUpdated", claims);
    remarks_.claims_behind = !claims && is_passing(claims.error());
    const std::string fitted = fittings + std::to_string(voters) + spec_.source.dump();
    if (fitted == memory_.fitted &&
        clock_.now() - memory_.fitted_at < workshop_.options.reconcile_interval) {
      return;
    }
    const auto kept = keep_services(client_, spec_, std::max(voters, 1), remarks_.load_balancer);
    note_trouble("ServiceNotUpdated", kept);
    memory_.fitted = kept ? fitted : "";
    memory_.fitted_at = clock_.now();
  }

  // Looking at the members can take seconds, in which another part may have taken the cluster.
  [[nodiscard]] bool has_moved() const {
    const Object latest = workshop_.clusters.get(object_.key());
    return latest && !workshop_.manager.part().seems_to_have(latest);
  }

  // Says whether the next pass will find something new.
  bool act(const plan::Plan& plan) {
    const rpc::Client etcd = memory_.etcd->with_stop(stop_);
    const Stepper stepper{client_,   etcd,        spec_,
                          holdings_, keys_.trust, workshop_.options.job_image};
    std::vector<plan::Step> steps = plan.chores;
    if (plan.change) steps.push_back(*plan.change);

    bool progress = false;
    // An errand's failure stands while it is tried again.
    if (!memory_.errand && std::ranges::none_of(steps, is_rewrite)) memory_.failed_step.reset();
    for (const plan::Step& step : steps) {
      // The client's guard covers only the API server.
      if (!workshop_.manager.still_leader() || has_moved() || stop_.stop_requested()) break;
      if (is_rewrite(step)) {
        start_errand(step);
        continue;
      }
      const auto taken = stepper.take(step, stored_.record, now_);
      const bool waiting =
          step.kind == plan::Step::Kind::run_seed_job && taken && stored_.record == plan.record;
      if (waiting) {
        memory_.refusals.forget(step);
        continue;
      }
      note_step(step, taken);
      progress = progress || taken;
    }
    if (memory_.errand) steps.push_back(memory_.errand->step());
    memory_.refusals.keep_only(steps);
    if (progress) memory_.last_progress = clock_.now();
    return progress;
  }

  void note_step(const plan::Step& step, const Result<>& taken) {
    const std::string name(step_name(step.kind));
    memory_.unanswered.note(step, taken, clock_.now());
    const bool passing = memory_.refusals.excuses(step, taken, clock_.now());
    workshop_.manager.metrics()
        .counter("keelson_etcd_steps_total", "Steps on members, by kind and result.",
                 {{"step", name},
                  {"result", taken     ? "done"
                             : passing ? "retried"
                                       : "failed"}})
        .add();
    const std::string cluster = object_.key().text();
    if (taken) {
      log::info("etcd step done",
                {{"cluster", cluster}, {"step", name}, {"ordinal", step.ordinal}});
      if (!step.reason.empty()) announce(step.reason, step.message, step.warning);
    } else if (passing) {
      log::debug("etcd step will be retried",
                 {{"cluster", cluster}, {"step", name}, {"error", taken.error().text()}});
    } else {
      memory_.failed_step = {"StepFailed", taken.error().text()};
      log::warn("etcd step failed",
                {{"cluster", cluster}, {"step", name}, {"error", taken.error().text()}});
    }
  }

  [[nodiscard]] Duration rest() const {
    const Options& options = workshop_.options;
    Duration delay = std::min(options.status_interval, options.reconcile_interval);
    if (keys_.due && !remarks_.paused) {
      delay = std::min(delay, std::max<Duration>(*keys_.due - clock_.wall(), poll_while_busy));
    }
    if (memory_.errand && !memory_.failed_step) return std::min<Duration>(delay, poll_while_busy);
    if (remarks_.paused || (status()["phase"] == "Running" && remarks_.refusal.empty() &&
                            !stored_.record.seeding && !memory_.failed_step)) {
      return delay;
    }
    const bool busy = clock_.now() - memory_.last_progress < busy_for;
    return std::min(delay, busy ? Duration(poll_while_busy) : Duration(poll_while_stuck));
  }

  Result<> report() {
    Remarks remarks = remarks_;
    if (memory_.failed_step) remarks.trouble = memory_.failed_step;
    return publish(cluster_status(status(), spec_, stored_, sighting_, remarks));
  }

  Result<Next> report_unseen(const Error& error) {
    if (is_passing(error)) return fail(error);
    KEELSON_TRY(publish(unseen_status(status(), remarks_, error.text(), now_)));
    return Next::after(std::min<Duration>(workshop_.options.status_interval, poll_while_stuck));
  }

  // It fails if the spec or the record has changed since this pass read them.
  Result<> publish(Json next) {
    workshop_.gauges.set(object_.key(), next, sighting_.seen, keys_.expiry);
    if (next == status()) return {};
    const std::vector<News> news = news_between(status(), next);
    cluster_["status"] = std::move(next);
    const Object written = KEELSON_TRY(client_.send(Write::replace(
        objects::clusters(), std::string(object_.ns()), cluster_, {.subresource = "status"})));
    cluster_["metadata"]["resourceVersion"] = written.resource_version();
    for (const News& each : news) announce(each.reason, each.message, each.warning);
    return {};
  }

  void announce(std::string_view reason, std::string_view message, bool warning) {
    if (warning) {
      workshop_.events.warning(object_, reason, message);
    } else {
      workshop_.events.normal(object_, reason, message);
    }
  }

  Workshop& workshop_;
  Memory& memory_;
  std::stop_token stop_;
  Client client_;
  Clock& clock_;
  Time now_;  // In whole seconds, as the record stores it.
  Object object_;
  Json cluster_;
  Remarks remarks_;
  Stored stored_;
  Spec spec_;
  plan::Goal goal_;
  Holdings holdings_;
  pki::State keys_;
  Sighting sighting_;
};

}  // namespace

Result<Next> run_pass(Workshop& workshop, Memory& memory, const Object& cluster,
                      const std::string& fittings, const std::stop_token& stop) {
  log::debug("etcd pass began", {{"cluster", cluster.key().text()}});
  auto next =
      ClusterPass(workshop, memory, cluster, KEELSON_TRY(cluster.json()), stop).run(fittings);
  log::debug("etcd pass ended", {{"cluster", cluster.key().text()}});
  // The queue's back-off grows to many minutes, which is too long for a cluster that needs help.
  if (!next && !stop.stop_requested()) {
    const bool passing = is_passing(next.error());
    if (!passing) {
      log::warn("etcd pass failed",
                {{"cluster", cluster.key().text()}, {"error", next.error().text()}});
    }
    return Next::after(passing ? Duration(poll_while_busy) : Duration(poll_while_stuck));
  }
  return next;
}

}  // namespace keelson::etcd
