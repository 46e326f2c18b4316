#include "edge/hub/hub_process.h"

#include <stdexcept>

#include <keelson/core/file.h>
#include <keelson/core/hash.h>
#include <keelson/net/http_client.h>

#include "support/cluster.h"

namespace keelson::test {
namespace {

// Empty until the whole line is there.
std::string word_after(const std::string& text, const std::string& mark) {
  const std::size_t at = text.find(mark);
  const std::size_t end = at == std::string::npos ? at : text.find('\n', at + mark.size());
  return end == std::string::npos ? "" : text.substr(at + mark.size(), end - at - mark.size());
}

}  // namespace

const std::string& hub_kubeconfig() {
  static const std::string path = [] {
    const Output applied = kubectl({"apply", "-f", "deploy/edge-hub-role.yaml"});
    if (!applied.status.ok()) throw std::runtime_error(applied.err);
    // A hub that is refused gives up, and the server learns of new roles by a watch.
    const auto may = [](const char* verb, const char* resource) {
      return kubectl({"auth", "can-i", verb, resource, "--namespace=keelson-edge",
                      std::string("--as=") + hub_user})
          .status.ok();
    };
    if (!eventually([&] { return may("list", "csinodes") && may("update", "leases"); })) {
      throw std::runtime_error("the hub's roles don't come into force");
    }
    return must(cluster().add_user(hub_user));
  }();
  return path;
}

double metric_in(const std::string& text, const std::string& series) {
  const std::string value = word_after(text, "\n" + series + " ");
  if (value.empty()) throw std::runtime_error("there is no metric " + series);
  return std::stod(value);
}

HubProcess::HubProcess(std::vector<std::string> flags) : flags_(std::move(flags)) { restart(); }

std::string HubProcess::log() const { return must(read_file(log_path_)); }

double HubProcess::metric(const std::string& series) const {
  const auto http = must(net::HttpClient::create());
  return metric_in(must(http.send({.url = metrics_url_ + "/metrics"})).body, series);
}

void HubProcess::restart() {
  kill();
  Command command{built_program("keelson"),
                  {"edge", "hub", "--listen=" + address(), "--address=127.0.0.1:0"},
                  {{"KUBECONFIG", hub_kubeconfig()}}};
  command.arguments.insert(command.arguments.end(), flags_.begin(), flags_.end());
  log_path_ = cluster().directory() + "/hub-" + random_suffix() + ".log";
  process_ = must(Process::start(command, log_path_));
  const auto serves = [&] { return log().find("serving nodes") != std::string::npos; };
  if (!eventually([&] { return serves() || !process_->running(); }) || !serves()) {
    throw std::runtime_error("the hub didn't start:\n" + log());
  }
  metrics_url_ = word_after(log(), " url=");
}

}  // namespace keelson::test
