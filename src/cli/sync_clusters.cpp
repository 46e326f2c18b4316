#include <algorithm>

#include <keelson/core/names.h>
#include <keelson/core/text.h>

#include "sync.h"

namespace keelson::cli {
namespace {

// An ID goes into paths and label selectors, so it is what a label's value may be.
bool is_cluster_id(std::string_view id) {
  std::string plain = to_lower(id);
  std::ranges::replace_if(plain, [](char c) { return c == '.' || c == '_'; }, '-');
  return is_dns_label(plain);
}

}  // namespace

Result<std::vector<NamedCluster>> named_clusters(const std::vector<std::string>& values,
                                                 const ConfigOverrides& overrides) {
  std::vector<NamedCluster> clusters;
  if (values.empty()) {
    Config config = KEELSON_TRY(Config::load(overrides));
    const std::string name = config.context.empty() ? "default" : config.context;
    clusters.push_back({is_cluster_id(name) ? name : dns_label(name), std::move(config)});
    return clusters;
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
    if (where.starts_with('/') || where.starts_with('.')) {
      own.kubeconfig = where;
    } else if (!where.empty() || values.size() > 1) {
      own.context = where.empty() ? id : where;
    }
    auto config = Config::load(own);
    if (!config) return fail(config.error().during("cluster " + id));
    clusters.push_back({id, *std::move(config)});
  }
  return clusters;
}

}  // namespace keelson::cli
