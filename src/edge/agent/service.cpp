#include "agent/service.h"

#include <utility>

#include <keelson/core/heap.h>
#include <keelson/core/log.h>

#include "agent/footprint.h"
#include "agent/local_port.h"
#include "identity/uplink.h"

namespace keelson::edge::agent {
namespace {

Json status_document(const std::string& node, const AgentStatus& agent, const UplinkStatus& link) {
  return Json::object({{"node", node},
                       {"link", Json::object({{"connected", link.connected},
                                              {"inStep", agent.in_step},
                                              {"hub", link.hub},
                                              {"since", format_time(link.since)},
                                              {"problem", link.problem},
                                              {"certificateExpiry",
                                               link.certificate_expiry == Time()
                                                   ? Json()
                                                   : Json(format_time(link.certificate_expiry))}})},
                       {"lastSync", agent.last_sync ? Json(format_time(*agent.last_sync)) : Json()},
                       {"objects", agent.objects},
                       {"pods", agent.pods},
                       {"watches", agent.watches},
                       {"objectsReceived", agent.objects_received},
                       {"writesRefused", agent.writes_refused},
                       {"eventsDropped", agent.events_dropped},
                       {"backlog", Json::object({{"statuses", agent.backlog.statuses},
                                                 {"deletions", agent.backlog.deletions},
                                                 {"events", agent.backlog.events}})}});
}

Result<Uplink> dial_hubs(const std::string& folder, const Agent& agent) {
  Credentials credentials = KEELSON_TRY(load_credentials(folder));
  return Uplink::start(
      KEELSON_TRY(Loop::start()), {.credentials = std::move(credentials), .folder = folder},
      [agent](std::shared_ptr<Channel> channel) { return agent.connect(std::move(channel)); });
}

}  // namespace

Result<Agent> open_agent(const Settings& settings) {
  const std::string secret = KEELSON_TRY(read_store_secret(settings.setup.key_file));
  const std::string path = settings.setup.folder + "/store.db";
  const auto open = [&]() -> Result<Agent> {
    auto store = KEELSON_TRY(open_sqlite_store(path, secret));
    return Agent::open(std::move(store), {.node = settings.setup.node,
                                          .cluster_network = settings.setup.cluster_network});
  };
  auto agent = open();
  if (!failed_with(agent, Code::malformed)) return agent;
  log::error("the store is damaged: the kubelet gets errors until a hub has filled a new one",
             {{"error", agent.error().text()}, {"keptAs", path + ".damaged"}});
  KEELSON_TRY(set_store_aside(path));
  return open();
}

Result<> run_agent(const std::string& folder, const std::string& key_file,
                   const std::stop_token& stop) {
  const std::jthread heap_keeper =
      keep_heap_small({.heaps = 1, .separate_from = 128 << 10, .period = std::chrono::seconds(1)});
  Settings settings = KEELSON_TRY(load_settings(folder));
  if (!key_file.empty()) settings.setup.key_file = key_file;
  const Agent agent = KEELSON_TRY(open_agent(settings));
  const AgentStatus first = agent.status();
  const Result<Uplink> uplink = dial_hubs(folder, agent);
  UplinkStatus no_link{.since = Clock::system().wall()};
  if (!uplink) {
    // With a store to serve from, this is one more outage.
    if (!first.last_sync) return fail(uplink.error());
    no_link.problem = uplink.error().text();
    log::error("there will be no link until the agent is restarted", {{"error", no_link.problem}});
  }
  const net::Http2Server port = KEELSON_TRY(open_local_port(settings, agent, [&] {
    return status_document(settings.setup.node, agent.status(),
                           uplink ? uplink->status() : no_link);
  }));
  log::info("serving the kubelet", {{"node", settings.setup.node},
                                    {"url", settings.url()},
                                    {"pods", first.pods},
                                    {"complete", first.last_sync.has_value()}});
  release_startup_pages();

  while (Clock::system().sleep_for(std::chrono::seconds(1), stop)) {
    agent.tick();
    if (const std::optional<Error> damage = agent.status().damage) {
      return fail(Code::malformed, damage->text() + ". Start the agent again, to make a new store");
    }
  }
  return {};
}

}  // namespace keelson::edge::agent
