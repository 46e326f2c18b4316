#include "hub/proof.h"

#include <algorithm>
#include <map>
#include <vector>

#include <keelson/core/log.h>
#include <keelson/core/text.h>

namespace keelson::edge::hub {
namespace {

class Prover {
 public:
  Prover(const Client& client, const Watches& watches, const std::stop_token& stop)
      : client_(client.with_stop(stop)), watches_(watches), stop_(stop) {}

  /// Succeeds once the feed has had all that the API server had at the call.
  Result<> catch_up(Instant now) {
    std::vector<Suspect> suspects;
    std::map<Kind, Error> failures;
    for (std::size_t index = 0; index < kind_count; ++index) {
      const auto kind = static_cast<Kind>(index);
      KEELSON_TRY(note(kind, find_suspects(kind, suspects), failures));
    }
    for (Suspect& suspect : suspects) {
      KEELSON_TRY(note(suspect.kind, clear(suspect), failures));
    }
    KEELSON_TRY(excuse(failures, now));
    return watches_.wait_fed(stop_);
  }

  /// Time without a proof says nothing of a kind, so whichever isn't excused yet starts afresh.
  void resume() {
    std::erase_if(failing_, [](const auto& each) { return !each.second.excused; });
  }

 private:
  static constexpr Duration patience_with_a_watch = std::chrono::seconds(2);
  // An API server that has just started refuses everyone until it has read the roles.
  static constexpr Duration patience_with_a_refusal = std::chrono::seconds(30);
  // Well above the longest that a watch waits to try again.
  static constexpr Duration patience_with_a_kind = std::chrono::minutes(2);

  struct Failing {
    Instant since;
    bool excused = false;
  };

  /// A watch that is behind its kind's latest version. That may be no more than a change that it
  /// doesn't select, so a second watch from the same point tells what it has yet to get.
  struct Suspect {
    Kind kind{};
    const Watches::Source* source = nullptr;
    std::string ns;
    std::int64_t latest = 0;
    Result<Watch<>> second;
  };

  static std::int64_t as_number(std::string_view version) { return parse_int(version).value_or(0); }

  static Error lag_of(const Suspect& suspect) {
    return {Code::unavailable, "this hub's watch of " + suspect.source->cache->resource().name() +
                                   " is behind the API server"};
  }

  static bool is_refusal(const Error& error) {
    return error.code == Code::forbidden || error.code == Code::not_found;
  }

  // A vital kind's failure ends the proof. It may be an outage, which counts against no other kind.
  Result<> note(Kind kind, const Result<>& outcome, std::map<Kind, Error>& failures) {
    if (outcome) return {};
    failures.try_emplace(kind, outcome.error());
    if (is_refusal(outcome.error()) || std::ranges::count(vital_kinds, kind) == 0) return {};
    failing_.clear();
    return outcome;
  }

  // A kind that is lost for good must not keep all others from the nodes.
  Result<> excuse(const std::map<Kind, Error>& failures, Instant now) {
    std::erase_if(failing_, [&](const auto& each) { return !failures.contains(each.first); });
    Result<> excused;
    for (const auto& [kind, error] : failures) {
      const Duration patience = is_refusal(error) ? patience_with_a_refusal : patience_with_a_kind;
      Failing& failing = failing_.try_emplace(kind, Failing{now}).first->second;
      failing.excused = now - failing.since >= patience;
      if (!failing.excused) excused = fail(error);
    }
    return excused;
  }

  std::int64_t reached(const Watches::Source& source) {
    return std::max(as_number(source.cache->resource_version()), proven_[&source]);
  }

  Result<> find_suspects(Kind kind, std::vector<Suspect>& suspects) {
    const Watches::Sources& sources = watches_.sources(kind);
    if (sources.empty()) return {};
    const Resource& resource = resource_of(kind);
    // A list of one name is one look-up in the server's cache, and gives the version of that.
    const std::string& any_ns = sources.begin()->first;
    const List<> none = KEELSON_TRY(client_.list(
        resource, resource.namespaced && any_ns.empty() ? "default" : any_ns,
        {.field_selector = "metadata.name=none", .resource_version = "0", .metadata_only = true}));
    const std::int64_t latest = as_number(none.resource_version);
    for (const auto& [ns, source] : sources) {
      if (reached(source) >= latest) continue;
      suspects.push_back({kind, &source, ns, latest, watch_briefly(source, ns)});
    }
    return {};
  }

  Result<Watch<>> watch_briefly(const Watches::Source& source, const std::string& ns) {
    return client_.watch(source.cache->resource(), ns,
                         {.field_selector = source.field_selector,
                          .resource_version = std::to_string(reached(source)),
                          .bookmarks = false,
                          .timeout = std::chrono::seconds(1),
                          .metadata_only = true});
  }

  Result<> clear(Suspect& suspect) {
    Result<> cleared = await(suspect);
    if (failed_with(cleared, Code::expired)) cleared = compare(suspect);
    if (cleared) proven_[suspect.source] = suspect.latest;
    return cleared;
  }

  // A second watch that brought something may have been cut off by its timeout. Only one that
  // brings nothing shows that nothing is left.
  Result<> await(Suspect& suspect) {
    while (true) {
      const std::int64_t due = KEELSON_TRY(read_second(suspect));
      if (due == 0) return {};
      KEELSON_TRY(await_version(suspect, due));
      if (reached(*suspect.source) >= suspect.latest) return {};
      suspect.second = watch_briefly(*suspect.source, suspect.ns);
    }
  }

  // The version of the last event that is of interest, or 0.
  Result<std::int64_t> read_second(Suspect& suspect) {
    if (!suspect.second) return fail(suspect.second.error());
    std::int64_t due = 0;
    while (std::max(due, reached(*suspect.source)) < suspect.latest) {
      const auto event = KEELSON_TRY(suspect.second->next(stop_));
      if (!event) break;
      due = as_number(event->object.resource_version());
    }
    return due;
  }

  Result<> await_version(const Suspect& suspect, std::int64_t due) {
    Clock& clock = Clock::system();
    const Instant deadline = clock.after(patience_with_a_watch);
    while (reached(*suspect.source) < due) {
      if (clock.now() > deadline || !clock.sleep_for(std::chrono::milliseconds(5), stop_)) {
        return fail(lag_of(suspect));
      }
    }
    return {};
  }

  // Without the server's cache, a quiet watch gets no bookmarks, and its version is compacted away.
  Result<> compare(const Suspect& suspect) const {
    const Informer& cache = *suspect.source->cache;
    std::size_t count = 0;
    const auto same = [&](const Object& listed) -> Result<> {
      ++count;
      const Object held = cache.get_object(listed.key());
      if (held && held.resource_version() == listed.resource_version()) return {};
      return fail(lag_of(suspect));
    };
    KEELSON_TRY(client_.list_each(
        cache.resource(), suspect.ns,
        {.field_selector = suspect.source->field_selector, .metadata_only = true}, same));
    if (count != cache.size()) return fail(lag_of(suspect));
    return {};
  }

  const Client client_;
  const Watches& watches_;
  const std::stop_token stop_;
  std::map<Kind, Failing> failing_;
  std::map<const Watches::Source*, std::int64_t> proven_;  // It has missed nothing up to here.
};

}  // namespace

void keep_proving(const Client& client, const Watches& watches, Courier& courier, Clock& clock,
                  const std::stop_token& stop) {
  constexpr Duration between_proofs = std::chrono::milliseconds(50);
  constexpr Backoff backoff{.initial = between_proofs * 2, .limit = std::chrono::seconds(3)};
  constexpr Duration long_idle = std::chrono::seconds(10);
  constexpr int failures_for_a_warning = 10;
  Prover prover(client, watches, stop);
  Instant idle_from = Clock::system().now();
  for (int failures = 0; courier.await_doubt(stop);) {
    if (Clock::system().now() - idle_from > long_idle) prover.resume();
    const Instant began = clock.now();
    const Result<> proven = prover.catch_up(began);
    failures = proven ? 0 : failures + 1;
    if (proven) {
      courier.vouch(began);
    } else if (failures % failures_for_a_warning == 0) {
      log::warn("deliveries wait for this hub to catch up", {{"reason", proven.error().text()}});
    }
    // These are waits for the API server, which no test's clock moves.
    Clock::system().sleep_for(proven ? between_proofs : backoff.delay(failures), stop);
    idle_from = Clock::system().now();
  }
}

}  // namespace keelson::edge::hub
