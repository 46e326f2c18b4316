#include "agent/filter.h"

#include <algorithm>

#include <keelson/core/text.h>

#include "agent/kinds.h"

namespace keelson::edge::agent {
namespace {

bool is_selectable(std::string_view resource, std::string_view path) {
  if (path == "metadata.name" || path == "metadata.namespace") return true;
  if (resource == pods) return path == "spec.nodeName" || path == "status.phase";
  return resource == services && (path == "spec.clusterIP" || path == "spec.type");
}

}  // namespace

Result<Filter> Filter::parse(const Exchange& exchange, const std::string& node) {
  Filter filter;
  filter.scope_ = exchange.route.id;
  filter.labels_ = KEELSON_TRY(Selector::parse(exchange.request.parameter("labelSelector")));
  const std::string fields = exchange.request.parameter("fieldSelector");
  for (const FieldRequirement& term : KEELSON_TRY(parse_field_selector(fields))) {
    KEELSON_TRY(filter.add_term(term, node));
  }
  return filter;
}

Result<> Filter::add_term(const FieldRequirement& term, const std::string& node) {
  const auto& [path, value, equal] = term;
  if (!is_selectable(scope_.resource, path)) {
    return fail(Code::invalid, "field selector not supported: " + quote(path));
  }

  const bool by_name = equal && path == "metadata.name";
  const bool by_node = (equal && path == "spec.nodeName") || (by_name && scope_.resource == nodes);
  if (by_node && value != node) {
    return fail(Code::forbidden, "this agent serves the node " + quote(node) + ", not " +
                                     quote(value) + ": set --hostname-override");
  }
  if (by_name && scope_.name.empty() && !value.empty()) {
    scope_.name = value;
  } else if (!by_node) {
    const std::size_t dot = path.find('.');
    terms_.push_back({path.substr(0, dot), path.substr(dot + 1), value, equal});
  }
  return {};
}

bool Filter::covers(const ObjectId& id) const {
  return (scope_.name.empty() || id.name == scope_.name) && id.resource == scope_.resource &&
         (scope_.ns.empty() || id.ns == scope_.ns);
}

bool Filter::matches(const std::string& body) const {
  if (body.empty()) return false;
  if (terms_.empty() && labels_.empty()) return true;
  const Json object = Json::parse(body).value_or(Json());
  return labels_.matches(object["metadata"]["labels"]) &&
         std::ranges::all_of(terms_, [&](const Term& term) {
           return (object[term.section][term.field].string_or() == term.value) == term.equal;
         });
}

std::vector<const Holdings::Index::value_type*> Filter::candidates(const Holdings& holdings) const {
  std::vector<const Holdings::Index::value_type*> found;
  for (const auto& held : holdings.of(scope_.resource, scope_.ns)) {
    if (!held.second.hidden && covers(held.first)) found.push_back(&held);
  }
  return found;
}

}  // namespace keelson::edge::agent
