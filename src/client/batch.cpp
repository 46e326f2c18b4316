#include "batch.h"

#include <algorithm>
#include <map>
#include <set>

#include "attempts.h"

namespace keelson {
namespace detail {
namespace {

constexpr int max_refusals_in_a_row = 8;

// Whether the same is likely to happen to the next write of its sort.
bool is_refusal(Code code) {
  return code == Code::invalid || code == Code::unauthorized || code == Code::forbidden ||
         code == Code::unavailable || code == Code::timeout;
}

// The verb, resource and namespace.
std::string sort_of(const Operation& operation) {
  const std::string_view path =
      std::string_view(operation.target).substr(0, operation.target.find('?'));
  const std::size_t plural = path.rfind("/" + operation.resource);
  return operation.verb + " " + std::string(path.substr(0, plural)) + " " + operation.resource +
         " " + operation.subresource;
}

class Batch {
 public:
  Batch(const Client& client, const BatchItems& items, const BatchOptions& options,
        std::chrono::milliseconds timeout, std::stop_token stop)
      : client_(client),
        items_(items),
        count_(items.count),
        slow_start_(options.slow_start),
        timeout_(timeout),
        stop_(Attempts::stop_for(client, std::move(stop))),
        deadline_(options.timeout.count() > 0 ? deadline_after(options.timeout) : net::no_deadline),
        window_(options.concurrency, options.slow_start),
        requests_(Attempts::http(client)) {}

  void run() {
    while (items_.more || next_ < count_ || !active_.empty()) {
      const std::stop_token wakes = items_.more ? items_.more(count_) : stop_;
      if (interruption()) break;
      Instant wake = start_what_is_due();
      if (active_.empty() && !items_.more) continue;
      // With nothing in flight, only a deadline makes it wait.
      if (active_.empty()) wake = deadline_after(std::chrono::hours(1));
      if (auto completion = requests_.next(wakes, std::min(wake, deadline_))) {
        conclude(completion->tag, std::move(completion->response));
      }
    }
    if (const auto error = interruption()) give_up(*error);
  }

 private:
  struct Item {
    Attempts attempts;
    std::string sort;
    std::size_t round = 0;
  };
  struct Refusals {
    int in_a_row = 0;
    Error last;
  };

  [[nodiscard]] std::optional<Error> interruption() const {
    if (stop_.stop_requested()) return Error{Code::cancelled, "cancelled"};
    if (Instant::clock::now() >= deadline_)
      return Error{Code::timeout, "the batch ran out of time"};
    return std::nullopt;
  }

  // Gives the time when a retry will be due.
  Instant start_what_is_due() {
    while (!retries_.empty() && retries_.begin()->first <= Instant::clock::now() &&
           requests_.pending() < window_.size()) {
      attempt(retries_.extract(retries_.begin()).value().second);
    }
    // Those that wait for a retry keep their places, so a throttled batch really pauses.
    while (next_ < count_ && active_.size() < window_.size()) admit(next_++);
    const bool can_retry = !retries_.empty() && requests_.pending() < window_.size();
    return can_retry ? retries_.begin()->first : net::no_deadline;
  }

  void admit(std::size_t index) {
    Result<Operation> operation = items_.make(index);
    if (!operation) return skip(index, operation.error());
    std::string sort = slow_start_ ? sort_of(*operation) : "";
    if (const Refusals& refusals = refusals_[sort]; refusals.in_a_row >= max_refusals_in_a_row) {
      return skip(index, {.code = refusals.last.code,
                          .message = "not sent, since others failed: " + refusals.last.message,
                          .operation = operation->text});
    }
    const net::Deadline deadline = std::min(deadline_, deadline_after(timeout_));
    active_.emplace(index,
                    Item{{client_, *std::move(operation), stop_, deadline}, std::move(sort)});
    attempt(index);
  }

  void skip(std::size_t index, Error error) {
    error.reason = reason_not_sent;
    items_.done(index, fail(std::move(error)));
  }

  void attempt(std::size_t index) {
    Item& item = active_.at(index);
    Result<net::Request> request = item.attempts.prepare();
    if (!request) return finish(index, fail(std::move(request.error())));
    item.round = window_.round();
    requests_.start(index, *std::move(request));
  }

  void conclude(std::size_t index, Result<net::Response> outcome) {
    Item& item = active_.at(index);
    if (const std::optional<Instant> again = item.attempts.conclude(outcome)) {
      if (outcome.error().status >= 429) window_.throttled(item.round);
      retries_.emplace(*again, index);
      return;
    }
    Refusals& refusals = refusals_[item.sort];
    if (outcome || !is_refusal(outcome.error().code)) {
      refusals.in_a_row = 0;
      window_.succeeded();
    } else if (slow_start_) {
      refusals = {refusals.in_a_row + 1, outcome.error()};
    }
    finish(index, std::move(outcome));
  }

  void finish(std::size_t index, Result<net::Response> outcome) {
    active_.erase(index);
    items_.done(index, std::move(outcome));
  }

  void give_up(const Error& error) {
    while (auto completion = requests_.next({}, Instant())) {
      conclude(completion->tag, std::move(completion->response));
    }
    std::set<std::size_t> waiting;
    for (const auto& [when, index] : retries_) waiting.insert(index);
    for (auto& [index, item] : active_) {
      // One that is in flight may yet arrive, so observers must hear of it.
      Result<net::Response> abandoned = fail(error);
      if (!waiting.contains(index)) item.attempts.conclude(abandoned);
      items_.done(index, item.attempts.failure(error));
    }
    for (; next_ < count_; ++next_) {
      const Result<Operation> operation = items_.make(next_);
      skip(next_, operation ? error.during(operation->text) : operation.error());
    }
  }

  const Client& client_;
  const BatchItems& items_;
  std::size_t count_;
  const bool slow_start_;
  const std::chrono::milliseconds timeout_;
  const std::stop_token stop_;
  const net::Deadline deadline_;
  Window window_;
  net::RequestGroup requests_;
  std::size_t next_ = 0;
  std::map<std::size_t, Item> active_;  // In flight, or waiting in `retries_`.
  std::set<std::pair<Instant, std::size_t>> retries_;
  std::map<std::string, Refusals> refusals_;
};

}  // namespace

Window::Window(std::size_t limit, bool slow_start)
    : limit_(static_cast<double>(std::clamp<std::size_t>(limit, 1, 1'000'000))),
      size_(slow_start ? 1 : limit_) {}

void Window::succeeded() { size_ = std::min(limit_, size_ + (round_ == 0 ? 1 : 1 / size_)); }

void Window::throttled(std::size_t started_in_round) {
  if (started_in_round != round_) return;
  ++round_;
  size_ = std::max(1.0, size_ / 2);
}

Result<Object> answer_to(const Write& write, Result<net::Response> response) {
  if (!response) return fail(std::move(response.error()));
  Result<Object> object = decode_object(response->body);
  if (!object) return fail(object.error().during(write.text()));
  return object;
}

void run_batch(const Client& client, const BatchItems& items, const BatchOptions& options,
               std::chrono::milliseconds timeout, std::stop_token stop) {
  Batch(client, items, options, timeout, std::move(stop)).run();
}

}  // namespace detail

std::vector<Result<Object>> Client::send_all(std::span<const Write> writes,
                                             const BatchOptions& options,
                                             std::stop_token stop) const {
  std::vector<Result<Object>> results(writes.size());
  const auto make = [&](std::size_t index) {
    return detail::write_operation(writes[index], protobuf_, field_manager_);
  };
  const auto done = [&](std::size_t index, Result<net::Response> response) {
    results[index] = detail::answer_to(writes[index], std::move(response));
  };
  detail::run_batch(*this, {writes.size(), make, done}, options, timeout_, std::move(stop));
  return results;
}

}  // namespace keelson
