#pragma once

#include <chrono>
#include <memory>
#include <shared_mutex>
#include <stop_token>
#include <string>
#include <vector>

#include <keelson/scheduler/scheduler.h>

#include "snapshots.h"

namespace keelson::scheduler::detail {

/// What the copies of one `Scheduler` share.
struct Backend {
  std::string name;
  std::unique_ptr<Adapter> adapter;
  Connection connection;
  Logger logger;
  Snapshots snapshots;
  std::stop_source closing;
  /// Each watch's thread holds it shared, so that closing can wait for them all.
  std::shared_mutex watching;
};

inline constexpr Duration read_timeout = std::chrono::minutes(1);
inline constexpr Duration write_timeout = std::chrono::minutes(10);
inline constexpr Duration no_timeout = Duration::max();

/// One call of the caller's, which ends with its timeout, its stop token or the backend's closing.
class Attempt {
 public:
  Attempt(Backend& backend, const Options& options, Duration default_timeout);

  [[nodiscard]] const Call& call() const { return call_; }
  void stop() { source_.request_stop(); }

 private:
  struct Forward {
    std::stop_source* to;
    void operator()() const { to->request_stop(); }
  };

  std::stop_source source_;
  std::stop_callback<Forward> on_stop_;
  std::stop_callback<Forward> on_close_;
  Call call_;
};

/// Such as `get pods shop/web on nomad`, for an error.
[[nodiscard]] std::string operation(const Backend& backend, std::string_view verb, Kind kind,
                                    const Key& key);

/// Runs `work(call)` as one attempt, and names the operation in its error.
template <class Work>
auto perform(Backend& backend, const Options& options, Duration default_timeout,
             const std::string& what, const Work& work) {
  const Attempt attempt(backend, options, default_timeout);
  using Outcome = decltype(work(attempt.call()));
  const Result<> open = attempt.call().pause({});
  Outcome outcome = open ? work(attempt.call()) : Outcome(fail(open.error()));
  if (!outcome) outcome.error().operation = what;
  return outcome;
}

// reading.cpp

/// The key of one object. `ns` is that of an `Objects`.
[[nodiscard]] Result<Key> locate(const Backend& backend, Kind kind, const std::string& ns,
                                 const std::string& name);
[[nodiscard]] Query query_of(const Backend& backend, Kind kind, const std::string& ns,
                             const Options& options);
/// Gives the manifest a resource version, if its adapter didn't.
[[nodiscard]] Json stamped(Json manifest);
[[nodiscard]] Result<Json> get_manifest(Backend& backend, Kind kind, const Key& key,
                                        const Call& call);
[[nodiscard]] Result<Snapshot> take_snapshot(Backend& backend, const Query& query,
                                             const Call& call);
[[nodiscard]] Result<Page<>> list_manifests(Backend& backend, const Query& query,
                                            const Options& options, const Call& call);

// writing.cpp

/// Without what only a backend sets. The resource version and the UID stay.
[[nodiscard]] Json without_status(Json manifest);
/// Puts each manifest in `ns` unless it has its own, checks them all, and then writes them.
[[nodiscard]] Result<std::vector<Written>> submit(Backend& backend, Submission::Verb verb,
                                                  std::vector<Json> manifests,
                                                  const std::string& ns, const Options& options,
                                                  const Scheduler::EachWritten& each = {});
[[nodiscard]] Result<> remove_object(Backend& backend, Kind kind, const Key& key,
                                     const Options& options, const Call& call);

}  // namespace keelson::scheduler::detail
