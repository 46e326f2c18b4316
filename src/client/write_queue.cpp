#include <atomic>
#include <map>
#include <mutex>
#include <utility>

#include <keelson/client/write_queue.h>

#include "attempts.h"
#include "batch.h"

namespace keelson {

class WriteQueue::State {
 public:
  State(Client client, std::size_t concurrency)
      : client_(std::move(client)), concurrency_(concurrency) {}

  void add(Write write, std::function<void(Answer)> done) {
    std::unique_lock lock(mutex_);
    if (ended_) {
      lock.unlock();
      return refuse(done);
    }
    ++pending_;
    added_.push_back({std::move(write), std::move(done)});
    lock.unlock();
    wake();
  }

  void run(const std::stop_token& stop) {
    const std::stop_callback on_stop(stop, [this] { wake(); });
    const auto make = [this](std::size_t index) {
      Entry& entry = taken_.at(index);
      entry.started = Instant::clock::now();
      return detail::Attempts::operation_of(client_, entry.write);
    };
    const auto done = [this](std::size_t index, Result<net::Response> response) {
      const Entry entry = std::move(taken_.extract(index).mapped());
      --pending_;
      entry.done({detail::answer_to(entry.write, std::move(response)), entry.started});
    };
    const auto more = [this](std::size_t& count) {
      const std::scoped_lock lock(mutex_);
      for (Entry& entry : std::exchange(added_, {})) taken_.emplace(count++, std::move(entry));
      if (arrival_.stop_requested()) arrival_ = {};
      return arrival_.get_token();
    };
    detail::run_batch(client_, {0, make, done, more},
                      {.concurrency = concurrency_, .slow_start = false},
                      detail::Attempts::timeout_of(client_), stop);

    std::unique_lock lock(mutex_);
    ended_ = true;
    const std::vector<Entry> left = std::exchange(added_, {});
    lock.unlock();
    pending_ = 0;
    for (const Entry& entry : left) refuse(entry.done);
  }

  [[nodiscard]] std::size_t pending() const { return pending_; }

 private:
  struct Entry {
    Write write;
    std::function<void(Answer)> done;
    Instant started;
  };

  static void refuse(const std::function<void(Answer)>& done) {
    done({fail(Error{.code = Code::cancelled,
                     .message = "cancelled",
                     .reason = std::string(reason_not_sent)}),
          Instant::clock::now()});
  }

  void wake() {
    std::unique_lock lock(mutex_);
    const std::stop_source arrival = arrival_;
    lock.unlock();
    arrival.request_stop();
  }

  Client client_;
  std::size_t concurrency_;
  std::map<std::size_t, Entry> taken_;  // Only `run` touches it.

  std::atomic<std::size_t> pending_ = 0;
  std::mutex mutex_;
  std::vector<Entry> added_;
  std::stop_source arrival_;
  bool ended_ = false;
};

WriteQueue::WriteQueue(Client client, std::size_t concurrency)
    : state_(std::make_unique<State>(std::move(client), concurrency)) {}

WriteQueue::~WriteQueue() = default;

void WriteQueue::add(Write write, std::function<void(Answer)> done) {
  state_->add(std::move(write), std::move(done));
}

std::size_t WriteQueue::pending() const { return state_->pending(); }

Result<> WriteQueue::run(const std::stop_token& stop) {
  state_->run(stop);
  return {};
}

}  // namespace keelson
