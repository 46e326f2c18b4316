#include <algorithm>

#include <keelson/core/text.h>

#include "routes.h"
#include "watch.h"

namespace keelson::sync::serve {
namespace {

bool take_prefix(Segments& path, const Words& prefix) {
  if (path.size() < prefix.size() || !std::ranges::equal(path.first(prefix.size()), prefix)) {
    return false;
  }
  path = path.subspan(prefix.size());
  return true;
}

std::string take_segment(Segments& path) {
  if (path.empty()) return {};
  std::string segment = path[0];
  path = path.subspan(1);
  return segment;
}

struct Target {
  std::string api_version;
  std::string kind;
  std::string ns;
  std::string name;
};

Result<Target> read_target(Segments path) {
  const std::string root = take_segment(path);
  const std::string group = root == "apis" ? take_segment(path) : "";
  const std::string version = take_segment(path);
  if ((root != "api" && root != "apis") || path.empty()) {
    return fail(Code::not_found, "the server could not find the requested resource");
  }
  Target target{.api_version = group.empty() ? version : group + "/" + version};
  if (path.size() > 2 && take_prefix(path, {"namespaces"})) target.ns = take_segment(path);
  target.kind = take_segment(path) + (group.empty() ? "" : "." + group);
  target.name = take_segment(path);
  if (path.empty() || (path.size() == 1 && path[0] == "status")) return target;
  return fail({.message = "a mirror has only objects, and no " + quote(path[0]), .status = 405});
}

// Nothing is converted, so clusters that have the kind in another version are left out.
Result<Kind> choose_version(Exchange& exchange, const Target& target, Words& left_out) {
  const Kind* chosen = nullptr;
  Words others;
  for (const ClusterStatus& cluster : exchange.view.catalog().clusters) {
    for (const KindStatus& status : cluster.kinds) {
      const Resource& resource = status.kind.resource;
      if (resource.name() != target.kind) continue;
      if (resource.api_version() == target.api_version) {
        if (chosen == nullptr) chosen = &status.kind;
      } else {
        left_out.push_back(cluster.id);
        others.push_back(cluster.id + " has them in " + resource.api_version());
      }
    }
  }
  if (!others.empty()) {
    const std::string news = "not all " + target.kind + " are shown: " + joined(others, ", ");
    if (chosen == nullptr) return fail(Code::not_found, news);
    exchange.warnings.push_back(news);
  }
  if (chosen != nullptr) return *chosen;
  // After a miss kubectl gets the namespace, and would report that as what is missing.
  if (target.kind == "namespaces") return fail(Code::forbidden, "namespaces are not mirrored");
  return exchange.view.unknown_kind(target.kind);
}

Answer answer_get(Exchange& exchange, const Target& target, Query query,
                  const Presenter& presenter) {
  query.limit = 100;
  const Page page = KEELSON_TRY(exchange.view.find(query));
  const std::string named = target.kind + " " + quote(target.name);
  if (page.records.empty()) return fail(Code::not_found, named + " not found");
  Words clusters;
  for (const Record& record : page.records) clusters.push_back(record.cluster);
  // A namespace is the same one in every cluster that has it.
  if (clusters.size() > 1 && target.kind != "namespaces") {
    return fail(Code::conflict, named + " is in the clusters " + joined(clusters, ", ") +
                                    "; add /clusters/" + clusters[0] + " to the server's address");
  }
  return json_response(presenter.alone(clusters[0], exchange.view.object_of(page.records[0])));
}

Answer answer_objects(Exchange& exchange, const Target& target) {
  Filter filter{.kinds = {target.kind}};
  Words left_out;
  const Kind kind = KEELSON_TRY(choose_version(exchange, target, left_out));
  if (kind.resource.namespaced ? target.ns.empty() && !target.name.empty() : !target.ns.empty()) {
    return fail(Code::not_found, "the server could not find the requested resource");
  }
  if (!target.ns.empty()) filter.namespaces = {target.ns};
  if (!target.name.empty()) filter.names = {target.name};
  Search search = KEELSON_TRY(read_search(exchange, std::move(filter)));
  if (!left_out.empty()) {
    search.query.filter.clusters = exchange.view.cluster_ids();
    std::erase_if(search.query.filter.clusters,
                  [&](const std::string& id) { return has_word(left_out, id); });
    if (search.query.filter.clusters.empty()) match_nothing(search.query.filter);
  }
  const Presenter presenter = KEELSON_TRY(Presenter::negotiate(exchange, &kind, search.query.at));
  if (is_set(exchange.request, "watch")) return answer_watch(exchange, kind, search, presenter);
  if (!target.name.empty()) return answer_get(exchange, target, search.query, presenter);
  return answer_list(exchange, search, presenter,
                     [&](const Page& page) { return list_frame(presenter, search, page); });
}

}  // namespace

Answer answer_kubernetes(Exchange& exchange, Segments path) {
  const bool clusterpedia = take_prefix(path, {"apis", "clusterpedia.io", "v1beta1", "resources"});
  if (take_prefix(path, {"clusters"})) {
    if (const Result<> known = exchange.view.narrow({take_segment(path)}); !known) {
      // During discovery kubectl prints warnings, but not the reason for a failure.
      exchange.warnings.push_back(known.error().message);
      return fail(known.error());
    }
    exchange.show_cluster = clusterpedia;
  }
  if (take_prefix(path, {"at"})) exchange.at = take_segment(path);
  if (const auto document = discovery_document(exchange, path)) {
    return json_response(*document);
  }
  if (take_prefix(path, {"apis", "clusterpedia.io", "v1beta1", "collectionresources"})) {
    return answer_collections(exchange, path);
  }
  return answer_objects(exchange, KEELSON_TRY(read_target(path)));
}

}  // namespace keelson::sync::serve
