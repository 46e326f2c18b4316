#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <keelson/core/json.h>
#include <keelson/sync/query.h>

#include "terms.h"

namespace keelson::sync::serve {

/// What someone may read. An empty list is no limit.
struct Grant {
  std::string name;
  Words clusters;
  Words namespaces;
};

/// The mirror as one reader may see it, for one command or request. Nothing else reads objects
/// from the store, so a grant holds on every route. It borrows the `Reader`.
class View {
 public:
  /// A read that takes longer than `timeout` is `Code::timeout`.
  [[nodiscard]] static Result<View> open(Reader& reader, Grant grant = {},
                                         std::stop_token stop = {},
                                         std::optional<Duration> timeout = {});

  /// Leaves only these clusters, or all if there are none. One that is unknown, or not granted, is
  /// `Code::not_found` with those that are.
  [[nodiscard]] Result<> narrow(const Words& clusters);

  /// As it was at `open`, without what the grant hides.
  [[nodiscard]] const Catalog& catalog() const { return catalog_; }
  [[nodiscard]] Words cluster_ids() const;
  [[nodiscard]] const std::stop_token& stop() const { return stop_; }
  /// Whether every cluster of the view is still in the store.
  [[nodiscard]] Result<bool> still_whole() const;

  /// Each version of each kind once, the core group first.
  [[nodiscard]] const std::vector<Kind>& kinds() const { return kinds_; }
  /// By `Resource::name()`, or null.
  [[nodiscard]] const Kind* kind(std::string_view name) const;
  /// What kubectl takes: `po`, `deploy,svc`, `all`. The error lists the kinds that there are.
  [[nodiscard]] Result<std::vector<Kind>> resolve(std::string_view names) const;
  [[nodiscard]] Failure unknown_kind(std::string_view name) const;

  // An open filter is limited to the grant. One that names more is `Code::forbidden`.
  [[nodiscard]] Result<Page> find(Query query) const;
  [[nodiscard]] Result<HistoryPage> history(HistoryQuery query) const;
  [[nodiscard]] Result<std::vector<Gap>> gaps(const Words& kinds) const;

  /// A record's JSON, or other JSON of the same object, with its type and name.
  [[nodiscard]] Json object_of(const Record& record, std::string_view json) const;
  [[nodiscard]] Json object_of(const Record& record) const {
    return object_of(record, record.json);
  }

 private:
  View() = default;
  void keep_clusters(const Words& clusters);
  [[nodiscard]] Result<> confine_clusters(Filter& filter) const;
  [[nodiscard]] Result<> confine(Filter& filter) const;

  Reader* reader_ = nullptr;
  Grant grant_;
  std::stop_token stop_;
  std::optional<Duration> timeout_;
  Catalog catalog_;
  std::vector<Kind> kinds_;
  bool narrowed_ = false;
};

[[nodiscard]] Words names_of(const std::vector<Kind>& kinds);

/// Says which cluster an object is from, in the annotation that Clusterpedia's clients read.
void mark_cluster(Json& object, const std::string& cluster);

}  // namespace keelson::sync::serve
