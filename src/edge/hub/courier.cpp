#include "hub/courier.h"

#include <algorithm>

#include <keelson/core/log.h>

namespace keelson::edge::hub {
namespace {

constexpr Duration stall_check_interval = std::chrono::seconds(10);
constexpr std::size_t slowest_bytes_a_second = 4096;

}  // namespace

Courier::Courier(Fetch fetch, Instruments instruments, Clock& clock, DeliveryLimits limits)
    : fetch_(std::move(fetch)),
      instruments_(std::move(instruments)),
      clock_(clock),
      limits_(limits),
      catalog_([this](const std::string& node) { enqueue(node); }),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

bool Courier::put(Kind kind, const Object& object) {
  Catalog::Entry entry = Catalog::describe(kind, object, clock_.now());
  const std::lock_guard lock(mutex_);
  return catalog_.put(kind, object, std::move(entry));
}

void Courier::remove(Kind kind, const Object& object) {
  const std::lock_guard lock(mutex_);
  catalog_.remove({kind, object.key()});
}

void Courier::read(const std::function<void(const Catalog&)>& use) const {
  const std::lock_guard lock(mutex_);
  use(catalog_);
}

std::vector<std::string> Courier::open() {
  const std::lock_guard lock(mutex_);
  open_ = true;
  std::vector<std::string> waiting;
  for (auto& [node, line] : lines_) {
    catalog_.prune(*line.follower);
    if (judge(node, line)) waiting.push_back(node);
  }
  return waiting;
}

bool Courier::attach(const Audience& audience, const std::vector<Holding>& held,
                     std::shared_ptr<Channel> channel) {
  const std::lock_guard lock(mutex_);
  forget(audience.node);
  Line& line = lines_[audience.node];
  line.channel = std::move(channel);
  line.came = clock_.now();
  line.follower = &catalog_.follow(audience, held);
  line.is_new = held.empty();
  line.had_pods =
      std::ranges::any_of(held, [](const Holding& each) { return each.id.resource == "pods"; });
  return open_ && judge(audience.node, line);
}

void Courier::detach(const std::string& node) {
  const std::lock_guard lock(mutex_);
  forget(node);
}

void Courier::acknowledge(const std::string& node, std::uint64_t sequence) {
  const std::lock_guard lock(mutex_);
  const auto at = lines_.find(node);
  if (at == lines_.end()) return;
  Line& line = at->second;
  if (sequence > line.sequence) {
    line.channel->close({Code::invalid, "the agent acknowledged a delivery that was never sent"});
    return;
  }
  std::size_t bytes = 0;
  const auto done = std::erase_if(line.unacknowledged, [&](const Sent& sent) {
    if (sent.sequence <= sequence) bytes += sent.bytes;
    return sent.sequence <= sequence;
  });
  if (done == 0) return;
  line.slow = clock_.now() - line.progress > limits_.prompt;
  line.progress = clock_.now();
  give_back(line, bytes);
  count(line);
  if (!line.told_in_step || !line.follower->owed.empty()) enqueue(node);
}

void Courier::close_all(const Error& why) {
  const std::lock_guard lock(mutex_);
  for (const auto& [node, line] : lines_) line.channel->close(why);
}

std::vector<Id> Courier::dispute(const std::string& node, const std::map<Key, std::string>& uids) {
  const std::lock_guard lock(mutex_);
  const auto at = lines_.find(node);
  if (at == lines_.end() || !at->second.waiting) return {};
  std::set<Id>& disputed = at->second.disputed;
  for (const auto& [key, uid] : uids) {
    const Catalog::Entry* pod = catalog_.find({Kind::pod, key});
    if (pod == nullptr || pod->uid != uid) disputed.insert({Kind::pod, key});
  }
  for (const Key& key : catalog_.pods_on(node)) {
    if (!uids.contains(key)) disputed.insert({Kind::pod, key});
  }
  return {disputed.begin(), disputed.end()};
}

void Courier::settle(const std::string& node, const Id& id, Digest truth) {
  const std::lock_guard lock(mutex_);
  const auto at = lines_.find(node);
  if (at == lines_.end()) return;
  const Audience& audience = at->second.follower->audience;
  const bool moot = id.kind != Kind::pod && !catalog_.entitled(audience, id);
  if (moot || catalog_.wanted(audience, id) == truth) at->second.disputed.erase(id);
}

bool Courier::resume(const std::string& node) {
  const std::lock_guard lock(mutex_);
  const auto at = lines_.find(node);
  if (at == lines_.end()) return true;
  if (!at->second.disputed.empty()) return false;
  at->second.waiting = false;
  enqueue(node);
  return true;
}

void Courier::vouch(Instant as_of) {
  const std::lock_guard lock(mutex_);
  proven_ = as_of;
  for (const std::string& node : std::exchange(doubted_, {})) enqueue(node);
}

bool Courier::await_doubt(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  return doubt_.wait(lock, stop, [&] { return !doubted_.empty(); }) && !stop.stop_requested();
}

bool Courier::is_current(const std::string& node) const {
  const std::lock_guard lock(mutex_);
  const auto at = lines_.find(node);
  return at != lines_.end() && !at->second.waiting && at->second.came <= proven_;
}

void Courier::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  Instant next_check = clock_.after(stall_check_interval);
  while (!stop.stop_requested()) {
    const Instant now = clock_.now();
    if (now >= next_check) {
      drop_stalled(now);
      next_check = now + stall_check_interval;
    }
    while (!retries_.empty() && retries_.begin()->first <= now) {
      enqueue(retries_.extract(retries_.begin()).value().second);
    }
    if (turns_.empty()) {
      const Instant until =
          retries_.empty() ? next_check : std::min(next_check, retries_.begin()->first);
      clock_.wait_until(work_, lock, until, stop, [&] { return !turns_.empty(); });
      continue;
    }
    const std::string node = std::move(turns_.front());
    turns_.pop_front();
    serve(node, lock);
  }
}

void Courier::serve(const std::string& node, std::unique_lock<std::mutex>& lock) {
  const auto at = lines_.find(node);
  if (at == lines_.end()) return;
  Line& line = at->second;
  line.queued = false;
  const bool crowded = bytes_ >= limits_.all_windows;
  const std::size_t window = crowded ? 1 : limits_.window_deliveries;
  // An acknowledgement gives it another turn.
  if (line.waiting || line.bytes >= limits_.window || line.unacknowledged.size() >= window) return;

  if (line.came > proven_) {
    doubt(node);
    if (!line.follower->owed.empty()) return;
  }

  Parcel parcel = pack(catalog_, *line.follower, fetch_, room_for(line), clock_.now(), proven_);
  if (parcel.needs_proof) doubt(node);
  if (parcel.retry != Instant::max()) retries_.emplace(parcel.retry, node);
  if (parcel.passed_over) crowded_out_.insert(node);
  if (parcel.full) enqueue(node);
  Delivery& delivery = parcel.delivery;
  if (parcel.bytes == 0 && (line.told_in_step || !delivery.in_step)) {
    count(line);
    return;
  }

  delivery.sequence = ++line.sequence;
  line.told_in_step = delivery.in_step;
  if (line.unacknowledged.empty()) line.progress = clock_.now();
  line.unacknowledged.push_back({delivery.sequence, parcel.bytes});
  line.bytes += parcel.bytes;
  bytes_ += parcel.bytes;
  count(line);
  instruments_.unacknowledged_bytes.set(static_cast<double>(bytes_));
  instruments_.deliveries.add();
  instruments_.objects_sent.add(static_cast<double>(delivery.puts.size()));
  instruments_.objects_withdrawn.add(static_cast<double>(delivery.removals.size()));

  const std::shared_ptr<Channel> channel = line.channel;
  lock.unlock();  // Compressing takes longest. If it fails, the link ends and detaches the node.
  channel->send(Message(std::move(delivery)));
  lock.lock();
}

// The link cuts off a peer that doesn't read. This is for one that reads and never commits.
void Courier::drop_stalled(Instant now) {
  for (const auto& [node, line] : lines_) {
    if (line.unacknowledged.empty()) continue;
    const Duration allowed =
        limits_.patience +
        std::chrono::seconds(line.unacknowledged.front().bytes / slowest_bytes_a_second);
    if (now - line.progress < allowed) continue;
    log::warn("a node doesn't acknowledge its deliveries", {{"node", node}});
    line.channel->close({Code::timeout, "no delivery was acknowledged for " +
                                            format_duration(allowed) + "; check the node's disk"});
  }
}

bool Courier::judge(const std::string& node, Line& line) {
  const Follower& follower = *line.follower;
  line.waiting = !line.had_pods || !follower.owed.empty();
  // A new node has no past that could be taken back, so the list of pods is enough.
  for (const auto& [id, held] : follower.owed) {
    const bool named = reference_to(id) && catalog_.entitled(follower.audience, id);
    if (!line.is_new && (named || id.kind == Kind::pod)) line.disputed.insert(id);
  }
  if (line.came > proven_) doubt(node);
  enqueue(node);
  return line.waiting;
}

Room Courier::room_for(const Line& line) const {
  if (bytes_ < limits_.all_windows) return {limits_.parcel, limits_.transaction, false};
  if (bytes_ < limits_.all_windows + limits_.reserve && !line.slow) {
    return {limits_.parcel, limits_.medium, true};
  }
  return {limits_.small, limits_.small, true};
}

void Courier::enqueue(const std::string& node) {
  const auto at = lines_.find(node);
  if (at == lines_.end() || at->second.waiting) return;
  count(at->second);
  if (std::exchange(at->second.queued, true)) return;
  turns_.push_back(node);
  if (turns_.size() == 1) work_.notify_all();
}

void Courier::doubt(const std::string& node) {
  if (doubted_.insert(node).second && doubted_.size() == 1) doubt_.notify_all();
}

void Courier::forget(const std::string& node) {
  doubted_.erase(node);
  const auto at = lines_.find(node);
  if (at == lines_.end()) return;
  Line line = std::move(at->second);
  lines_.erase(at);
  catalog_.unfollow(node);
  if (line.counted) instruments_.in_step.add(-1);
  give_back(line, line.bytes);
}

void Courier::give_back(Line& line, std::size_t bytes) {
  const bool was_spent = bytes_ >= limits_.all_windows + limits_.reserve;
  line.bytes -= bytes;
  bytes_ -= bytes;
  instruments_.unacknowledged_bytes.set(static_cast<double>(bytes_));
  const bool reserve_is_back = was_spent && bytes_ < limits_.all_windows + limits_.reserve;
  if (bytes_ >= limits_.all_windows && !reserve_is_back) return;
  for (const std::string& node : std::exchange(crowded_out_, {})) enqueue(node);
}

void Courier::count(Line& line) const {
  const bool in_step =
      line.told_in_step && line.unacknowledged.empty() && line.follower->owed.empty();
  if (std::exchange(line.counted, in_step) != in_step) instruments_.in_step.add(in_step ? 1 : -1);
}

}  // namespace keelson::edge::hub
