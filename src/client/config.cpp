#include <set>

#include <keelson/client/config.h>
#include <keelson/client/contexts.h>
#include <keelson/core/environment.h>
#include <keelson/core/file.h>
#include <keelson/core/text.h>
#include <keelson/core/yaml.h>

namespace keelson {
namespace {

std::vector<std::string> default_kubeconfig_paths() {
  std::vector<std::string> paths;
  const std::string listed = environment_variable("KUBECONFIG");
  for (const std::string_view path : split(listed, ':')) {
    if (!path.empty()) paths.emplace_back(path);
  }
  const std::string home = environment_variable("HOME");
  if (paths.empty() && !home.empty()) paths.push_back(home + "/.kube/config");
  return paths;
}

}  // namespace

std::vector<std::string> context_names(const ConfigOverrides& overrides) {
  std::set<std::string> names;
  for (const std::string& path : overrides.kubeconfig.empty() ? default_kubeconfig_paths()
                                                              : std::vector{overrides.kubeconfig}) {
    const Json file = parse_yaml_document(read_file(path).value_or("")).value_or(Json());
    for (const Json& context : file["contexts"].items()) names.emplace(context["name"].string_or());
  }
  names.erase("");
  return {names.begin(), names.end()};
}

Result<Config> Config::load(const ConfigOverrides& overrides) {
  Result<Config> config = from_files(default_kubeconfig_paths(), overrides);
  // Only for want of any configuration: a broken one must not send us to another cluster.
  if (!failed_with(config, Code::not_found) || !overrides.kubeconfig.empty() ||
      environment_variable("KUBERNETES_SERVICE_HOST").empty()) {
    return config;
  }
  config = in_cluster();
  if (config && !overrides.ns.empty()) config->ns = overrides.ns;
  return config;
}

Result<Config> Config::in_cluster(const std::string& directory) {
  const std::string host = environment_variable("KUBERNETES_SERVICE_HOST");
  const std::string port = environment_variable("KUBERNETES_SERVICE_PORT");
  if (host.empty() || port.empty()) {
    return fail(Code::not_found,
                "not in a pod: KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not set");
  }
  Config config;
  config.server = "https://" + (host.find(':') == std::string::npos ? host : "[" + host + "]");
  config.server += ":" + port;
  config.http.proxy = net::ProxyOptions::from_environment();
  config.token_file = directory + "/token";

  auto authority = read_text_file(directory + "/ca.crt");
  if (!authority) {
    authority.error().message += "; the pod needs automountServiceAccountToken: true";
    return fail(authority.error().during("read the pod's service account"));
  }
  config.http.tls.authority = *std::move(authority);
  if (const auto ns = read_text_file(directory + "/namespace"); ns && !trim(*ns).empty()) {
    config.ns = trim(*ns);
  }
  return config;
}

}  // namespace keelson
