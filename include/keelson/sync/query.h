#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/selector.h>
#include <keelson/sync/store.h>

namespace keelson::sync {

/// A place in a store's one sequence of changes. It rises in the order of commits, over all
/// clusters and kinds, so whoever has seen a position has seen all before it.
using Position = std::int64_t;

struct KindStatus {
  Kind kind;
  Progress progress;
  std::string position;        ///< The source's own, where its writer resumes.
  std::optional<Time> listed;  ///< When the last complete list ended. Absent: none has yet.
  std::int64_t objects = 0;
};

struct ClusterStatus {
  std::string id;
  std::int64_t epoch = 0;
  std::string writer;
  std::string state;
  std::string message;
  std::string details;
  Time reported;                  ///< When its writer last claimed or reported.
  std::vector<KindStatus> kinds;  ///< By name.
};

/// What a store holds.
struct Catalog {
  std::vector<ClusterStatus> clusters;  ///< By ID.
  Position position = 0;                ///< Of the last change.
  Position trimmed = 0;                 ///< Changes up to here are no longer told.
  std::optional<Time> history_from;     ///< If history was trimmed, the earliest time to ask for.
  std::int64_t history_bytes = 0;       ///< What `Retention::bytes` is compared with.
};

/// A condition on a field. A string is compared by its content and any other value by its JSON,
/// and a field that is absent or null counts as "".
struct FieldTerm {
  enum class Operator { in, not_in, exists, does_not_exist, contains };

  /// At an array, a number picks one item. `*` or any other step goes into every item, as does the
  /// end of the path: `spec`, `containers`, `image`. `not_in` holds if no value is in `values`.
  std::vector<std::string> path;
  Operator op = Operator::in;
  std::vector<std::string> values;
};

/// Which objects are meant. Every part must hold, an empty part always does, and a list holds if
/// any of its entries does. A list has at most `max_filter_values` entries.
struct Filter {
  std::vector<std::string> kinds;       ///< As `Resource::name()`. An unknown one has no objects.
  std::vector<std::string> clusters;    ///< An unknown one is `Code::not_found`.
  std::vector<std::string> namespaces;  ///< "" stands for cluster-scoped objects.
  std::vector<std::string> names;
  std::vector<std::string> name_parts;  ///< The name contains each of these.
  std::vector<std::string> uids;
  Selector labels;
  std::vector<FieldTerm> fields;  ///< All must hold. They have no index.
  /// One owner reference fits all three.
  std::vector<std::string> owner_uids;
  std::vector<std::string> owner_names;
  std::string owner_kind;
  std::optional<Time> created_since;   ///< Inclusive.
  std::optional<Time> created_before;  ///< Exclusive.
};

inline constexpr std::size_t max_filter_values = 5000;

struct Order {
  enum class By { cluster, kind, ns, name, created };
  By by = By::cluster;
  bool descending = false;
};

struct Query {
  Filter filter;
  std::optional<Time> at;    ///< As things were then. Before the history kept: `Code::expired`.
  std::vector<Order> order;  ///< Ties go by cluster, kind, namespace and name.
  std::size_t limit = 500;   ///< Above 0. A page also ends at about 32 MB.
  std::string after;         ///< `Page::next` of the same query.
  std::size_t offset = 0;    ///< Matches to skip first.
  bool with_json = true;
  bool count_remaining = false;
};

/// One state of one object.
struct Record {
  std::string cluster;
  std::string kind;
  Key key;
  std::string uid;
  std::optional<Time> created;
  Time changed;      ///< When the store learned of this state.
  std::string json;  ///< Byte for byte what was written.
};

struct Page {
  std::vector<Record> records;
  std::string next;  ///< Empty on the last page. Safe in a URL.
  /// Every page of a query shows the store at this position, so a watch may follow from it. If
  /// history is trimmed past it meanwhile, the next page is `Code::expired`.
  Position position = 0;
  std::optional<std::int64_t> remaining;  ///< Matches after this page, if asked for.
};

/// One entry of history. An object that is replaced under its name is `deleted`, then `added`.
struct Revision {
  enum class Type { added, modified, deleted };

  Position position = 0;
  Type type = Type::added;
  Record record;         ///< The state after the change. For `deleted`, the last one.
  std::string previous;  ///< The JSON before the change, if asked for. Empty for `added`.
  bool listed = false;   ///< A list found it, so it may have happened earlier.
  /// Whether the object passed the filter before and after. At least one is true. For a watch,
  /// only `matches` means ADDED, both MODIFIED, and only `matched` DELETED.
  bool matched = false;
  bool matches = false;
};

/// Serves watches (`after`), one object's history (a filter that names it) and timelines (`since`
/// and `until`, with a `Query` at `since` for what was there already).
struct HistoryQuery {
  Filter filter;
  std::optional<Position> after;   ///< Exclusive. Below `Catalog::trimmed`: `Code::expired`.
  std::optional<Position> before;  ///< Exclusive.
  std::optional<Time> since;       ///< Inclusive.
  std::optional<Time> until;       ///< Inclusive.
  bool newest_first = false;
  std::size_t limit = 500;  ///< Above 0. A page also ends at about 32 MB.
  bool with_json = true;
  bool with_previous = false;
};

struct HistoryPage {
  std::vector<Revision> revisions;
  bool more = false;
  /// How far it looked: the next `after`, or with `newest_first` the next `before`.
  Position reached = 0;
};

/// A time in which changes of a kind may have been missed.
struct Gap {
  std::string cluster;
  std::string kind;
  Time from;
  std::optional<Time> until;  ///< Absent while it lasts.
  std::string reason;
};

/// Reads a SQL store, while others write it. Thread-safe. Each call sees one moment.
class Reader {
 public:
  Reader() = default;
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  virtual ~Reader() = default;

  [[nodiscard]] virtual Result<Catalog> catalog() = 0;
  /// `Catalog::position` alone. It is cheap enough to ask for every few milliseconds.
  [[nodiscard]] virtual Result<Position> position() = 0;
  [[nodiscard]] virtual Result<Page> find(const Query& query, std::stop_token stop = {}) = 0;
  [[nodiscard]] virtual Result<HistoryPage> history(const HistoryQuery& query,
                                                    std::stop_token stop = {}) = 0;
  /// Those of the filter's clusters and kinds, oldest first.
  [[nodiscard]] virtual Result<std::vector<Gap>> gaps(const Filter& filter) = 0;
};

/// Opens `sqlite:FILE` or `postgres://…` for reading only. A store that isn't there is
/// `Code::not_found`.
[[nodiscard]] Result<std::unique_ptr<Reader>> open_reader(const std::string& url);

}  // namespace keelson::sync
