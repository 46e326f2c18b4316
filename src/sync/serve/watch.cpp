#include "watch.h"

#include <algorithm>

namespace keelson::sync::serve {
namespace {

using Send = net::ServerResponse::Send;
constexpr Duration bookmark_interval = std::chrono::seconds(10);

std::string event_line(std::string_view type, Json object) {
  return Json::object({{"type", type}, {"object", std::move(object)}}).dump() + "\n";
}

struct Watcher {
  const Exchange& exchange;
  Resource resource;
  Presenter presenter;
  Query query;
  std::optional<Page> initial;
  Position position = 0;
  Instant deadline;

  std::string bookmark(bool ends_initial_events) const {
    if (presenter.tabular() || !is_set(exchange.request, "allowWatchBookmarks")) return {};
    Json object = Json::object({{"apiVersion", resource.api_version()}, {"kind", resource.kind}});
    object = presenter.item("", std::move(object));
    object["metadata"] = Json::object({{"resourceVersion", version_of(position)}});
    if (ends_initial_events)
      object["metadata"]["annotations"]["k8s.io/initial-events-end"] = "true";
    return event_line("BOOKMARK", std::move(object));
  }

  // These keep their cluster's resource version, so whoever resumes from one has to list again.
  Result<> send_initial(const Send& send) {
    for (Page page = *std::move(initial);;) {
      std::string text;
      for (const Record& record : page.records) {
        text +=
            event_line("ADDED", presenter.alone(record.cluster, exchange.view.object_of(record)));
      }
      if (!send(text) || page.next.empty()) break;
      query.after = page.next;
      page = KEELSON_TRY(exchange.view.find(query));
    }
    if (is_set(exchange.request, "sendInitialEvents")) send(bookmark(true));
    return {};
  }

  Result<std::string> next_changes() {
    const HistoryPage page =
        KEELSON_TRY(exchange.view.history({.filter = query.filter, .after = position}));
    std::string text;
    for (const Revision& revision : page.revisions) {
      Json object = exchange.view.object_of(revision.record);
      object["metadata"]["resourceVersion"] = version_of(revision.position);
      const char* type = !revision.matches ? "DELETED" : revision.matched ? "MODIFIED" : "ADDED";
      text += event_line(type, presenter.alone(revision.record.cluster, std::move(object)));
    }
    position = std::max(position, page.reached);
    return text;
  }

  Result<> follow(const Send& send) {
    Clock& clock = exchange.clock;
    Instant next_bookmark = clock.after(bookmark_interval);
    if (initial) KEELSON_TRY(send_initial(send));
    while (clock.now() < deadline && send({})) {
      const Position sent = position;
      if (KEELSON_TRY(exchange.latest.get()) > position) send(KEELSON_TRY(next_changes()));
      if (position == sent &&
          !Clock::system().sleep_for(LatestPosition::interval, exchange.view.stop())) {
        break;
      }
      if (clock.now() < next_bookmark) continue;
      // Removing a cluster leaves no history, and so no DELETED events.
      if (!KEELSON_TRY(exchange.view.still_whole())) {
        return fail(Code::expired, "a cluster was removed from the mirror; list again");
      }
      send(bookmark(false));
      next_bookmark = clock.after(bookmark_interval);
    }
    return {};
  }
};

}  // namespace

Result<Position> LatestPosition::get() {
  const std::lock_guard lock(mutex_);
  if (Clock::system().now() - asked_ >= interval) {
    answer_ = reader_.position();
    asked_ = Clock::system().now();
  }
  return answer_;
}

Answer answer_watch(Exchange& exchange, const Kind& kind, const Search& search,
                    const Presenter& presenter) {
  if (search.query.at || search.through_ancestors) {
    return fail(Code::invalid, "a watch can follow neither the past nor an owner's seniority");
  }
  const net::ServerRequest& request = exchange.request;
  std::chrono::seconds time(
      KEELSON_TRY(count_of("timeoutSeconds", request.parameter("timeoutSeconds"))));
  if (time.count() == 0 || time > max_watch_time) time = max_watch_time;
  Watcher watcher{.exchange = exchange,
                  .resource = kind.resource,
                  .presenter = presenter,
                  .query = {.filter = search.query.filter},
                  .position = exchange.view.catalog().position,
                  .deadline = exchange.clock.after(time)};

  const std::string version = request.parameter("resourceVersion");
  const bool resumes = !version.empty() && version != "0";
  if (is_set(request, "sendInitialEvents") ||
      (!resumes && request.parameter("sendInitialEvents").empty())) {
    watcher.initial = KEELSON_TRY(exchange.view.find(watcher.query));
    watcher.position = watcher.initial->position;
  } else {
    if (resumes) watcher.position = KEELSON_TRY(position_of(version));
    if (watcher.position > exchange.view.catalog().position) {
      return fail(Code::expired, "that resource version is not from this store; list again");
    }
    // So that a refusal is the response's status, and comes without waiting for a change.
    KEELSON_TRY(exchange.view.history({.filter = watcher.query.filter,
                                       .after = watcher.position,
                                       .before = watcher.position + 1}));
  }
  return net::ServerResponse{.content_type = "application/json",
                             .stream = [watcher = std::move(watcher)](const Send& send) mutable {
                               const Result<> ended = watcher.follow(send);
                               if (!ended) send(event_line("ERROR", status_of(ended.error())));
                             }};
}

}  // namespace keelson::sync::serve
