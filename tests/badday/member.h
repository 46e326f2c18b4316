#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <keelson/core/process.h>
#include <keelson/core/time.h>
#include <keelson/net/http_client.h>

#include "support/fault_proxy.h"

namespace keelson::badday {

struct Launch {
  std::string name;                    ///< Such as `hub-a`.
  std::vector<std::string> arguments;  ///< Of `keelson`.
  /// Empty: that of a new user called `name`, who may do anything but can be throttled.
  std::string kubeconfig;
  std::string user;          ///< Who that kubeconfig is, if one is given.
  bool uses_cluster = true;  ///< If not, it has no kubeconfig and no `link()`.
  bool elder = false;        ///< On a long day it is never killed, so that a leak has time to show.
  /// Until it has logged this, an outage may end it, as a wrong address would.
  std::string logs_once_begun = "url=";
};

/// A `keelson` process, which reaches the API server through a proxy of its own. If it ends
/// unasked, the run fails. Thread-safe, and whatever goes wrong throws.
class Member {
 public:
  /// Starts it. `server` is the API server's URL, and `folder` takes its log and kubeconfig.
  Member(Launch launch, const std::string& server, const std::string& folder);

  [[nodiscard]] const Launch& launch() const { return launch_; }
  [[nodiscard]] const std::string& name() const { return launch_.name; }
  /// 0 while it is killed.
  [[nodiscard]] int pid() const;
  /// Of its latest life.
  [[nodiscard]] std::string log() const;
  /// A place in its log, which goes on through all its lives, and what follows that place.
  [[nodiscard]] std::size_t log_end() const;
  [[nodiscard]] std::string log_from(std::size_t place) const;
  /// What /metrics serves, if it was given `--address=127.0.0.1:0`. Nothing if it doesn't answer.
  [[nodiscard]] std::optional<std::string> metrics() const;
  /// The sum of the series that start with `series`, as in `x_total{code="429"`.
  [[nodiscard]] std::optional<double> metric(std::string_view series) const;
  /// To the API server. The day's own faults use it.
  [[nodiscard]] test::FaultProxy& link() { return link_.value(); }

  /// With SIGKILL.
  void kill();
  /// After `kill`. With `arguments`, it has those from now on, such as to keep its port.
  void start(std::vector<std::string> arguments = {});
  void freeze();
  void thaw();
  /// Neither killed nor frozen.
  [[nodiscard]] bool awake() const;

  struct Ending {
    ExitStatus status;
    Instant born;
    std::string log;
  };
  /// If it has ended unasked: starts it again, as a kubelet would, and says how it ended.
  [[nodiscard]] std::optional<Ending> revive();

 private:
  void spawn();

  const Launch launch_;
  const std::string log_path_;
  std::optional<test::FaultProxy> link_;
  mutable std::mutex mutex_;
  Command command_;
  std::size_t log_start_ = 0;
  Instant born_;
  mutable std::string metrics_url_;
  net::HttpClient http_;
  bool frozen_ = false;
  std::optional<Process> process_;
};

}  // namespace keelson::badday
