#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <random>
#include <stop_token>
#include <string>
#include <vector>

#include <keelson/core/time.h>

namespace keelson::badday {

class Day;

using Lines = std::vector<std::string>;
using Random = std::mt19937_64;

/// One occurrence of a fault.
struct Blow {
  Duration length{};       ///< How long to keep it up.
  std::uint64_t pick = 0;  ///< From the seed, for choosing a victim or a manner.
};

struct Fault {
  std::string name;  ///< Such as `edge link cut`.
  Lines holds;       ///< Two faults that hold the same thing never overlap.
  Lines avoids;      ///< The same, but only the first time: later on it meets worse luck.
  /// The first blow takes the shortest time, and so does every blow of a short day.
  std::chrono::seconds shortest{};
  std::chrono::seconds longest{};
  /// On a thread of its own: breaks something, waits, and mends it. It returns what shows that the
  /// fault was felt, for the log, and throws if it wasn't. Other faults may be under way.
  std::function<std::string(const Blow&)> strike;
};

struct Verdict {
  Lines breaches;       ///< Guarantees that were broken. No wait mends these.
  Lines pending;        ///< How the present state differs from the final one.
  std::string summary;  ///< What was done and checked, with counts.
};

/// One job's workload and its observer. The observer shares no code with the job.
///
/// `keelson run` is up, with the rollout and etcd controllers for every namespace. Each job has a
/// thread, in the real node's network, which calls these in order.
class Job {
 public:
  Job() = default;
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  virtual ~Job() = default;

  [[nodiscard]] virtual std::string name() const = 0;

  /// Before any fault: launches its processes, and returns once its workload is in place.
  virtual void start() = 0;

  /// Those that only this job can have. Each occurs in every run.
  [[nodiscard]] virtual std::vector<Fault> faults() { return {}; }

  /// One step of the workload, with its own pause. It is called again and again while faults
  /// strike, until `stop` fires. Requests do fail: what it throws is counted, and no breach.
  virtual void drive(Random& random, const std::stop_token& stop) = 0;

  /// After the last fault and step. It is called until nothing is pending and nothing is thrown,
  /// or patience ends. It may finish what a step left undone.
  [[nodiscard]] virtual Verdict verify() = 0;

  /// Last of all, breaks a guarantee behind the job's back. It returns pieces of text, each of
  /// which `verify` must then come to report as a breach or as pending, or else the run fails.
  [[nodiscard]] virtual Lines plant() = 0;
};

[[nodiscard]] std::unique_ptr<Job> rollout_job(Day& day);
[[nodiscard]] std::unique_ptr<Job> sync_job(Day& day);
[[nodiscard]] std::unique_ptr<Job> etcd_job(Day& day);
[[nodiscard]] std::unique_ptr<Job> edge_job(Day& day);
[[nodiscard]] std::unique_ptr<Job> scheduler_job(Day& day);

}  // namespace keelson::badday
