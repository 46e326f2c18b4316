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
  for (const std::string_view term : split(fields, ',')) {
    if (!term.empty()) KEELSON_TRY(filter.add_term(term, node));
  }
  return filter;
}

Result<> Filter::add_term(std::string_view text, const std::string& node) {
  const std::size_t sign = text.find('=');
  std::string_view path = text.substr(0, sign);
  const bool equal = !path.ends_with('!');
  if (!equal) path.remove_suffix(1);
  if (sign == std::string_view::npos || !is_selectable(scope_.resource, path)) {
    return fail(Code::invalid, "field selector not supported: " + quote(text));
  }
  std::string_view value = text.substr(sign + 1);
  if (equal && value.starts_with('=')) value.remove_prefix(1);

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
    terms_.push_back({std::string(path.substr(0, dot)), std::string(path.substr(dot + 1)),
                      std::string(value), equal});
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
