#include "owners.h"

#include <keelson/core/text.h>

namespace keelson::sync::serve {
namespace {

Result<Words> uids_where(const View& view, Filter filter, const Query& within) {
  filter.clusters = within.filter.clusters;
  const Page page = KEELSON_TRY(view.find({.filter = std::move(filter),
                                           .at = within.at,
                                           .limit = max_filter_values,
                                           .with_json = false}));
  if (!page.next.empty()) {
    return fail(Code::limit_exceeded, "over " + std::to_string(max_filter_values) +
                                          " owners match; name a cluster or a namespace");
  }
  Words uids;
  for (const Record& record : page.records) {
    if (!record.uid.empty()) uids.push_back(record.uid);
  }
  return uids;
}

// Pods are many, and own next to nothing.
Result<Words> owned_owners(const View& view, Filter owned_by, const Query& within) {
  owned_by.kinds = names_of(view.kinds());
  std::erase(owned_by.kinds, "pods");
  if (owned_by.kinds.empty()) return Words();
  owned_by.namespaces = within.filter.namespaces;
  return uids_where(view, std::move(owned_by), within);
}

void set_owners(Filter& filter, Words uids) {
  if (uids.empty()) match_nothing(filter);
  filter.owner_uids = std::move(uids);
  filter.owner_names.clear();
  filter.owner_kind.clear();
}

}  // namespace

Result<> raise_owner(const View& view, Query& query, std::int64_t levels) {
  if (levels < 0 || levels > max_owner_depth) {
    return fail(Code::invalid, "an owner's seniority is 0 to " + std::to_string(max_owner_depth));
  }
  Filter& filter = query.filter;
  for (; levels > 0 && !(filter.owner_uids.empty() && filter.owner_names.empty()); --levels) {
    const Filter owned_by{.owner_uids = filter.owner_uids,
                          .owner_names = filter.owner_names,
                          .owner_kind = filter.owner_kind};
    set_owners(filter, KEELSON_TRY(owned_owners(view, owned_by, query)));
  }
  return {};
}

Result<> keep_descendants(const View& view, Query& query, std::string_view owner) {
  const auto parts = split(owner, '/');
  if (parts.size() != 2 || parts[0].empty() || parts[1].empty()) {
    return fail(Code::invalid, "the owner " + quote(owner) + " is not KIND/NAME, like deploy/web");
  }
  const std::vector<Kind> kinds = KEELSON_TRY(view.resolve(parts[0]));
  Filter roots{.kinds = names_of(kinds), .names = {std::string(parts[1])}};
  if (kinds[0].resource.namespaced) roots.namespaces = query.filter.namespaces;
  Words generation = KEELSON_TRY(uids_where(view, roots, query));
  Words all;
  for (std::int64_t depth = 0; depth <= max_owner_depth && !generation.empty(); ++depth) {
    all.insert(all.end(), generation.begin(), generation.end());
    generation = KEELSON_TRY(owned_owners(view, {.owner_uids = generation}, query));
  }
  set_owners(query.filter, std::move(all));
  return {};
}

}  // namespace keelson::sync::serve
