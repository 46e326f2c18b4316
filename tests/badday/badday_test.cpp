// docs/bad-day.md tells what happens here. scripts/badday sets the variables.

#include <algorithm>
#include <atomic>
#include <future>
#include <iostream>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <keelson/core/text.h>

#include "cluster_faults.h"
#include "pair.h"
#include "schedule.h"
#include "support/cluster.h"
#include "support/root.h"
#include "vigil.h"

namespace keelson::badday {
namespace {

using namespace std::chrono_literals;
using test::must;
using Jobs = std::vector<std::unique_ptr<Job>>;

std::string day_setting(const char* name, const char* otherwise = "") {
  const char* value = std::getenv(fmt::format("KEELSON_BADDAY_{}", name).c_str());
  return value != nullptr ? value : otherwise;
}

Jobs chosen_jobs(Day& day) {
  Jobs jobs;
  for (const auto make : {rollout_job, sync_job, etcd_job, edge_job, scheduler_job})
    jobs.push_back(make(day));
  const std::string names = day_setting("JOBS");
  if (names.empty()) return jobs;
  const std::vector<std::string_view> wanted = split(names, ',');
  std::erase_if(jobs,
                [&](const auto& job) { return std::ranges::count(wanted, job->name()) == 0; });
  if (jobs.size() != wanted.size()) throw std::runtime_error("no such jobs: " + names);
  return jobs;
}

/// Runs `work` for all jobs at once. What it throws is a breach.
void with_each(Day& day, const Jobs& jobs, const std::function<void(Job&)>& work) {
  std::vector<std::jthread> threads;
  for (const auto& job : jobs) {
    threads.emplace_back([&] {
      try {
        work(*job);
      } catch (const std::exception& error) {
        day.breach(job->name() + ": " + error.what());
      }
    });
  }
}

Pair start_controllers(Day& day) {
  if (const Output installed = day.keelson({"install"}); !installed.status.ok()) {
    throw std::runtime_error(installed.err);
  }
  return {day,
          {.name = "run",
           .arguments = {"run", "--address=127.0.0.1:0", "--controllers=rollout,etcd",
                         "--etcd-job-image=example.com/keelson:1",
                         "--etcdcluster-status-reconcile-interval=3s"},
           .needs = "api",
           .avoids = {"api", "links"},
           .logs_standing_by = "standing by",
           .logs_leading = "leading",
           .leads = [](const Member& member) {
             return member.metric("leader_election_master_status") == 1.0;
           }}};
}

void strike_all(Day& day, const std::vector<Fault>& faults) {
  const std::vector<Slot> slots = plan_faults(faults, day.settings().seed, day.settings().length);
  const Instant began = Clock::system().now();
  const Instant end = began + day.settings().length;
  std::atomic<int> struck = 0;
  std::atomic<int> under_way = 0;
  std::atomic<int> overlaps = 0;
  const auto strike = [&](const Slot& slot, const std::vector<std::shared_future<void>>& before) {
    for (const auto& ended : before) ended.wait();
    const Instant start = std::max(began + slot.at, Clock::system().after(slot.rest));
    // Blows overrun their plan, so the last may find the day over. The first round is always whole.
    const bool is_extra = std::cmp_greater_equal(&slot - slots.data(), faults.size());
    if (is_extra && start + slot.blow.length > end) return;
    Clock::system().sleep_until(start);
    ++struck;
    const Fault& fault = faults[slot.fault];
    day.say(fmt::format("> {} ({})", fault.name, format_duration(slot.blow.length)));
    if (under_way++ > 0) ++overlaps;
    try {
      day.say(fmt::format("< {}: {}", fault.name, fault.strike(slot.blow)));
    } catch (const std::exception& error) {
      day.breach(fault.name + ": " + error.what());
    }
    --under_way;
  };
  std::vector<std::shared_future<void>> ends;
  for (const Slot& slot : slots) {
    std::vector<std::shared_future<void>> before;
    before.reserve(slot.after.size());
    for (const std::size_t index : slot.after) before.push_back(ends[index]);
    ends.push_back(std::async(std::launch::async, strike, std::cref(slot), std::move(before)));
  }
  for (const auto& ended : ends) ended.wait();
  Clock::system().sleep_until(end);
  day.say(fmt::format("{} faults of {} kinds in {}, of which {} began during another",
                      struck.load(), faults.size(), format_duration(Clock::system().now() - began),
                      overlaps.load()));
}

void drive(Day& day, Job& job, const std::stop_token& stop) {
  Random random(day.settings().seed);
  while (!stop.stop_requested()) {
    try {
      job.drive(random, stop);
    } catch (const std::exception&) {
      pause(500ms, stop);
    }
  }
}

void settle(Day& day, Job& job) {
  Verdict verdict;
  const auto is_final = [&] {
    verdict = job.verify();
    return verdict.pending.empty() || !pause(500ms);
  };
  try {
    await("it to settle", is_final, 5min);
  } catch (const std::exception& error) {
    verdict.pending.emplace_back(error.what());
  }
  day.say(job.name() + ": " + verdict.summary);
  for (const Lines& findings : {verdict.breaches, verdict.pending}) {
    const std::size_t shown = std::min<std::size_t>(findings.size(), 20);
    for (std::size_t i = 0; i < shown; ++i) day.breach(job.name() + ": " + findings[i]);
    if (findings.size() > shown) day.say(fmt::format("and {} more", findings.size() - shown));
  }
}

// Some writes trail their causes by a minute, so it may take several tries.
void await_quiet(Day& day) {
  std::set<std::string> users;
  for (const Member* member : day.members()) users.insert(member->launch().user);
  const Duration window = day.settings().is_long() ? 60s : 4s;
  await("the writes to end", [&] {
    const sandbox::AuditLog audit = test::cluster().audit_log().from_now();
    for (const Instant end = Clock::system().after(window); Clock::system().now() < end;) {
      pause(500ms);
      for (const auto& write : must(audit.writes({.except_resource = "leases"}))) {
        // A hub tells that it lives by a config map.
        if (!users.contains(write.user) ||
            (write.resource == "configmaps" && write.name.starts_with("hub-")))
          continue;
        throw std::runtime_error(fmt::format("{} did {} {} {}/{}", write.user, write.verb,
                                             write.resource, write.ns, write.name));
      }
    }
    return true;
  });
  day.say(
      fmt::format("quiet: nothing but signs of life was written for {}", format_duration(window)));
}

void catch_planted(Day& day, Job& job) {
  const Lines planted = job.plant();
  if (planted.empty()) throw std::runtime_error("it has planted no breach");
  Lines missed = planted;
  await(fmt::format("its observer to report {}", planted), [&] {
    const Verdict verdict = job.verify();
    const std::string all =
        fmt::format("{}\n{}", fmt::join(verdict.breaches, "\n"), fmt::join(verdict.pending, "\n"));
    std::erase_if(missed, [&](const std::string& text) { return all.find(text) != all.npos; });
    return missed.empty();
  });
  day.say(fmt::format("{}: its observer caught what was planted: {}", job.name(),
                      fmt::join(planted, "; ")));
}

void live_through(Day& day, const Jobs& jobs) {
  Vigil vigil(day);
  Pair controllers = start_controllers(day);
  with_each(day, jobs, [&](Job& job) {
    job.start();
    day.say(job.name() + " has started");
  });
  if (!day.breaches().empty()) return;

  std::vector<Fault> faults = cluster_faults(day);
  std::ranges::copy(controllers.faults(), std::back_inserter(faults));
  for (const auto& job : jobs) std::ranges::copy(job->faults(), std::back_inserter(faults));
  {
    const std::jthread working([&](const std::stop_token& stop) {
      with_each(day, jobs, [&](Job& job) { drive(day, job, stop); });
    });
    strike_all(day, faults);
  }
  day.say("run: " + controllers.summary());
  with_each(day, jobs, [&](Job& job) { settle(day, job); });
  vigil.finish();
  await_quiet(day);
  for (Member* member : day.members()) {
    if (member->revive()) day.breach(member->name() + " ended once all had settled");
  }
  if (day.breaches().empty()) with_each(day, jobs, [&](Job& job) { catch_planted(day, job); });
}

using BadDay = test::RootTest;

TEST_F(BadDay, no_guarantee_breaks_and_nothing_is_lost) {
  Day day({.seed = std::stoull(day_setting("SEED", "1")),
           .length = std::chrono::minutes(std::stoi(day_setting("MINUTES", "0"))),
           .folder = day_setting("LOGS")});
  const std::string repeat = fmt::format("scripts/badday --minutes {} --seed {}",
                                         day.settings().length / 1min, day.settings().seed);
  day.say(repeat);
  const Jobs jobs = chosen_jobs(day);
  try {
    live_through(day, jobs);
  } catch (const std::exception& error) {
    day.breach(error.what());
  }
  day.record().stop();  // Its followers are the jobs'.

  const Lines breaches = day.breaches();
  if (breaches.empty()) return day.say("No guarantee broke: " + repeat);
  if (day_setting("LOGS").empty()) {
    for (const Member* member : day.members()) {
      const std::size_t end = member->log_end();
      std::cout << "--- " << member->name() << '\n'
                << member->log_from(end - std::min<std::size_t>(end, 8000));
    }
  }
  FAIL() << fmt::format("{}\nTo repeat it: {}", fmt::join(breaches, "\n"), repeat);
}

}  // namespace
}  // namespace keelson::badday
