#pragma once

// Sorting a shard's pods, workers and intents into replicas.

#include <map>
#include <string>
#include <vector>

#include "data/health.h"
#include "facts.h"
#include "feed.h"
#include "ledger.h"

namespace keelson::rollout {

/// The objects of one shard.
struct Holdings {
  Shared<Document> set;  ///< Null while it is missing or being deleted.
  std::vector<Shared<WorkerFacts>> workers;
  std::vector<Shared<PodFacts>> pods;
  bool recalled = false;  ///< They are those that the last pass had.
};

using Templates = std::map<std::string, const PodTemplate*, std::less<>>;  ///< By ID.

struct Part {
  Shared<PodFacts> pod;        ///< Null if there is none yet, or no longer.
  Shared<WorkerFacts> worker;  ///< The same.
  // By its HTTP checker.
  bool failing = false;
  bool dead = false;

  /// Whether its pod exists and can still serve.
  [[nodiscard]] bool alive() const {
    return pod && worker && pod->stage != Stage::leaving && pod->stage != Stage::finished;
  }
};

/// The objects behind one of the planner's replicas: one part, or those of a gang.
struct Member : Part {
  std::vector<Part> others;
  /// Set if it is unborn. Its parts are then in the order of its template's.
  const Ledger::Creating* intent = nullptr;
  std::string_view template_id;
  int ordinal = -1;
  bool whole = true;  ///< False if it is a gang that lacks a part.

  // For people.
  const char* activity = nullptr;  ///< If its stage doesn't say it.
  std::string waits_for;
  std::string ailment;      ///< Why it has to go, after the name of its pod.
  std::string ailing_node;  ///< Where that is.
  std::string unrecovered;  ///< Why it is broken and stays.

  template <class F>
  void for_each_part(F&& visit) const {
    visit(static_cast<const Part&>(*this));
    for (const Part& part : others) visit(part);
  }
  template <class F>
  void for_each_part(F&& visit) {
    visit(static_cast<Part&>(*this));
    for (Part& part : others) visit(part);
  }
};

struct Roster {
  std::vector<Member> members;
  std::vector<Shared<WorkerFacts>> vacant;  ///< Workers whose pod is gone.
};

/// The result refers to the arguments. Of `intents`, it has those of `shard` that are still open.
Roster roster_of(const Holdings& holdings, std::string_view shard,
                 const std::vector<Ledger::Creating>& intents, const Templates& templates);

/// The worker of that name, or null.
Shared<WorkerFacts> find_worker(const Holdings& holdings, std::string_view name);

}  // namespace keelson::rollout
