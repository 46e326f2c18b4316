#include <algorithm>

#include <keelson/core/text.h>

#include "listing.h"
#include "routes.h"

namespace keelson::sync::serve {
namespace {

Words collection_names() { return {"any", "kuberesources", "workloads"}; }

// `groups` holds GROUP[/VERSION], and `resources` GROUP[/VERSION]/RESOURCE. The core group is "".
bool is_asked_for(const Resource& resource, const net::ServerRequest& request) {
  const std::string groups = request.parameter("groups");
  const Words resources = comma_separated(request.parameter("resources"));
  if (groups.empty() && resources.empty()) return true;
  const auto named = groups.empty() ? std::vector<std::string_view>() : split(groups, ',');
  return std::ranges::any_of(Words{resource.group, resource.group + "/" + resource.version, "*"},
                             [&](const auto& group) {
                               return std::ranges::count(named, group) > 0 ||
                                      has_word(resources, group + "/" + resource.plural);
                             });
}

std::vector<Kind> members_of(const Exchange& exchange, std::string_view collection) {
  std::vector<Kind> kinds = exchange.view.kinds();
  std::erase_if(kinds, [&](const Kind& kind) {
    const Resource& resource = kind.resource;
    if (collection == "any") return !is_asked_for(resource, exchange.request);
    if (collection == "workloads") {
      return !has_word({"daemonsets.apps", "deployments.apps", "statefulsets.apps"},
                       resource.name());
    }
    return resource.group.find('.') != std::string::npos && !resource.group.ends_with(".k8s.io");
  });
  return kinds;
}

Json collection_object(const std::string& name, const std::vector<Kind>& kinds) {
  Json types = Json::array();
  for (const Kind& kind : kinds) {
    types.push_back(Json::object({{"group", kind.resource.group},
                                  {"version", kind.resource.version},
                                  {"kind", kind.resource.kind},
                                  {"resource", kind.resource.plural}}));
  }
  return Json::object({{"apiVersion", "clusterpedia.io/v1beta1"},
                       {"kind", "CollectionResource"},
                       {"metadata", Json::object({{"name", name}})},
                       {"resourceTypes", types}});
}

Answer list_collections(const Exchange& exchange) {
  const bool tabular = KEELSON_TRY(Presenter::negotiate(exchange, nullptr, {})).tabular();
  Json list = Json::object({{"apiVersion", tabular ? "meta.k8s.io/v1" : "clusterpedia.io/v1beta1"},
                            {"kind", tabular ? "Table" : "CollectionResourceList"},
                            {"metadata", Json::object()}});
  for (const std::string& name : collection_names()) {
    const std::vector<Kind> kinds = members_of(exchange, name);
    const Json object = collection_object(name, kinds);
    const Json cells = Json::array({name, name == "any" ? "*" : joined(names_of(kinds), ",")});
    list[tabular ? "rows" : "items"].push_back(
        tabular ? Json::object({{"cells", cells}, {"object", object}}) : object);
  }
  if (!tabular) return json_response(list);
  for (const char* heading : {"Name", "Resources"}) {
    list["columnDefinitions"].push_back(Json::object({{"name", heading}, {"type", "string"}}));
  }
  return json_response(list);
}

}  // namespace

Answer answer_collections(Exchange& exchange, Segments path) {
  if (is_set(exchange.request, "watch")) {
    return fail({.message = "watch each kind of a collection by itself", .status = 405});
  }
  if (path.empty()) return list_collections(exchange);
  if (path.size() > 1 || !has_word(collection_names(), path[0])) {
    return fail(Code::not_found, "there is no collection " + quote(path[0]) + "; there are " +
                                     joined(collection_names(), ", "));
  }
  const std::vector<Kind> kinds = members_of(exchange, path[0]);
  Filter filter{.kinds = names_of(kinds)};
  if (kinds.empty()) match_nothing(filter);
  const Search search = KEELSON_TRY(read_search(exchange, std::move(filter)));
  const Presenter presenter = KEELSON_TRY(Presenter::negotiate(exchange, nullptr, search.query.at));
  return answer_list(exchange, search, presenter, [&](const Page& page) {
    Json list = list_frame(presenter, search, page);
    if (presenter.tabular()) return list;
    // A collection is one object, with these beside its metadata.
    Json collection = collection_object(path[0], kinds);
    for (const char* field : {"continue", "remainingItemCount"}) {
      if (list["metadata"].contains(field)) collection[field] = list["metadata"][field];
    }
    return collection;
  });
}

}  // namespace keelson::sync::serve
