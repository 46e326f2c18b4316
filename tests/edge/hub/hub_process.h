#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <keelson/core/process.h>

#include "support/reserved_port.h"

namespace keelson::test {

inline constexpr const char* hub_user = "system:serviceaccount:keelson-edge:keelson-edge-hub";

/// Applies deploy/edge-hub-role.yaml to the test's cluster, once, and gives the kubeconfig of
/// `hub_user`. So each test that uses it shows that those rights are enough.
const std::string& hub_kubeconfig();

/// The value of one series in Prometheus text, such as `x_total{action="sent"}`. It must be there.
double metric_in(const std::string& text, const std::string& series);

/// `keelson edge hub` on a free port of loopback, as `hub_user`. Whatever goes wrong throws.
class HubProcess {
 public:
  /// Returns once it delivers.
  explicit HubProcess(std::vector<std::string> flags = {});

  /// `127.0.0.1:PORT`, the same after a restart.
  [[nodiscard]] std::string address() const { return port_->address(); }
  [[nodiscard]] Process& process() { return process_.value(); }
  /// Of its latest run.
  [[nodiscard]] std::string log() const;
  [[nodiscard]] double metric(const std::string& series) const;

  /// As a crash would.
  void kill() { process_.reset(); }
  void restart();

 private:
  std::vector<std::string> flags_;
  std::unique_ptr<ReservedPort> port_ = std::make_unique<ReservedPort>();
  std::string metrics_url_;
  std::string log_path_;
  std::optional<Process> process_;
};

}  // namespace keelson::test
