#include <algorithm>

#include <keelson/core/names.h>
#include <keelson/core/text.h>
#include <keelson/scheduler/adapter.h>

#include "sync.h"

namespace keelson::cli {
namespace {

// An ID goes into paths and label selectors, so it is what a label's value may be.
bool is_cluster_id(std::string_view id) {
  std::string plain = to_lower(id);
  std::ranges::replace_if(plain, [](char c) { return c == '.' || c == '_'; }, '-');
  return is_dns_label(plain);
}

Result<NamedCluster> open_cluster(const std::string& id, const ConfigOverrides& overrides,
                                  const BackendFlags& flags) {
  if (flags.is_kubernetes()) return NamedCluster{id, KEELSON_TRY(flags.config(overrides))};
  return NamedCluster{id, {}, KEELSON_TRY(flags.open(overrides))};
}

}  // namespace

Result<std::vector<NamedCluster>> named_clusters(const std::vector<std::string>& values,
                                                 const ConfigOverrides& overrides,
                                                 const BackendFlags& flags) {
  std::vector<NamedCluster> clusters;
  if (values.empty()) {
    NamedCluster& only =
        clusters.emplace_back(KEELSON_TRY(open_cluster(flags.name, overrides, flags)));
    if (only.backend) return clusters;
    const std::string name = only.config.context.empty() ? "default" : only.config.context;
    only.id = is_cluster_id(name) ? name : dns_label(name);
    return clusters;
  }
  if (values.size() > 1 && flags.has_credentials()) {
    return usage_error("flags with credentials are for one cluster; run a process for each");
  }
  if (values.size() > 1 && !(overrides.context.empty() && overrides.server.empty())) {
    return usage_error("--context and --server name one cluster; use --cluster ID=CONTEXT");
  }

  for (const std::string& value : values) {
    const std::string id = value.substr(0, value.find('='));
    if (!is_cluster_id(id)) {
      return usage_error(quote(id) + " can't be a cluster's ID: use up to 63 letters, digits and " +
                         "inner dashes, dots or underscores, as in --cluster ID=CONTEXT");
    }
    if (std::ranges::count(clusters, id, &NamedCluster::id) > 0) {
      return usage_error("the cluster " + id + " is given twice");
    }
    const std::string where = value.substr(std::min(id.size() + 1, value.size()));
    if (value.ends_with('=') && where.empty()) {
      return usage_error("--cluster " + value + " lacks its context or kubeconfig file");
    }
    ConfigOverrides own = overrides;
    BackendFlags backend = flags;
    const std::string prefix = where.substr(0, where.find(':'));
    if (prefix != where && std::ranges::count(scheduler::adapter_names(), prefix) > 0) {
      backend.name = prefix;
      if (where != prefix + ":") own.server = where.substr(prefix.size() + 1);
      if (!backend.is_kubernetes()) own.kubeconfig.clear();
    } else if (where.starts_with('/') || where.starts_with('.')) {
      own.kubeconfig = where;
    } else if (!where.empty() || values.size() > 1) {
      own.context = where.empty() ? id : where;
    }
    auto cluster = open_cluster(id, own, backend);
    if (!cluster) return fail(cluster.error().during("cluster " + id));
    clusters.push_back(*std::move(cluster));
  }
  return clusters;
}

}  // namespace keelson::cli
