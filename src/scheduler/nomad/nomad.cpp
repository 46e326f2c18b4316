#include "agent.h"
#include "builtin.h"

namespace keelson::scheduler::nomad {
namespace {

/// The lists whose changes can change a kind.
std::vector<std::string> lists_behind(Kind kind) {
  if (kind == Kind::node) return {"nodes"};
  if (kind == Kind::ns) return {"namespaces"};
  if (kind == Kind::config) return {"vars"};
  if (kind == Kind::service) return {"jobs"};
  return {"jobs", "allocations", "deployments"};
}

std::string scope_for(const Query& query) {
  return info(query.kind).namespaced ? scope_of(query.ns) : "";
}

class NomadAdapter final : public Adapter {
 public:
  NomadAdapter(const Endpoint& endpoint, net::HttpClient http, Logger logger)
      : agent_{Api(endpoint, std::move(http)), std::move(logger), {}, endpoint.mhz_per_core} {}

  [[nodiscard]] Connection connection() const override {
    return {agent_.api.endpoint().server, agent_.api.endpoint().ns};
  }

  Result<std::string> version(const Call& call) override {
    const Json self = KEELSON_TRY(agent_.api.send({"agent/self"}, call));
    return text_of(self["config"]["Version"]["Version"]);
  }

  Result<Page<>> list(const Query& query, const Call& call) override {
    Page<> page;
    page.resource_version =
        KEELSON_TRY(agent_.api.position(lists_behind(query.kind), scope_for(query), call));
    page.items = KEELSON_TRY(list_items(query, call));
    return page;
  }

  Result<Json> get(Kind kind, const Key& key, const Call& call) override {
    if (kind == Kind::node || kind == Kind::ns) return Adapter::get(kind, key, call);
    if (kind == Kind::config) return get_config(agent_, key, call);
    if (kind == Kind::service) return get_service(agent_, key, call);
    return get_job_as(agent_, kind, key, call);
  }

  Result<Written> write(const Submission& submission, const Call& call) override {
    if (submission.manifest["apiVersion"] == native_api_version)
      return write_job_file(agent_, submission, call);
    if (submission.kind == Kind::node) return write_node(agent_, submission, call);
    if (submission.kind == Kind::ns) return write_namespace(agent_, submission, call);
    if (submission.kind == Kind::config) return write_config(agent_, submission, call);
    if (submission.kind == Kind::service) return write_service(agent_, submission, call);
    return write_workload(agent_, submission, call);
  }

  Result<> remove(const Removal& removal, const Call& call) override {
    if (removal.kind == Kind::service) return remove_service(agent_, removal, call);
    if (removal.dry_run) return {};
    if (removal.kind == Kind::node) return remove_node(agent_, removal, call);
    if (removal.kind == Kind::ns) return remove_namespace(agent_, removal, call);
    if (removal.kind == Kind::config) return remove_config(agent_, removal, call);
    if (removal.kind == Kind::pod) return remove_pod(agent_, removal, call);
    return purge_job(agent_, removal.key, call);
  }

  Result<> watch(const Query& query, const std::string& position, const EachChange& /*each*/,
                 const Call& call) override {
    return agent_.api.await_change(lists_behind(query.kind), scope_for(query), position, call);
  }

  Result<std::vector<Event>> events(const Pod& pod, const Call& call) override {
    return pod_events(agent_, pod, call);
  }

  Result<> logs(const Pod& pod, const LogOptions& options, const EachPiece& each,
                const Call& call) override {
    return pod_logs(agent_, pod, options, each, call);
  }

  Manifests parse(std::string_view bytes, const Call& call) override {
    return parse_file(agent_, bytes, call);
  }

 private:
  Manifests list_items(const Query& query, const Call& call) {
    if (query.kind == Kind::node) return list_nodes(agent_, call);
    if (query.kind == Kind::ns) return list_namespaces(agent_, call);
    if (query.kind == Kind::config) return list_configs(agent_, query.ns, call);
    if (query.kind == Kind::service) return list_services(agent_, query.ns, call);
    if (query.kind == Kind::pod) return list_pods(agent_, query.ns, call);
    return list_workloads(agent_, query, call);
  }

  Agent agent_;
};

}  // namespace
}  // namespace keelson::scheduler::nomad

namespace keelson::scheduler {

Result<std::unique_ptr<Adapter>> open_nomad(const Settings& settings) {
  const nomad::Endpoint endpoint = KEELSON_TRY(nomad::resolve_endpoint(settings));
  return std::make_unique<nomad::NomadAdapter>(
      endpoint, KEELSON_TRY(net::HttpClient::create(endpoint.http)), settings.logger);
}

}  // namespace keelson::scheduler
