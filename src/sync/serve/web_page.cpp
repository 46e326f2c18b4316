#include "freshness.h"
#include "page_data.h"
#include "routes.h"

namespace keelson::sync::serve {
namespace {

constexpr std::pair<std::string_view, std::string_view> web_files[] = {
#include "web_files.inc"
};

const char* media_type(std::string_view name) {
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  return name.ends_with(".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

Json catalog_data(const Exchange& exchange) {
  const Words kinds = names_of(exchange.view.kinds());
  Json clusters = Json::array();
  for (const Freshness& one : freshness_of(exchange.view.catalog(), kinds, exchange.now)) {
    clusters.push_back(
        Json::object({{"id", one.cluster}, {"stale", one.stale}, {"freshness", one.text}}));
  }
  return Json::object({{"clusters", clusters}, {"kinds", Json::Items(kinds.begin(), kinds.end())}});
}

Result<Json> page_data(Exchange& exchange, const std::string& name) {
  if (name == "catalog") return catalog_data(exchange);
  if (name == "timeline") return timeline_data(exchange);
  if (name == "history") return history_data(exchange);
  if (name == "change") return change_data(exchange);
  return fail(Code::not_found, "the page has no such data");
}

}  // namespace

std::optional<net::ServerResponse> web_file(Segments path) {
  if (!path.empty() && (path.size() != 2 || path[0] != "ui")) return std::nullopt;
  const std::string wanted = path.empty() ? "index.html" : path[1];
  for (const auto& [name, content] : web_files) {
    if (name != wanted) continue;
    return net::ServerResponse{.content_type = media_type(name), .body = std::string(content)};
  }
  return std::nullopt;
}

Answer answer_page(Exchange& exchange, Segments path) {
  return json_response(KEELSON_TRY(page_data(exchange, path.size() == 1 ? path[0] : "")));
}

std::int64_t unix_millis(Time time) {
  return std::chrono::floor<std::chrono::milliseconds>(time).time_since_epoch().count();
}

const char* change_name(Revision::Type type) {
  if (type == Revision::Type::modified) return "modified";
  return type == Revision::Type::added ? "added" : "deleted";
}

Result<Json> gaps_data(const View& view, const Words& kinds) {
  Json gaps = Json::array();
  for (const Gap& gap : KEELSON_TRY(view.gaps(kinds))) {
    gaps.push_back(Json::object({{"cluster", gap.cluster},
                                 {"kind", gap.kind},
                                 {"from", unix_millis(gap.from)},
                                 {"until", gap.until ? Json(unix_millis(*gap.until)) : Json()},
                                 {"reason", gap.reason}}));
  }
  return gaps;
}

}  // namespace keelson::sync::serve
