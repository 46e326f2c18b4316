#include "bcs/tables.h"

#include <keelson/core/clock.h>

namespace keelson::sync::bcs {
namespace {

constexpr int notes_format = 1;
constexpr std::size_t rows_in_page = 500;

}  // namespace

Result<> Tables::each_row(const Layout& layout,
                          const std::function<Result<>(Key, const Json&)>& visit) const {
  for (std::size_t offset = 0;; offset += rows_in_page) {
    const std::string path =
        layout.collection_path() +
        "?field=resourceName,namespace,data&limit=" + std::to_string(rows_in_page) +
        "&offset=" + std::to_string(offset);
    const Json rows = KEELSON_TRY(endpoint_.send({"GET", path}));
    if (!rows.is_array() && !rows.is_null()) {
      return fail({Code::malformed, "the answer is not a list", "GET " + path});
    }
    for (const Json& row : rows.items()) {
      Key key{std::string(row["namespace"].string_or()),
              std::string(row["resourceName"].string_or())};
      // A path without its name would mean every row.
      if (!key.name.empty()) KEELSON_TRY(visit(std::move(key), row["data"]));
    }
    if (rows.size() != rows_in_page) return {};
  }
}

Result<Json> Tables::data_at(const std::string& path) const {
  const Result<Json> found = endpoint_.send({"GET", path});
  if (failed_with(found, Code::not_found)) return Json();
  const Json row = KEELSON_TRY(found);
  return row.contains("data") ? row["data"] : row;
}

Layout Tables::notes_of(const std::string& cluster) const {
  return {env_, cluster, {.kind = notes_type, .namespaced = false}};
}

Result<Json> Tables::note(const std::string& cluster, const std::string& name) const {
  Json data = KEELSON_TRY(data_at(notes_of(cluster).row_path({.name = name})));
  if (data.get("format").int_or() > notes_format) {
    return fail(Code::invalid, "a later release of Keelson has written this store; upgrade");
  }
  return data;
}

Result<> Tables::put_note(const std::string& cluster, const std::string& name, Json data) const {
  data["format"] = notes_format;
  return endpoint_.send_all({notes_of(cluster).put({.name = name}, data)});
}

Result<> Tables::put_holder(const std::string& cluster, const Holder& who) const {
  return put_note(cluster, "writer",
                  Json::object({{"epoch", who.epoch},
                                {"writer", who.writer},
                                {"state", who.state},
                                {"reported", format_micro_time(Clock::system().wall())}}));
}

Result<> Tables::put_position(const std::string& cluster, const Resource& resource,
                              const std::string& position) const {
  return put_note(cluster, "kind." + resource.name(),
                  Json::object({{"group", resource.group},
                                {"kind", resource.kind},
                                {"plural", resource.plural},
                                {"namespaced", resource.namespaced},
                                {"position", position}}));
}

}  // namespace keelson::sync::bcs
