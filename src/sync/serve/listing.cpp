#include "listing.h"

#include <keelson/core/age.h>
#include <keelson/core/text.h>

namespace keelson::sync::serve {
namespace {

constexpr std::int64_t first_version = 1'000'000'000'000'000;

Json only_metadata(Json object) {
  return Json::object({{"apiVersion", "meta.k8s.io/v1"},
                       {"kind", "PartialObjectMetadata"},
                       {"metadata", std::move(object["metadata"])}});
}

// The `as=` of the first media type that we can send: empty for plain JSON.
std::optional<std::string> accepted_form(std::string_view accept) {
  if (trim(accept).empty()) return "";
  for (const std::string& entry : comma_separated(accept)) {
    Words parts;
    for (const std::string_view part : split(entry, ';')) parts.emplace_back(trim(part));
    if (!has_word({"application/json", "application/*", "*/*"}, parts[0])) continue;
    if (entry.find("as=") == std::string::npos) return "";
    for (const char* form : {"Table", "PartialObjectMetadata", "PartialObjectMetadataList"}) {
      if (has_word(parts, "v=v1") && has_word(parts, std::string("as=") + form)) return form;
    }
  }
  return std::nullopt;
}

TableRow cells_of_any_kind(const Json& object, Time now) {
  const auto type = split(object["apiVersion"].string_or(), '/');
  const auto created = parse_time(object["metadata"]["creationTimestamp"].string_or());
  return {{"Group", type.size() == 2 ? type[0] : ""},
          {"Version", type.back()},
          {"Kind", object["kind"].string_or()},
          {"Namespace", object["metadata"]["namespace"].string_or()},
          {"Name", object["metadata"]["name"].string_or()},
          {"Age", created && *created > Time() ? format_age(now - *created) : "<unknown>"}};
}

}  // namespace

std::string version_of(Position position) { return std::to_string(first_version + position); }

Result<Position> position_of(std::string_view version) {
  const std::int64_t number = KEELSON_TRY(count_of("resourceVersion", version));
  if (number >= first_version) return number - first_version;
  return fail(Code::expired, "that resource version is a cluster's own; list again");
}

Result<Presenter> Presenter::negotiate(const Exchange& exchange, const Kind* kind,
                                       std::optional<Time> at) {
  const auto form = accepted_form(net::find_header(exchange.request.headers, "accept"));
  if (!form) return fail({.message = "only application/json is offered", .status = 406});
  Presenter presenter(exchange);
  if (!form->empty()) presenter.form_ = form == "Table" ? Form::table : Form::metadata;
  if (form->empty() && is_set(exchange.request, "onlyMetadata"))
    presenter.form_ = Form::typed_metadata;
  if (presenter.tabular()) presenter.in_rows_ = exchange.request.parameter("includeObject");
  presenter.at_ = at;
  if (kind != nullptr) {
    presenter.resource_ = kind->resource;
    presenter.columns_.emplace(*kind);
  }
  return presenter;
}

TableRow Presenter::cells(const std::string& cluster, const Json& object) const {
  const Time now = at_.value_or(exchange_->clock.wall());
  TableRow row = columns_ ? columns_->row(object, now) : cells_of_any_kind(object, now);
  if (exchange_->show_cluster) row.insert(row.begin(), {"Cluster", cluster});
  return row;
}

Json Presenter::empty_list() const {
  if (form_ == Form::object || form_ == Form::typed_metadata) {
    return Json::object(
        {{"apiVersion", resource_.api_version()}, {"kind", resource_.kind + "List"}});
  }
  Json list = Json::object({{"apiVersion", "meta.k8s.io/v1"},
                            {"kind", tabular() ? "Table" : "PartialObjectMetadataList"}});
  if (!tabular()) return list;
  for (const TableCell& cell : cells("", Json())) {
    list["columnDefinitions"].push_back(
        Json::object({{"name", cell.heading},
                      {"type", cell.value.is_int() ? "integer" : "string"},
                      {"format", cell.heading == "Name" ? "name" : ""},
                      {"description", ""},
                      {"priority", cell.wide ? 1 : 0}}));
  }
  return list;
}

Json Presenter::item(const std::string& cluster, Json object) const {
  if (exchange_->show_cluster) mark_cluster(object, cluster);
  if (form_ == Form::metadata) return only_metadata(std::move(object));
  if (form_ == Form::object) return object;
  if (form_ == Form::typed_metadata) {
    std::erase_if(object.edit_members(), [](const auto& member) {
      return !has_word({"apiVersion", "kind", "metadata"}, member.first);
    });
    return object;
  }
  Json row;
  for (TableCell& cell : cells(cluster, object)) row["cells"].push_back(std::move(cell.value));
  if (in_rows_ == "Object") {
    row["object"] = std::move(object);
  } else if (in_rows_ != "None") {
    object["metadata"].erase("managedFields");
    row["object"] = only_metadata(std::move(object));
  }
  return row;
}

Json Presenter::alone(const std::string& cluster, Json object) const {
  if (!tabular()) return item(cluster, std::move(object));
  Json table = empty_list();
  table["metadata"]["resourceVersion"] = object.get("metadata")["resourceVersion"].string_or();
  table["rows"].push_back(item(cluster, std::move(object)));
  return table;
}

Json list_frame(const Presenter& presenter, const Search& search, const Page& page) {
  Json list = presenter.empty_list();
  Json& metadata = list["metadata"];
  metadata["resourceVersion"] = version_of(page.position);
  if (const std::string token = search.continue_token(page); search.paged && !token.empty()) {
    metadata["continue"] = token;
  }
  if (page.remaining) metadata["remainingItemCount"] = *page.remaining;
  return list;
}

Answer answer_list(Exchange& exchange, const Search& search, const Presenter& presenter,
                   const std::function<Json(const Page&)>& frame) {
  const View& view = exchange.view;
  const auto items_of = [&view, presenter](const Page& page) {
    std::string text;
    for (const Record& record : page.records) {
      text.append(text.empty() ? "" : ",");
      text.append(presenter.item(record.cluster, view.object_of(record)).dump());
    }
    return text;
  };
  const Page first = KEELSON_TRY(view.find(search.query));
  std::string start = frame(first).dump();
  start.pop_back();
  start += (presenter.tabular() ? ",\"rows\":[" : ",\"items\":[") + items_of(first);
  net::ServerResponse response{.content_type = "application/json"};
  if (search.paged || first.next.empty()) {
    response.body = std::move(start) + "]}\n";
    return response;
  }
  Query rest = search.query;
  rest.after = first.next;
  rest.offset = 0;
  response.stream = [&view, items_of, start = std::move(start), rest](const auto& send) mutable {
    bool heard = send(start);
    while (heard && !rest.after.empty()) {
      // The status is sent already. Throwing cuts the body short, which the client notices.
      const Page page = view.find(rest).value();
      heard = page.records.empty() || send("," + items_of(page));
      rest.after = page.next;
    }
    send("]}\n");
  };
  return response;
}

}  // namespace keelson::sync::serve
