// The ServicePublisher controller.

#include <algorithm>
#include <tuple>
#include <unordered_set>

#include <keelson/core/text.h>

#include "directory.h"
#include "writes.h"

namespace keelson::rollout::publish {
namespace {

// `ips` changes with each pod, and is long.
constexpr std::chrono::seconds status_interval{2};
constexpr std::chrono::seconds longest_retry{10};

// What is kept of one publisher between reconciles.
struct Session {
  std::unique_ptr<Registry> registry;
  bool ours = false;
  std::int64_t generation = 0;
  std::uint64_t written = 0;  // The resource version of our last status.
  Instant next_status;
};

class Publishing {
 public:
  Publishing(Manager& manager, std::shared_ptr<Directory> directory)
      : client_(manager.client()),
        events_(manager.events("keelson-rollout")),
        directory_(std::move(directory)) {}

  // One of another part still gets a book, from its slices, since it may list our pods.
  Result<Next> reconcile(const Key& key, bool ours, const std::stop_token& stop) {
    const Publishers all(directory_->publishers.list(key.ns));
    const auto found =
        std::ranges::find_if(all.all, [&](const auto& each) { return each->key == key; });
    if (found == all.all.end() || (*found)->terminating) return withdraw(key, ours, stop);
    const Publisher& publisher = **found;
    const auto index = static_cast<std::size_t>(found - all.all.begin());
    Session& session = session_of(key, ours);

    Contents contents = KEELSON_TRY(session.registry->read(publisher, stop));
    Outcome outcome{.problem = publisher.problem ? publisher.problem : contents.problem,
                    .caveat = contents.caveat};
    const bool adds = !outcome.problem && !publisher.soft_delete;
    const auto pods = candidates(all, index, adds, contents, *session.registry);
    const Time now = directory_->clock.wall();
    const auto post = [&] {
      Decision decision = decide(pods, contents, now);
      auto book = std::make_shared<Book>(Book{publisher.uid, publisher.generation, adds});
      book->entries = std::move(decision.entries);
      outcome.unlistable =
          static_cast<int>(std::ranges::count_if(book->entries, [](const auto& of) {
            return of.second.standing == Standing::unlistable;
          }));
      directory_->post(key, book);
      return decision;
    };

    // The book comes first, so that nobody stops a pod that a write under way is about to list.
    const Decision decision = post();
    // A spec that came and went unreconciled has held pods that no book names.
    if (std::exchange(session.generation, publisher.generation) != publisher.generation &&
        publisher.generation > publisher.status()["observedGeneration"].int_or() + 1) {
      tell_of_all(key.ns);
    }
    if (!ours) return Next::done();
    const Result<bool> wrote = session.registry->write(publisher, decision.listings, stop);
    if (wrote.value_or(false)) {
      contents = KEELSON_TRY(session.registry->read(publisher, stop));
      post();
    } else if (!wrote) {
      const Code code = wrote.error().code;
      if (code == Code::conflict || code == Code::not_found || code == Code::cancelled) {
        return fail(wrote.error());
      }
      outcome.failure = truncate(wrote.error().message, 1000);
    }

    for (auto& [uid, entry] : contents.entries) {
      if (entry.ready) outcome.ips.push_back(std::move(entry.ip));
    }
    outcome.warming = static_cast<int>(contents.entries.size() - outcome.ips.size());
    std::optional<Duration> wait =
        KEELSON_TRY(report(publisher, session, std::move(outcome), stop));
    if (!wrote) return fail(wrote.error());
    if (decision.next_warm) {
      wait = std::min<Duration>(wait.value_or(Duration::max()),
                                *decision.next_warm - directory_->clock.wall());
    }
    return wait ? Next::after(std::max(*wait, Duration::zero())) : Next::done();
  }

 private:
  Session& session_of(const Key& key, bool ours) {
    const std::scoped_lock lock(mutex_);
    Session& session = sessions_[key];
    // One that comes from another part may have writes of that part's that no cache shows yet.
    if (std::exchange(session.ours, ours) != ours || !session.registry) {
      session.registry = make_slice_registry(client_, *directory_->feeds, directory_->our_slices,
                                             directory_->services);
    }
    return session;
  }

  [[nodiscard]] std::vector<Shared<PodFacts>> pods_in_reach(const Publisher& publisher) const {
    const auto& pods = directory_->feeds->pods;
    for (const Selector::Requirement& requirement : publisher.selector.requirements()) {
      if (requirement.key == set_label) {
        return pods.family(family_of(publisher.key.ns, requirement.values.front()));
      }
    }
    return pods.list(publisher.key.ns);
  }

  std::vector<Candidate> candidates(const Publishers& all, std::size_t index, bool adds,
                                    const Contents& contents, Registry& registry) const {
    const Publisher& publisher = *all.all[index];
    std::vector<Candidate> found;
    std::unordered_set<std::string_view> seen;
    for (Shared<PodFacts>& pod : pods_in_reach(publisher)) {
      const Shared<Selected> selected = directory_->selection.of(*pod, all);
      const Match match = selected ? selected->match(index) : Match::no;
      if (match == Match::no) continue;
      const bool listable = !pod->routable() || registry.accepts(*pod);
      seen.insert(pod->uid);
      found.push_back({std::move(pod),
                       adds && match == Match::yes ? Candidate::Claim::add : Candidate::Claim::keep,
                       selected->warmup, listable});
    }
    for (const auto& [uid, entry] : contents.entries) {
      if (seen.contains(uid)) continue;
      Shared<PodFacts> pod = directory_->feeds->pods.get({publisher.key.ns, entry.pod});
      if (pod && pod->uid == uid) found.push_back({std::move(pod)});
    }
    return found;
  }

  // Gives how long the status must still wait, if it must.
  Result<std::optional<Duration>> report(const Publisher& publisher, Session& session,
                                         Outcome outcome, const std::stop_token& stop) {
    if (publisher.version < session.written) return std::nullopt;
    const bool troubled = outcome.problem || !outcome.failure.empty();
    const Json& before = publisher.status();
    const Json status = publisher_status(publisher, std::move(outcome), directory_->clock.wall());
    if (status == before) return std::nullopt;
    const bool turned = status["reason"] != before["reason"];
    const Instant now = directory_->clock.now();
    if (!turned && before["observedGeneration"] == publisher.generation &&
        now < session.next_status) {
      return session.next_status - now;
    }

    const Result<Object> answer =
        client_.send(writes::replace_status(service_publishers(), publisher, status), stop);
    if (failed_with(answer, Code::conflict) || failed_with(answer, Code::not_found)) {
      return std::nullopt;
    }
    if (!answer) return fail(answer.error());
    session.written = version_number(answer->resource_version());
    session.next_status = now + status_interval;
    if (turned) {
      const auto record = troubled ? &EventRecorder::warning : &EventRecorder::normal;
      (events_.*record)(*answer, status["reason"].string_or(), status["message"].string_or());
    }
    return std::nullopt;
  }

  // Not left to the garbage collector: orphaned slices would list their pods for ever.
  Result<Next> withdraw(const Key& key, bool ours, const std::stop_token& stop) {
    // Its slices may have reached us ahead of it.
    const Result<Object> live = client_.get(service_publishers(), key, {}, stop);
    if (!live && live.error().code != Code::not_found) return fail(live.error());
    if (live && !live->metadata().deletion_timestamp()) return Next::done();

    if (ours) {
      Publisher gone;
      gone.key = key;
      Registry& registry = *session_of(key, ours).registry;
      KEELSON_TRY(registry.read(gone, stop));
      KEELSON_TRY(registry.write(gone, {}, stop));
    }
    directory_->post(key, nullptr);
    tell_of_all(key.ns);
    const std::scoped_lock lock(mutex_);
    sessions_.erase(key);
    return Next::done();
  }

  void tell_of_all(const std::string& ns) const {
    for (const Key& pod : directory_->feeds->pods.cache().keys({ns, {}})) directory_->tell_of(pod);
  }

  const Client& client_;
  EventRecorder& events_;
  std::shared_ptr<Directory> directory_;
  std::mutex mutex_;
  std::map<Key, Session> sessions_;
};

// Covers all that `decide` and `has_withdrawn` read.
bool changes_standing(const core::v1::Pod& before, const core::v1::Pod& after) {
  if (!before || !after) return true;
  const auto essence = [](const core::v1::Pod& pod) {
    const PodFacts facts = PodFacts::of(pod);
    return std::tuple(facts.routable(), facts.gate, facts.since, facts.run, facts.ip,
                      facts.owner_uid);
  };
  return essence(before) != essence(after) ||
         !std::ranges::equal(before.metadata().labels(), after.metadata().labels());
}

std::vector<Key> publishers_of_pod(const Directory& directory, const Object& pod) {
  const Publishers publishers(directory.publishers.list(pod.ns()));
  std::vector<Key> keys;
  if (publishers.all.empty()) return keys;
  for (const auto& [index, match] : directory.selection.work_out(pod, publishers).by) {
    keys.push_back(publishers.all[index]->key);
  }
  return keys;
}

// Forgets what is known of the pods below a worker, a set or a group, and gives who must look
// again.
std::vector<Key> reselect_below(Directory& directory, const Object& owner) {
  std::vector<Key> publishers = directory.publisher_cache.keys({owner.ns(), {}});
  if (publishers.empty()) return publishers;
  const auto& feed = directory.feeds->pods;
  std::vector<Shared<PodFacts>> pods;
  if (owner.kind() == shard_groups().kind) {
    pods = feed.list(owner.ns());
  } else if (owner.kind() == rolling_sets().kind) {
    pods = feed.family(family_of(owner.ns(), owner.name()));
  } else {
    pods = feed.family(set_family(owner));
    std::erase_if(pods, [&](const auto& pod) { return pod->owner_uid != owner.uid(); });
  }
  for (const Shared<PodFacts>& pod : pods) {
    directory.selection.forget(pod->uid);
    directory.tell_of(pod->key);
  }
  return pods.empty() ? std::vector<Key>() : publishers;
}

}  // namespace

void add_publishing(Manager& manager, const std::shared_ptr<Directory>& directory) {
  const auto publishing = std::make_shared<Publishing>(manager, directory);
  const Feeds& feeds = *directory->feeds;
  ControllerBuilder builder = manager.controller("servicepublisher");
  const auto reconciler = [publishing, self = builder.handle()](bool ours) {
    return [=](const Key& key, const std::stop_token& stop) {
      Result<Next> next = publishing->reconcile(key, ours, stop);
      // Rollouts wait for this, so the back-off must stay short.
      if (!next) self.enqueue_after(key, longest_retry);
      return next;
    };
  };
  for (Cache<Object>* owners :
       {&feeds.groups.cache(), &feeds.sets.cache(), &feeds.workers.cache()}) {
    builder.watches(
        *owners, [directory](const Object& owner) { return reselect_below(*directory, owner); },
        [directory](const Object& before, const Object& after) {
          return directory->publisher_cache.size() > 0 && changes_selection(before, after);
        });
  }
  builder.reconciles(directory->publisher_cache)
      .watches(
          feeds.pods.cache(),
          [directory](const Object& pod) { return publishers_of_pod(*directory, pod); },
          [directory](const core::v1::Pod& before, const core::v1::Pod& after) {
            if (!after) directory->selection.forget(before.uid());
            return directory->publisher_cache.size() > 0 && changes_standing(before, after);
          })
      .watches(directory->ours.slices,
               [](const Object& slice) -> std::vector<Key> {
                 const auto name = slice.annotation(publisher_key);
                 if (!name) return {};
                 return {{std::string(slice.ns()), std::string(*name)}};
               })
      .watches(directory->services,
               [directory](const Object& service) {
                 std::vector<Key> keys;
                 for (const auto& publisher : directory->publishers.list(service.ns())) {
                   if (publisher->service == service.name()) keys.push_back(publisher->key);
                 }
                 return keys;
               })
      .workers(4)
      .elsewhere(reconciler(false))
      .run(reconciler(true));
}

}  // namespace keelson::rollout::publish
