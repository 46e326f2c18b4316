#include "filter.h"

#include <algorithm>

#include <keelson/core/text.h>

namespace keelson::scheduler {
namespace {

struct SelectableField {
  std::optional<Kind> kind;
  std::string_view path;
  std::string_view fallback;
};

constexpr std::array<SelectableField, 13> selectable_fields{{
    {std::nullopt, "metadata.name"},
    {std::nullopt, "metadata.namespace"},
    {Kind::node, "spec.unschedulable", "false"},
    {Kind::ns, "status.phase"},
    {Kind::service, "spec.clusterIP"},
    {Kind::service, "spec.type", "ClusterIP"},
    {Kind::pod, "spec.hostNetwork", "false"},
    {Kind::pod, "spec.nodeName"},
    {Kind::pod, "spec.restartPolicy", "Always"},
    {Kind::pod, "status.phase"},
    {Kind::pod, "status.podIP"},
    {Kind::replication_controller, "status.replicas", "0"},
    {Kind::replica_set, "status.replicas", "0"},
}};

}  // namespace

Result<Filter::Term> Filter::resolve(Kind kind, FieldRequirement given) {
  Term term{.value = std::move(given.value), .equal = given.equal};
  std::string known;
  for (const SelectableField& field : selectable_fields) {
    if (field.kind.value_or(kind) != kind) continue;
    if (field.path == "metadata.namespace" && !info(kind).namespaced) continue;
    known.append(known.empty() ? "" : ", ").append(field.path);
    if (field.path != given.field) continue;
    term.path = field.path;
    term.fallback = field.fallback;
  }
  if (term.path.empty()) {
    return fail(Code::invalid, std::string(info(kind).plural) + " can't be selected by " +
                                   quote(given.field) + ", only by " + known);
  }
  return term;
}

Result<Filter> Filter::parse(Kind kind, const Options& options) {
  Filter filter;
  filter.labels_ = KEELSON_TRY(Selector::parse(options.label_selector));
  for (FieldRequirement& term : KEELSON_TRY(parse_field_selector(options.field_selector))) {
    filter.fields_.push_back(KEELSON_TRY(resolve(kind, std::move(term))));
  }
  return filter;
}

bool Filter::matches(const Json& manifest) const {
  return labels_.matches(manifest["metadata"]["labels"]) &&
         std::ranges::all_of(fields_, [&](const Term& term) {
           const std::size_t dot = term.path.find('.');
           const Json& field = manifest[term.path.substr(0, dot)][term.path.substr(dot + 1)];
           const bool same = field.is_bool() || field.is_number()
                                 ? field.dump() == term.value
                                 : field.string_or(term.fallback) == term.value;
           return same == term.equal;
         });
}

}  // namespace keelson::scheduler
