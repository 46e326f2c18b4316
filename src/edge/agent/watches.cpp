#include "agent/watches.h"

#include <algorithm>
#include <utility>

#include <keelson/core/text.h>

namespace keelson::edge::agent {
namespace {

constexpr std::int64_t longest_watch_seconds = 3600;

Result<std::uint64_t> number_parameter(const Exchange& exchange, const std::string& name) {
  const std::string text = exchange.request.parameter(name);
  const auto number = text.empty() ? 0 : parse_int(text).value_or(-1);
  if (number < 0) return fail(Code::invalid, name + " must be a number, not " + quote(text));
  return static_cast<std::uint64_t>(number);
}

std::string at_version(const std::string& body, std::uint64_t version) {
  Json object = Json::parse(body).value_or(Json());
  object["metadata"]["resourceVersion"] = std::to_string(version);
  return object.dump();
}

}  // namespace

std::string watch_event(std::string_view type, std::string_view object) {
  std::string line;
  line.reserve(object.size() + 32);
  line.append(R"({"type":")").append(type).append(R"(","object":)").append(object).append("}\n");
  return line;
}

std::string list_opening(const Resource& resource, std::uint64_t version) {
  return R"({"kind":")" + resource.kind + R"(List","apiVersion":")" + resource.api_version() +
         R"(","metadata":{"resourceVersion":")" + std::to_string(version) + R"("},"items":[)";
}

Result<> Watches::list(const Exchange& exchange, const Resource& resource) const {
  const Filter filter = KEELSON_TRY(Filter::parse(exchange, holdings_.node()));
  // All is read before any is sent, so that damage is an error and never a shorter list.
  std::vector<std::string> items;
  for (const auto* held : filter.candidates(holdings_)) {
    std::string body = KEELSON_TRY(holdings_.body(held->first));
    if (!filter.matches(body)) continue;
    if (!items.empty()) body.insert(0, ",");
    items.push_back(std::move(body));
  }
  exchange.reply->begin(200, json_type);
  exchange.reply->write(list_opening(resource, holdings_.standing().version));
  for (std::string& item : items) exchange.reply->write(std::move(item));
  exchange.reply->write("]}");
  exchange.reply->finish();
  return {};
}

Result<std::vector<std::string>> Watches::events_since(const Filter& filter,
                                                       std::uint64_t version) const {
  const Standing& standing = holdings_.standing();
  const auto too_old = [&] {
    return fail(Code::expired, "too old resource version: " + std::to_string(version) + " (" +
                                   std::to_string(standing.version) + ")");
  };
  if (version != 0 && (version < standing.last_removal || version > standing.version)) {
    return too_old();
  }
  auto candidates = filter.candidates(holdings_);
  std::ranges::sort(candidates, {}, [](const auto* held) { return held->second.version; });
  std::vector<std::string> events;
  for (const auto* held : candidates) {
    if (held->second.version <= version) continue;
    const std::string body = KEELSON_TRY(holdings_.body(held->first));
    const bool is_new = held->second.first_version > version;
    if (filter.matches(body)) {
      events.push_back(watch_event(is_new ? "ADDED" : "MODIFIED", body));
    } else if (!is_new) {
      return too_old();  // It may have matched then.
    }
  }
  return events;
}

Result<> Watches::start(const Exchange& exchange, const Resource& resource) {
  if (watches_.size() >= max_watches) {
    return fail(Code::too_many_requests,
                "the edge agent serves " + std::to_string(max_watches) + " watches at most");
  }
  const auto asked =
      static_cast<std::int64_t>(KEELSON_TRY(number_parameter(exchange, "timeoutSeconds")));
  const std::chrono::seconds lifetime(asked == 0 ? longest_watch_seconds
                                                 : std::min(asked, longest_watch_seconds));
  std::uint64_t from = KEELSON_TRY(number_parameter(exchange, "resourceVersion"));
  const bool streaming_list = exchange.has_flag("sendInitialEvents");
  if (streaming_list) {
    from = 0;
  } else if (from == 0 && !exchange.request.parameter("sendInitialEvents").empty()) {
    from = holdings_.standing().version;
  }
  Filter filter = KEELSON_TRY(Filter::parse(exchange, holdings_.node()));
  auto events = events_since(filter, from);
  if (failed_with(events, Code::expired)) {
    return exchange.answer(200, watch_event("ERROR", status_of(events.error()).dump()));
  }
  if (!events) return fail(events.error());

  Watch& watch = watches_.emplace_back(Watch{.filter = std::move(filter),
                                             .resource = &resource,
                                             .reply = exchange.reply,
                                             .bookmarks = exchange.has_flag("allowWatchBookmarks"),
                                             .bookmarked = from,
                                             .ends = clock_.after(lifetime)});
  watch.reply->begin(200, json_type);
  for (std::string& event : *events) watch.reply->write(std::move(event));
  if (streaming_list) bookmark(watch, true);
  return {};
}

void Watches::bookmark(Watch& watch, bool ends_initial_events) const {
  const std::uint64_t version = holdings_.standing().version;
  if (!ends_initial_events && (!watch.bookmarks || watch.bookmarked == version)) return;
  watch.bookmarked = version;
  Json object =
      Json::object({{"apiVersion", watch.resource->api_version()}, {"kind", watch.resource->kind}});
  object["metadata"]["resourceVersion"] = std::to_string(version);
  if (ends_initial_events) object["metadata"]["annotations"]["k8s.io/initial-events-end"] = "true";
  watch.reply->write(watch_event("BOOKMARK", object.dump()));
}

void Watches::tick() {
  const Instant now = clock_.now();
  const bool bookmarks_due = now >= next_bookmarks_;
  if (bookmarks_due) next_bookmarks_ = now + std::chrono::minutes(1);
  for (auto watch = watches_.begin(); watch != watches_.end();) {
    const bool over = now >= watch->ends || !watch->reply->wanted();
    if (over || bookmarks_due) bookmark(*watch);
    if (over) watch->reply->finish();
    watch = over ? watches_.erase(watch) : std::next(watch);
  }
}

bool Watches::cares_about(const ObjectId& id) const {
  return std::ranges::any_of(watches_, [&](const Watch& watch) { return watch.filter.covers(id); });
}

void Watches::changed(const Change& change) {
  for (const Watch& watch : watches_) {
    if (!watch.filter.covers(change.id)) continue;
    const bool matched = watch.filter.matches(change.before);
    if (watch.filter.matches(change.after)) {
      watch.reply->write(watch_event(matched ? "MODIFIED" : "ADDED", change.after));
    } else if (matched) {
      watch.reply->write(watch_event("DELETED", at_version(change.before, change.version)));
    }
  }
}

}  // namespace keelson::edge::agent
