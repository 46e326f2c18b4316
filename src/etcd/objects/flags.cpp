#include "objects/flags.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <keelson/core/text.h>

namespace keelson::etcd::objects {
namespace {

// With these the operator couldn't tell who a member is or where its data lies, or a member could
// found a second cluster.
constexpr auto reserved_flags = std::to_array<std::string_view>(
    {"config-file", "data-dir", "discovery", "discovery-endpoints", "discovery-srv",
     "force-new-cluster", "initial-advertise-peer-urls", "initial-cluster", "initial-cluster-state",
     "listen-peer-urls", "name", "wal-dir"});

constexpr std::string_view metrics_flag = "listen-metrics-urls";

const Json* find_variable(const Json& pod_template, std::string_view flag) {
  const std::string name = variable_of(flag);
  for (const Json& variable : pod_template["env"].items()) {
    if (variable["name"] == name) return &variable;
  }
  return nullptr;
}

std::string users_metrics_urls(const Blueprint& blueprint) {
  const auto flag = blueprint.flags.find(std::string(metrics_flag));
  if (flag != blueprint.flags.end()) return flag->second;
  const Json* variable = find_variable(blueprint.pod_template, metrics_flag);
  return variable != nullptr ? std::string((*variable)["value"].string_or()) : "";
}

std::optional<int> open_port_among(std::string_view urls) {
  for (const std::string_view url : split(urls, ',')) {
    if (!url.starts_with("http://0.0.0.0:") && !url.starts_with("http://[::]:")) continue;
    const std::int64_t port = parse_int(url.substr(url.rfind(':') + 1)).value_or(0);
    if (port >= 1 && port <= 65535) return static_cast<int>(port);
  }
  return std::nullopt;
}

void add_tls_flags(Flags& flags, const std::string& prefix, const Leaf& leaf) {
  if (!leaf) return;
  const std::string folder = mount_path(leaf) + "/";
  flags[prefix + "trusted-ca-file"] = folder + std::string(authority_key);
  flags[prefix + "cert-file"] = folder + leaf.certificate_key();
  flags[prefix + "key-file"] = folder + leaf.private_key_key();
}

/// etcd checks a calling peer's address by reverse DNS, which learns of a pod only after it has
/// started: a joining member crashes until then, and a restarted one is cut off. Under the
/// cluster's own authority the check guards nothing, as a certificate without names passes it.
void skip_reverse_lookups(Flags& flags, const Blueprint& blueprint) {
  const std::string name = "peer-skip-client-san-verification";
  const std::string old_name = "experimental-" + name;
  if (!blueprint.tls.peer.generated || !blueprint.tls.authority_generated ||
      is_set_by_user(blueprint, name) || is_set_by_user(blueprint, old_name)) {
    return;
  }
  const bool old = blueprint.version.starts_with("3.4.") || blueprint.version.starts_with("3.5.");
  flags[old ? old_name : name] = "true";
}

}  // namespace

Flags read_flags(const Json& pod_template, std::vector<std::string>& problems) {
  Flags flags;
  for (const Json& item : pod_template["extraArgs"].items()) {
    std::string_view text = trim(item.string_or());
    text.remove_prefix(std::min(text.find_first_not_of('-'), text.size()));
    const std::size_t equals = text.find('=');
    const std::string name(trim(text.substr(0, equals)));
    const std::string_view value = equals == text.npos ? "true" : trim(text.substr(equals + 1));
    if (name.empty() ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != name.npos) {
      problems.push_back(
          fmt::format("spec.template.extraArgs: {} is not a flag; write name=value, with no space",
                      quote(name.substr(0, name.find(' ')))));
    } else if (name != "data-dir" || value != data_path) {  // That one says nothing new.
      flags[name] = value;
    }
  }
  for (const std::string_view name : reserved_flags) {
    if (flags.erase(std::string(name)) != 0) {
      problems.push_back(
          fmt::format("spec.template.extraArgs: --{} is the operator's to set; remove it", name));
    }
    if (find_variable(pod_template, name) != nullptr) {
      problems.push_back(fmt::format("spec.template.env: {} is the operator's to set; remove it",
                                     variable_of(name)));
    }
  }
  for (const auto& [name, value] : flags) {
    if (find_variable(pod_template, name) == nullptr) continue;
    problems.push_back(
        fmt::format("spec.template: etcd won't start with both --{} and {}; remove one", name,
                    variable_of(name)));
  }
  const Json* metrics = find_variable(pod_template, metrics_flag);
  if (metrics != nullptr && !open_port_among((*metrics)["value"].string_or())) {
    problems.emplace_back(
        "spec.template.env: ETCD_LISTEN_METRICS_URLS must include http://0.0.0.0:PORT, where the "
        "readiness probe asks");
  }
  return flags;
}

std::string variable_of(std::string_view flag) {
  std::string name = "ETCD_";
  for (const char letter : flag) {
    name += letter == '-' ? '_' : static_cast<char>(letter >= 'a' ? letter - 'a' + 'A' : letter);
  }
  return name;
}

bool is_set_by_user(const Blueprint& blueprint, const std::string& flag) {
  return blueprint.flags.contains(flag) || find_variable(blueprint.pod_template, flag) != nullptr;
}

int health_port(const Blueprint& blueprint) {
  const std::string urls = users_metrics_urls(blueprint);
  if (const auto open = open_port_among(urls)) return *open;
  int port = 2381;
  while (port == blueprint.client_port || urls.find(fmt::format(":{}", port)) != urls.npos) ++port;
  return port;
}

std::string mount_path(const Leaf& leaf) { return "/etc/etcd/pki/" + leaf.role; }

Flags member_flags(const Blueprint& blueprint, int ordinal, const std::string& peer_url) {
  const auto listening = [](std::string_view url, int port) {
    return fmt::format("{}://0.0.0.0:{}", url.substr(0, url.find(':')), port);
  };
  const std::string client_url = blueprint.client_url(ordinal);
  const std::string health_url = listening("http", health_port(blueprint));
  Flags flags{{"name", blueprint.member(ordinal)},

              {"advertise-client-urls", client_url},
              {"listen-client-urls", listening(client_url, blueprint.client_port)},
              {"initial-advertise-peer-urls", peer_url},
              {"listen-peer-urls", listening(peer_url, peer_port)},
              {std::string(metrics_flag), health_url},
              // Or a member that comes back would unseat a healthy leader. 3.5 made it the default.
              {"pre-vote", "true"}};
  add_tls_flags(flags, "", blueprint.tls.server);
  add_tls_flags(flags, "peer-", blueprint.tls.peer);
  skip_reverse_lookups(flags, blueprint);
  std::erase_if(flags, [&](const auto& flag) { return is_set_by_user(blueprint, flag.first); });
  flags.insert(blueprint.flags.begin(), blueprint.flags.end());
  if (const auto urls = flags.find(std::string(metrics_flag));
      urls != flags.end() && !open_port_among(urls->second)) {
    urls->second += (urls->second.empty() ? "" : ",") + health_url;
  }
  return flags;
}

}  // namespace keelson::etcd::objects
