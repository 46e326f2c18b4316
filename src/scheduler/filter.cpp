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

Result<Filter::Term> Filter::parse_term(Kind kind, std::string_view& text) {
  const std::size_t sign = text.find_first_of("=,");
  if (sign == std::string_view::npos || text[sign] == ',') {
    return fail(Code::invalid, "a field selector's terms look like a=b or a!=b, which " +
                                   quote(text.substr(0, sign)) + " does not");
  }
  Term term{.equal = sign == 0 || text[sign - 1] != '!'};
  const std::string_view path = text.substr(0, term.equal ? sign : sign - 1);
  std::string known;
  for (const SelectableField& field : selectable_fields) {
    if (field.kind.value_or(kind) != kind) continue;
    if (field.path == "metadata.namespace" && !info(kind).namespaced) continue;
    known.append(known.empty() ? "" : ", ").append(field.path);
    if (field.path != path) continue;
    term.path = field.path;
    term.fallback = field.fallback;
  }
  if (term.path.empty()) {
    return fail(Code::invalid, std::string(info(kind).plural) + " can't be selected by " +
                                   quote(path) + ", only by " + known);
  }
  text.remove_prefix(sign + 1);
  if (term.equal && text.starts_with('=')) text.remove_prefix(1);
  for (; !text.empty() && text.front() != ','; text.remove_prefix(1)) {
    const bool escaped =
        text.starts_with("\\\\") || text.starts_with("\\,") || text.starts_with("\\=");
    if (!escaped && (text.front() == '\\' || text.front() == '=')) {
      return fail(Code::invalid, R"(in a field selector's value, write \\, \, and \= )"
                                 "for those three characters");
    }
    if (escaped) text.remove_prefix(1);
    term.value += text.front();
  }
  return term;
}

Result<Filter> Filter::parse(Kind kind, const Options& options) {
  if (options.field_selector.size() > Selector::max_bytes) {
    return fail(Code::limit_exceeded, "a field selector may take 64 KiB");
  }
  Filter filter;
  filter.labels_ = KEELSON_TRY(Selector::parse(options.label_selector));
  for (std::string_view rest = options.field_selector; !rest.empty();) {
    if (rest.front() == ',') {
      rest.remove_prefix(1);
    } else {
      filter.fields_.push_back(KEELSON_TRY(parse_term(kind, rest)));
    }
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
