#include "edge_trial.h"

#include <filesystem>

#include <keelson/core/clock.h>
#include <keelson/core/file.h>
#include <keelson/core/hash.h>
#include <keelson/sandbox/programs.h>

#include "agent/setup.h"
#include "support/reserved_port.h"

namespace keelson::bench {

Result<EdgeStage> EdgeStage::start(const sandbox::ClusterOptions& options, std::stop_token stop) {
  auto cluster = KEELSON_TRY(sandbox::Cluster::start(options, stop));
  Client client = KEELSON_TRY(cluster.client()).with_stop(stop);
  EdgeStage stage(std::move(cluster), std::move(client), std::move(stop));
  stage.keelson_ = std::filesystem::path(KEELSON_TRY(this_program())).parent_path() / "keelson";
  const Output applied =
      KEELSON_TRY(run_process({KEELSON_TRY(sandbox::find_cluster_program("kubectl")),
                               {"apply", "-f", KEELSON_HUB_ROLE},
                               {{"KUBECONFIG", stage.cluster_.kubeconfig()}}}));
  if (!applied.status.ok()) return fail(Code::unknown, applied.err);
  stage.hub_kubeconfig_ =
      KEELSON_TRY(stage.cluster_.add_user("system:serviceaccount:keelson-edge:keelson-edge-hub"));
  return stage;
}

Result<> EdgeStage::await(std::string_view what, const std::function<bool()>& condition,
                          Duration pause) const {
  Clock& clock = Clock::system();
  for (const Instant end = clock.after(std::chrono::minutes(5)); !condition();) {
    if (clock.now() > end) return fail(Code::timeout, "waited in vain for " + std::string(what));
    if (!clock.sleep_for(pause, stop_)) return fail(Code::cancelled, "stopped");
  }
  return {};
}

Result<Process> EdgeStage::start_hub() {
  hub_log_ = cluster_.directory() + "/hub-" + random_suffix() + ".log";
  // That is the toleration that the pods have, so the hub looks at each and has none to change.
  return Process::start(
      {keelson_,
       {"edge", "hub", "--listen=127.0.0.1:" + std::to_string(hub_port_), "--autonomy=5m"},
       {{"KUBECONFIG", hub_kubeconfig_}}},
      hub_log_);
}

Result<> EdgeStage::await_hub(const Process& hub) {
  std::string log;
  std::size_t port = 0;
  KEELSON_TRY(await("the hub", [&] {
    log = read_file(hub_log_).value_or("");
    port = log.find(" port=", log.find("serving nodes"));
    return (port != std::string::npos && log.ends_with('\n')) || !hub.running();
  }));
  if (!hub.running()) return fail(Code::unknown, "the hub has ended:\n" + log);
  hub_port_ = static_cast<std::uint16_t>(std::stoi(log.substr(log.find('=', port) + 1)));
  return {};
}

Result<Process> EdgeStage::start_agent(edge::Credentials credentials,
                                       std::uint16_t hub_port) const {
  const test::ReservedPort port;
  KEELSON_TRY(edge::agent::set_up({.folder = agent_folder(),
                                   .node = credentials.node,
                                   .port = port.number(),
                                   .key_file = cluster_.directory() + "/store.key"}));
  credentials.hubs = {"127.0.0.1:" + std::to_string(hub_port)};
  KEELSON_TRY(edge::save_credentials(agent_folder(), credentials));
  const std::string log = cluster_.directory() + "/agent.log";
  Process agent =
      KEELSON_TRY(Process::start({keelson_, {"edge", "agent", "--dir", agent_folder()}}, log));
  KEELSON_TRY(await("the agent", [&] { return agent_is_in_step() || !agent.running(); }));
  if (!agent.running()) return fail(Code::unknown, read_file(log).value_or("the agent has ended"));
  return agent;
}

bool EdgeStage::agent_is_in_step() const {
  return edge::agent::ask_status(agent_folder()).value_or(Json())["link"]["inStep"].bool_or();
}

}  // namespace keelson::bench
