#include "contender.h"

#include <filesystem>

#include <fmt/format.h>
#include <sys/resource.h>

#include <keelson/core/clock.h>
#include <keelson/core/file.h>
#include <keelson/sandbox/programs.h>

namespace keelson::bench {
namespace {

int occurrences(const std::string& text, const std::string& of) {
  int count = 0;
  for (auto at = text.find(of); at != text.npos; at = text.find(of, at + 1)) ++count;
  return count;
}

double cpu_of_ended_children() {
  rusage used{};
  getrusage(RUSAGE_CHILDREN, &used);
  return static_cast<double>(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
         static_cast<double>(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6;
}

}  // namespace

Result<std::vector<Contender>> contenders_for(FleetKind kind, const sandbox::Cluster& cluster,
                                              const std::string& client_node) {
  const std::filesystem::path self = KEELSON_TRY(this_program());
  const std::string manager = KEELSON_TRY(sandbox::find_cluster_program("kube-controller-manager"));
  const std::map<std::string, std::string> environment = {{"KUBECONFIG", cluster.kubeconfig()}};
  const auto keelson = [&](const std::string& name, const std::string& what) {
    return Contender{.name = name,
                     .command = {self.parent_path() / "cache-informer", {what}, environment},
                     .listed = " objects=",
                     .counts = true};
  };
  const auto client_go = [&](const std::string& name, const std::string& controller,
                             const std::string& type, const std::string& ours) {
    return Contender{.name = name,
                     .command = {manager,
                                 {"--kubeconfig=" + cluster.kubeconfig(), "--leader-elect=false",
                                  "--secure-port=0", "-v=2", "--controllers=" + controller}},
                     .listed = fmt::format(R"("Caches populated" type="{}")", type),
                     .ours = ours};
  };

  const bool custom = kind == FleetKind::custom;
  const std::string what = custom ? "workloads" : "pods";
  std::vector<Contender> all = {keelson("Keelson", what)};
  if (!custom) {
    all.push_back(client_go("client-go", "ephemeral-volume-controller", "*v1.Pod", "Keelson"));
  }
  if (!client_node.empty()) {
    all.push_back({.name = "client-node",
                   .command = {"node", {client_node + "/informer.mjs", what}, environment},
                   .listed = " objects=",
                   .counts = true,
                   .once = true,
                   .ours = "Keelson"});
  }
  if (custom) {
    // No controller of kube-controller-manager caches custom resources whole. This one counts them.
    all.push_back(keelson("Keelson, metadata only", "workload-metadata"));
    all.push_back(client_go("client-go, metadata only", "resourcequota-controller",
                            "*v1.PartialObjectMetadata", all.back().name));
  }
  return all;
}

Result<Running> Running::start(const Contender& contender, const std::string& log, int objects,
                               const std::stop_token& stop) {
  std::filesystem::remove(log);
  Running running(KEELSON_TRY(Process::start(contender.command, log)), log);
  KEELSON_TRY(running.await(contender.listed, 1, stop));
  if (contender.counts) KEELSON_TRY(running.await(fmt::format("objects={} ", objects), 1, stop));
  return running;
}

Result<> Running::await(const std::string& text, int times, const std::stop_token& stop) const {
  Clock& clock = Clock::system();
  const Instant deadline = clock.after(std::chrono::minutes(4));
  while (true) {
    const std::string output = KEELSON_TRY(read_file(log_));
    if (occurrences(output, text) >= times) return {};
    if (!process_.running() || clock.now() > deadline) {
      constexpr std::size_t shown = 2000;
      return fail(Code::unknown,
                  fmt::format("a contender never printed `{}`. Its output ends:\n{}", text,
                              output.substr(output.size() - std::min(output.size(), shown))));
    }
    if (!clock.sleep_for(std::chrono::milliseconds(20), stop)) {
      return fail(Code::cancelled, "stopped");
    }
  }
}

Result<Command> curl_command(const sandbox::Cluster& cluster, const Resource& resource,
                             const std::string& query) {
  const net::TlsOptions tls = KEELSON_TRY(Config::from_files({cluster.kubeconfig()})).http.tls;
  const std::string identity = cluster.directory() + "/curl.pem";
  KEELSON_TRY(write_file(identity, tls.certificate + tls.key));
  const bool custom = !resource.group.empty();
  return Command{
      "curl",
      {"--disable", "--silent", "--show-error", "--fail", "--http2", "--noproxy", "*", "--cacert",
       cluster.directory() + "/ca.crt", "--cert", identity, "--output", "/dev/null", "--header",
       custom ? "Accept: application/json" : "Accept: application/vnd.kubernetes.protobuf",
       fmt::format("{}/{}/{}/{}?{}", cluster.server(), custom ? "apis" : "api",
                   resource.api_version(), resource.plural, query)}};
}

Result<double> cpu_to_run(const Command& command, const std::stop_token& stop) {
  const double before = cpu_of_ended_children();
  const Output output = KEELSON_TRY(run_process(command, {}, stop));
  if (!output.status.ok()) return fail(Code::unknown, command.program + " failed: " + output.err);
  return cpu_of_ended_children() - before;
}

}  // namespace keelson::bench
