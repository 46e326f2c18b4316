#include "server_tables.h"

#include <memory>

#include <keelson/core/text.h>

namespace keelson::cli {
namespace {

constexpr std::size_t max_event_bytes = std::size_t{64} << 20;

Result<RawRequest> table_request(const Scope& scope) {
  for (const std::string& part : {scope.ns, scope.name}) {
    if (part == "." || part == ".." || part.find_first_of("/%") != std::string::npos) {
      return fail(Code::invalid, quote(part) + " can't be a name: it is . or .., or holds / or %");
    }
  }
  const Resource& resource = scope.resource;
  RawRequest request{.path = resource.group.empty() ? "/api" : "/apis",
                     .accept = "application/json;as=Table;v=v1;g=meta.k8s.io,application/json"};
  for (const std::string& part :
       {resource.group, resource.version, std::string(scope.ns.empty() ? "" : "namespaces"),
        scope.ns, resource.plural, scope.name}) {
    if (!part.empty()) request.path += "/" + net::percent_encode(part);
  }
  if (!scope.labels.empty()) request.query.emplace_back("labelSelector", scope.labels);
  if (!scope.fields.empty()) request.query.emplace_back("fieldSelector", scope.fields);
  return request;
}

Failure failed_to(const std::string& verb, const Scope& scope, Error error) {
  error.operation = printable(verb + " " + scope.resource.name());
  if (!scope.name.empty()) error.operation += " " + printable(Key{scope.ns, scope.name}.text());
  return fail(std::move(error));
}

Result<Json> fetch_table(const Client& client, const RawRequest& request, std::stop_token stop) {
  return Json::parse(KEELSON_TRY(client.request(request, stop)).body);
}

Result<Object> make_row(Json metadata, const Json& columns, const Json& values) {
  metadata.erase("managedFields");
  metadata.erase("annotations");
  Json row = Json::object({{"metadata", std::move(metadata)}});
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Json& value = values[i];
    row["cells"].push_back(Json::array(
        {columns[i]["name"], value.is_string() || value.is_null() ? value : Json(value.dump()),
         columns[i]["priority"].int_or() > 0, columns[i]["format"].string_or() == "name"}));
  }
  return Object::from_json(row);
}

// A watch names the columns only in its first event, so they are kept in `columns`.
Result<std::vector<Object>> rows_in(const Json& answer, Json& columns) {
  std::vector<Object> rows;
  if (answer["kind"] == "Table" && answer["apiVersion"] == "meta.k8s.io/v1") {
    if (!answer["columnDefinitions"].empty()) columns = answer["columnDefinitions"];
    for (const Json& row : answer["rows"].items()) {
      rows.push_back(KEELSON_TRY(make_row(row["object"]["metadata"], columns, row["cells"])));
    }
    return rows;
  }
  // An aggregated API may have no tables.
  const Json plain = Json::array({Json::object({{"name", "Name"}, {"format", "name"}}),
                                  Json::object({{"name", "Created At"}})});
  const Json objects =
      answer["metadata"].contains("name") ? Json::array({answer}) : answer["items"];
  for (const Json& object : objects.items()) {
    const Json& metadata = object["metadata"];
    const Json values = Json::array({metadata["name"], metadata["creationTimestamp"]});
    rows.push_back(KEELSON_TRY(make_row(metadata, plain, values)));
  }
  return rows;
}

Result<std::string> list_rows(const Client& client, const Scope& scope, Json& columns,
                              const ListWatch::EachItem& each, const std::stop_token& stop) {
  for (std::string next;;) {
    RawRequest request = KEELSON_TRY(table_request(scope));
    request.query.emplace_back("limit", "500");
    if (!next.empty()) request.query.emplace_back("continue", next);
    const Json page = KEELSON_TRY(fetch_table(client, request, stop));
    const std::vector<Object> rows = KEELSON_TRY(rows_in(page, columns));
    for (const Object& row : rows) each(row);
    next = page["metadata"]["continue"].string_or();
    if (next.empty()) return std::string(page["metadata"]["resourceVersion"].string_or());
  }
}

Result<> pass_on_event(std::string_view line, Json& columns, const ListWatch::EachEvent& each) {
  const Json event = KEELSON_TRY(Json::parse(line));
  const std::string_view type = event["type"].string_or();
  const Json& object = event["object"];
  if (type == "ERROR") {
    return fail(object["code"] == 410 ? Code::expired : Code::unknown,
                printable(object["message"].string_or()));
  }
  if (type == "BOOKMARK") {
    each({EventType::bookmark, KEELSON_TRY(make_row(object["metadata"], {}, {}))});
    return {};
  }
  const std::vector<Object> rows = KEELSON_TRY(rows_in(object, columns));
  for (const Object& row : rows) {
    each({type == "DELETED" ? EventType::deleted : EventType::modified, row});
  }
  return {};
}

Result<> watch_rows(const Client& client, const Scope& scope, const WatchOptions& options,
                    Json& columns, const ListWatch::EachEvent& each, const std::stop_token& stop) {
  using std::chrono::seconds;
  const seconds timeout = options.timeout > seconds(0) ? options.timeout : seconds(450);
  RawRequest request = KEELSON_TRY(table_request(scope));
  request.query.insert(request.query.end(), {{"watch", "true"},
                                             {"allowWatchBookmarks", "true"},
                                             {"resourceVersion", options.resource_version},
                                             {"timeoutSeconds", std::to_string(timeout.count())}});
  net::ResponseStream body = KEELSON_TRY(client.stream(request, stop));
  each({.type = EventType::bookmark});
  const net::Deadline deadline = std::chrono::steady_clock::now() + timeout + seconds(30);
  for (std::string line; line.size() <= max_event_bytes;) {
    std::string_view chunk = KEELSON_TRY(body.read(stop, deadline));
    if (chunk.empty()) return {};
    for (std::size_t end = 0; (end = chunk.find('\n')) != std::string_view::npos; line.clear()) {
      KEELSON_TRY(pass_on_event(line.append(chunk.substr(0, end)), columns, each));
      chunk.remove_prefix(end + 1);
    }
    line += chunk;
  }
  return fail(Code::limit_exceeded, "an event is longer than 64 MiB");
}

}  // namespace

ListWatch list_watch_rows(const Client& client, const Scope& scope) {
  const auto columns = std::make_shared<Json>();
  ListWatch source;
  source.list = [=](const ListWatch::EachItem& each, std::stop_token stop) -> Result<std::string> {
    auto version = list_rows(client, scope, *columns, each, stop);
    if (!version) return failed_to("list", scope, version.error());
    return version;
  };
  source.watch = [=](const WatchOptions& options, const ListWatch::EachEvent& each,
                     std::stop_token stop) -> Result<> {
    const Result<> ended = watch_rows(client, scope, options, *columns, each, stop);
    if (!ended) return failed_to("watch", scope, ended.error());
    return {};
  };
  return source;
}

Result<Object> get_row(const Client& client, const Scope& scope) {
  const auto table = fetch_table(client, KEELSON_TRY(table_request(scope)), {});
  if (!table) return failed_to("get", scope, table.error());
  Json columns;
  const std::vector<Object> rows = KEELSON_TRY(rows_in(*table, columns));
  if (rows.empty()) return failed_to("get", scope, {Code::malformed, "the answer has no row"});
  return rows[0];
}

std::vector<Cell> cells_of_row(const Json& row) {
  std::vector<Cell> cells;
  for (const Json& cell : row["cells"].items()) {
    const auto at = [&](std::size_t index) -> const Json& { return cell[index]; };
    cells.push_back({std::string(at(0).string_or()), std::string(at(1).string_or()),
                     at(2).bool_or(), at(3).bool_or()});
  }
  return cells;
}

}  // namespace keelson::cli
