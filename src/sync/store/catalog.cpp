#include "catalog.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include <keelson/core/text.h>

#include "database.h"
#include "schema.h"
#include "selection.h"

namespace keelson::sync::sql {
namespace {

Kind kind_from_discovery(std::string_view text) {
  const Json json = Json::parse(text).value_or(Json());
  const auto one = [&](const char* name) { return std::string(json[name].string_or()); };
  const auto many = [&](const char* name) {
    std::vector<std::string> all;
    for (const Json& item : json[name].items()) all.emplace_back(item.string_or());
    return all;
  };
  return {{one("group"), one("version"), one("kind"), one("plural"), json["namespaced"].bool_or()},
          one("singular"),
          many("shortNames"),
          many("categories"),
          one("details")};
}

}  // namespace

std::string discovery_text(const Kind& kind) {
  return Json::object(
             {{"group", kind.resource.group},
              {"version", kind.resource.version},
              {"kind", kind.resource.kind},
              {"plural", kind.resource.plural},
              {"namespaced", kind.resource.namespaced},
              {"singular", kind.singular},
              {"shortNames", Json::Items(kind.short_names.begin(), kind.short_names.end())},
              {"categories", Json::Items(kind.categories.begin(), kind.categories.end())},
              {"details", kind.details}})
      .dump();
}

Result<Head> read_head(Connection& connection) {
  Head head;
  std::int64_t version = 0;
  KEELSON_TRY(connection.run(
      "SELECT version, position, trimmed, history_from, history_bytes FROM keelson_store", {},
      [&](const Row& row) {
        version = row.number(0);
        head = {row.number(1), row.number(2), row.optional(3), row.number(4)};
      }));
  KEELSON_TRY(check_schema(version));
  return head;
}

Result<Catalog> read_catalog(Connection& connection) {
  const Head head = KEELSON_TRY(read_head(connection));
  Catalog catalog{{}, head.position, head.trimmed, from_micros(head.from), head.bytes};
  KEELSON_TRY(connection.run(
      "SELECT name, epoch, writer, state, message, details, reported FROM stored_clusters "
      "ORDER BY name",
      {}, [&](const Row& row) {
        catalog.clusters.push_back({row.string(0), row.number(1), row.string(2), row.string(3),
                                    row.string(4), row.string(5), from_micros(row.number(6))});
      }));
  Rows clusters;
  for (const ClusterStatus& cluster : catalog.clusters) clusters.add({cluster.id});
  KEELSON_TRY(connection.run_each(
      "SELECT discovery, resource, state, message, current_at, pending, position, listed, objects "
      "FROM stored_kinds WHERE cluster = $1 ORDER BY resource",
      clusters, [&](std::size_t index, const Row& row) {
        catalog.clusters[index].kinds.push_back({kind_from_discovery(row.text(0)),
                                                 {row.string(1), row.string(2), row.string(3),
                                                  from_micros(row.optional(4)), row.number(5)},
                                                 row.string(6),
                                                 from_micros(row.optional(7)),
                                                 row.number(8)});
      }));
  return catalog;
}

Result<std::vector<Gap>> read_gaps(Connection& connection, const Filter& filter) {
  KEELSON_TRY(read_head(connection));
  const Selection selection = KEELSON_TRY(Selection::of(connection, filter));
  std::vector<Gap> gaps;
  KEELSON_TRY(
      connection.run("SELECT kind_id, began, ended, reason FROM stored_gaps ORDER BY began, id", {},
                     [&](const Row& row) {
                       if (const SelectedKind* kind = selection.kind(row.number(0))) {
                         gaps.push_back({kind->cluster, kind->name, from_micros(row.number(1)),
                                         from_micros(row.optional(2)), row.string(3)});
                       }
                     }));
  return gaps;
}

Result<> check_clusters(Connection& connection, std::span<const std::string> clusters) {
  if (clusters.empty()) return {};
  std::set<std::string> known;
  KEELSON_TRY(connection.run("SELECT name FROM stored_clusters", {},
                             [&](const Row& row) { known.insert(row.string(0)); }));
  for (const std::string& cluster : clusters) {
    // The others aren't named, since the caller may not be allowed to know them.
    if (!known.contains(cluster)) {
      return fail(Code::not_found, fmt::format("there is no cluster {}", quote(cluster)));
    }
  }
  return {};
}

}  // namespace keelson::sync::sql
