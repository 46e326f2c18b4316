#include <map>
#include <unordered_map>

#include <keelson/api/meta/v1.h>
#include <keelson/core/log.h>
#include <keelson/runtime/expectations.h>

namespace keelson {
namespace {

struct AwaitedWrite {
  enum class Verb { create, remove, change };

  Verb verb = Verb::create;
  std::string uid;
  std::string resource_version;
  Instant deadline;

  [[nodiscard]] bool shown_in(const Informer& cache, const Key& key) const {
    if (verb == Verb::create) return cache.contains(key);
    const Object now = cache.get_object(key);
    if (!now || now.uid() != uid) return true;
    if (verb == Verb::remove) return now.metadata().deletion_timestamp().has_value();
    return now.resource_version() != resource_version;
  }
};

bool may_have_happened(const Error& error) {
  if (error.reason == reason_not_sent) return false;
  return error.code == Code::unavailable || error.code == Code::timeout ||
         error.code == Code::cancelled || error.code == Code::malformed ||
         error.code == Code::unknown;
}

}  // namespace

struct Expectations::State {
  void expect(const Key& owner, const Key& object, AwaitedWrite write) {
    const std::lock_guard lock(mutex);
    // Owners that nobody asks about again would otherwise stay for ever.
    if (clock.now() >= next_sweep) {
      std::erase_if(writes,
                    [&](const auto& entry) { return entry.second.deadline <= clock.now(); });
      std::erase_if(creators, [&](const auto& entry) {
        return !writes.contains({entry.second, entry.first});
      });
      next_sweep = clock.after(timeout);
    }
    write.deadline = clock.after(timeout);
    if (write.verb == AwaitedWrite::Verb::create) creators[object] = owner;
    writes[{owner, object}] = std::move(write);
  }

  // An object may come and go between two looks at the cache.
  void appeared(const Key& object) {
    const std::lock_guard lock(mutex);
    const auto creator = creators.extract(object);
    if (!creator) return;
    const auto write = writes.find({creator.mapped(), object});
    if (write != writes.end() && write->second.verb == AwaitedWrite::Verb::create) {
      writes.erase(write);
    }
  }

  Informer& cache;
  Duration timeout;
  Clock& clock;
  std::mutex mutex;
  std::map<std::pair<Key, Key>, AwaitedWrite> writes;  // By owner, then object.
  std::unordered_map<Key, Key> creators;               // The owner of each awaited new object.
  Instant next_sweep;
  Subscription subscription;
};

Expectations::Expectations(Informer& cache, Duration timeout, Clock& clock)
    : state_(new State{cache, timeout, clock}) {
  state_->subscription = cache.subscribe_objects(
      {.added = [state = state_.get()](const Object& object) { state->appeared(object.key()); }});
}

Expectations::~Expectations() = default;

void Expectations::expect_create(const Key& owner, const Key& object) {
  // Late news of an earlier object of that name must not pass for this one.
  state_->subscription.wait_caught_up();
  state_->expect(owner, object, {AwaitedWrite::Verb::create});
}

void Expectations::expect_delete(const Key& owner, const Object& object) {
  state_->expect(owner, object.key(), {AwaitedWrite::Verb::remove, std::string(object.uid())});
}

void Expectations::expect_change(const Key& owner, const Object& read) {
  state_->expect(
      owner, read.key(),
      {AwaitedWrite::Verb::change, std::string(read.uid()), std::string(read.resource_version())});
}

void Expectations::write_failed(const Key& owner, const Key& object, const Error& error) {
  if (may_have_happened(error)) return;
  const std::lock_guard lock(state_->mutex);
  state_->writes.erase({owner, object});
}

void Expectations::forget(const Key& owner) {
  const std::lock_guard lock(state_->mutex);
  auto& writes = state_->writes;
  auto entry = writes.lower_bound({owner, {}});
  while (entry != writes.end() && entry->first.first == owner) entry = writes.erase(entry);
}

bool Expectations::satisfied(const Key& owner) {
  const std::lock_guard lock(state_->mutex);
  auto& writes = state_->writes;
  for (auto entry = writes.lower_bound({owner, {}});
       entry != writes.end() && entry->first.first == owner; entry = writes.erase(entry)) {
    const Key& object = entry->first.second;
    if (entry->second.shown_in(state_->cache, object)) continue;
    if (state_->clock.now() < entry->second.deadline) return false;
    log::warn("a write never showed in the cache",
              {{"owner", owner.text()}, {"object", object.text()}});
  }
  return true;
}

}  // namespace keelson
