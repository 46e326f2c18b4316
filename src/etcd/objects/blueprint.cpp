#include "objects/blueprint.h"

#include <algorithm>

#include <arpa/inet.h>
#include <fmt/format.h>

#include <keelson/core/names.h>
#include <keelson/core/quantity.h>
#include <keelson/core/text.h>

#include "objects/flags.h"

namespace keelson::etcd::objects {
namespace {

using Problems = std::vector<std::string>;

std::string text_or(const Json& value, std::string_view fallback = {}) {
  return std::string(value.string_or().empty() ? fallback : value.string_or());
}

bool is_host(const std::string& text) {
  in6_addr address{};
  if (inet_pton(AF_INET, text.c_str(), &address) == 1) return true;
  if (inet_pton(AF_INET6, text.c_str(), &address) == 1) return true;
  return text.find_first_not_of("0123456789.") != text.npos &&
         is_dns_subdomain(text.starts_with("*.") ? text.substr(2) : text);
}

void read_annotations(const Json& annotations, Blueprint& blueprint, Problems& problems) {
  const std::string prefix = "etcdcluster.etcd.tkestack.io/";
  blueprint.init_image = text_or(annotations[prefix + "init-image"]);
  blueprint.tls.rotation_request = text_or(annotations["etcd.keelson.dev/rotate-ca"]);

  const std::string domain = text_or(annotations[prefix + "cluster-domain"], blueprint.domain);
  if (is_dns_subdomain(domain)) {
    blueprint.domain = domain;
  } else {
    problems.push_back(fmt::format("the annotation {}cluster-domain: {} is not a DNS name", prefix,
                                   quote(domain)));
  }

  const std::string provider = text_or(annotations[prefix + "loadbalancer-provider-name"]);
  blueprint.load_balancer = provider == "tke";
  if (!provider.empty() && !blueprint.load_balancer) {
    problems.push_back(
        fmt::format("the annotation {}loadbalancer-provider-name is {}, but must be tke or empty",
                    prefix, quote(provider)));
  }
  constexpr std::string_view subnet = "service.kubernetes.io/qcloud-loadbalancer-internal-subnetid";
  if (blueprint.load_balancer && annotations.contains(subnet)) {
    blueprint.service_annotations[subnet] = annotations[subnet];
  }
}

std::optional<Duration> read_span(const Json& automatic, std::string_view field, Duration least,
                                  Problems& problems) {
  constexpr std::chrono::hours most(24 * 365 * 100);
  if (!automatic.contains(field)) return std::nullopt;
  const auto span = parse_duration(automatic[field].string_or());
  if (span && *span >= least && *span <= most) return *span;
  problems.push_back(
      fmt::format("spec.secure.tls.autoTLSCert.{} must be a duration from {} to {}h, such as 2160h",
                  field, format_duration(least), most.count()));
  return std::nullopt;
}

void read_tls(const Json& cluster, Blueprint& blueprint, Problems& problems) {
  const Json& automatic = cluster["spec"]["secure"]["tls"]["autoTLSCert"];
  const Json& external = cluster["spec"]["secure"]["tls"]["externalCerts"];
  Tls& tls = blueprint.tls;
  for (const auto& [leaf, field] : {std::pair{&tls.server, "autoGenerateServerCert"},
                                    {&tls.peer, "autoGeneratePeerCert"},
                                    {&tls.client, "autoGenerateClientCert"}}) {
    leaf->secret = text_or(external[leaf->role + "Secret"]);
    if (!automatic[field].bool_or()) continue;
    if (*leaf) {
      problems.push_back(fmt::format(
          "spec.secure.tls: {} and {}Secret exclude each other; remove one", field, leaf->role));
    }
    leaf->generated = true;
    leaf->secret = fmt::format("{}-etcd-{}-cert", blueprint.name, leaf->role);
    tls.authority_secret = text_or(automatic["externalCASecret"], blueprint.name + "-etcd-cacert");
    tls.authority_generated = automatic["externalCASecret"].string_or().empty();
  }
  for (const std::string& secret :
       {tls.server.secret, tls.peer.secret, tls.client.secret, tls.authority_secret}) {
    if (secret.empty() || is_dns_subdomain(secret)) continue;
    problems.push_back(fmt::format("spec.secure.tls: {} is no name of a Secret", quote(secret)));
  }

  for (const Json& item : automatic["extraServerCertSANs"].items()) {
    if (std::string host = to_lower(item.string_or()); is_host(host)) {
      tls.extra_hosts.push_back(std::move(host));
    } else {
      problems.push_back(fmt::format(
          "spec.secure.tls.autoTLSCert.extraServerCertSANs: {} is no DNS name or IP address",
          quote(item.string_or())));
    }
  }
  for (const Json& ingress : cluster["status"]["loadBalancer"]["ingress"].items()) {
    std::string host = text_or(ingress["ip"], ingress["hostname"].string_or());
    if (is_host(host)) tls.extra_hosts.push_back(std::move(host));
  }
  tls.leaf_lifetime = read_span(automatic, "lifetime", std::chrono::seconds(30), problems);
  tls.authority_lifetime = read_span(automatic, "caLifetime", std::chrono::minutes(1), problems);
  tls.overlap = read_span(automatic, "caOverlap", {}, problems);
}

Json read_claim_spec(const Json& given, Problems& problems) {
  Json spec = given;
  if (spec.get("accessModes").empty()) spec["accessModes"] = Json::array({"ReadWriteOnce"});
  Json& storage = spec["resources"]["requests"]["storage"];
  const auto size = Quantity::from_json(storage);
  const bool usable = size && *size > Quantity();
  if (!usable && !storage.is_null()) {
    problems.emplace_back(
        "spec.template.persistentVolumeClaimSpec.resources.requests.storage must be a size, such "
        "as 8Gi");
  }
  if (!usable) storage = "8Gi";
  if (given["volumeMode"] == "Block") {
    problems.emplace_back(
        "spec.template.persistentVolumeClaimSpec.volumeMode: etcd needs a Filesystem");
  }
  return spec;
}

Blueprint read_all(const Json& cluster, Problems& problems) {
  const Json& metadata = cluster["metadata"];
  const Json& spec = cluster["spec"];
  Blueprint blueprint{.name = text_or(metadata["name"]),
                      .ns = text_or(metadata["namespace"]),
                      .uid = text_or(metadata["uid"]),
                      .repository = text_or(spec["repository"], "quay.io/coreos/etcd"),
                      .version = text_or(spec["version"], "3.4.13"),
                      .pod_template = spec["template"]};
  if (!is_dns_label(blueprint.headless_service()) || blueprint.name.front() < 'a') {
    problems.emplace_back(
        "metadata.name goes into the names of Services, so it must start with a letter, have no "
        "dots, and have at most 49 characters");
  }
  const std::string& repository = blueprint.repository;
  if (repository.find_first_of("@ \t\n") != repository.npos ||
      repository.find(':', repository.rfind('/') + 1) != repository.npos) {
    problems.emplace_back("spec.repository must name no tag or digest: spec.version gives the tag");
  }
  const std::int64_t port = spec["clientPort"].int_or(blueprint.client_port);
  if (port >= 1 && port <= 65535 && port != peer_port) {
    blueprint.client_port = static_cast<int>(port);
  } else {
    problems.emplace_back("spec.clientPort must be from 1 to 65535, and not the peers' 2380");
  }
  read_annotations(metadata["annotations"], blueprint, problems);
  read_tls(cluster, blueprint, problems);
  blueprint.flags = read_flags(spec["template"], problems);
  blueprint.claim_spec = read_claim_spec(spec["template"]["persistentVolumeClaimSpec"], problems);

  const Json& credentials = spec["secure"]["auth"]["credentialSecret"];
  blueprint.credential_secret = text_or(credentials["name"]);
  blueprint.credential_ns = text_or(credentials["namespace"], blueprint.ns);
  return blueprint;
}

std::string url_of(const Leaf& leaf, const std::string& host, int port) {
  return fmt::format("{}://{}:{}", leaf ? "https" : "http", host, port);
}

}  // namespace

std::string Blueprint::member(int ordinal) const {
  return fmt::format("{}-etcd-{}", name, ordinal);
}

std::string Blueprint::service_host() const {
  return fmt::format("{}.{}.svc.{}", service(), ns, domain);
}

std::string Blueprint::headless_host() const {
  return fmt::format("{}.{}.svc.{}", headless_service(), ns, domain);
}

std::string Blueprint::member_host(int ordinal) const {
  return member(ordinal) + "." + headless_host();
}

std::string Blueprint::service_url() const {
  return url_of(tls.server, service_host(), client_port);
}

std::string Blueprint::client_url(int ordinal) const {
  return url_of(tls.server, member_host(ordinal), client_port);
}

std::string Blueprint::peer_url(int ordinal) const {
  return url_of(tls.peer, member_host(ordinal), peer_port);
}

std::optional<int> Blueprint::ordinal_of(std::string_view text) const {
  const bool is_url = text.starts_with("http://") || text.starts_with("https://");
  if (is_url) text.remove_prefix(text.find("//") + 2);
  const std::string_view label = is_url ? text.substr(0, text.find('.')) : text;
  const auto number = parse_int(label.substr(label.rfind('-') + 1));
  if (!number || *number > 999) return std::nullopt;
  const int ordinal = static_cast<int>(*number);
  const bool ours =
      is_url ? text.starts_with(fmt::format("{}.{}.{}.", member(ordinal), headless_service(), ns))
             : text == member(ordinal) || text == claim(ordinal);
  return ours ? std::optional(ordinal) : std::nullopt;
}

Json Blueprint::owner() const {
  return Json::object({{"apiVersion", clusters().api_version()},
                       {"kind", clusters().kind},
                       {"name", name},
                       {"uid", uid},
                       {"controller", true},
                       {"blockOwnerDeletion", true}});
}

Result<Blueprint> read_blueprint(const Json& cluster) {
  Problems problems;
  Blueprint blueprint = read_all(cluster, problems);
  if (problems.empty()) return blueprint;
  problems.resize(std::min<std::size_t>(problems.size(), 5));
  return fail(Code::invalid, fmt::format("{}", fmt::join(problems, ". ")));
}

Blueprint read_blueprint_leniently(const Json& cluster) {
  Problems ignored;
  return read_all(cluster, ignored);
}

}  // namespace keelson::etcd::objects
