#include "small_mirror.h"

namespace keelson::test {
namespace {

using namespace std::chrono_literals;

class EventLines {
 public:
  explicit EventLines(Result<net::ResponseStream> stream) : stream_(must(std::move(stream))) {}

  /// `TYPE NAME`, or nothing at the end.
  std::string next() {
    while (unread_.find('\n') == std::string::npos) {
      const std::string_view piece = must(stream_.read());
      if (piece.empty()) return "";
      unread_ += piece;
    }
    const std::size_t end = unread_.find('\n');
    const Json event = must(Json::parse(unread_.substr(0, end)));
    unread_.erase(0, end + 1);
    object = event["object"];
    return std::string(event["type"].string_or()).append(" ").append(metadata("name"));
  }
  [[nodiscard]] std::string metadata(const char* field) const {
    return std::string(object["metadata"][field].string_or());
  }

  Json object;

 private:
  net::ResponseStream stream_;
  std::string unread_;
};

class ServedWatch : public EitherStore {
 protected:
  EventLines watch(const std::string& parameters) const {
    return EventLines(http.open(request_for("/api/v1/pods?watch=1&" + parameters)));
  }
  std::string list_version() const {
    return std::string(get_json("/api/v1/pods").get("metadata")["resourceVersion"].string_or());
  }
};
KEELSON_ON_BOTH_STORES(ServedWatch);

TEST_P(ServedWatch, follows_from_a_list_and_resumes_from_an_event_without_loss_or_repeat) {
  start();
  const std::string selected = "labelSelector=tier%3Dfront&resourceVersion=";
  const std::string listed = list_version();
  Json mover = pod("shop", "cache", "redis:7");
  mover["metadata"]["labels"]["tier"] = "front";
  put("staging", "pods", mover);
  EventLines first = watch(selected + listed);
  EXPECT_EQ(first.next(), "ADDED cache");

  put("prod", "pods", pod("shop", "unselected", "x"));
  mover["status"]["phase"] = "Failed";
  put("staging", "pods", mover);
  put("staging", "pods", pod("shop", "cache", "redis:7"));
  EventLines resumed = watch(selected + first.metadata("resourceVersion"));
  for (EventLines* events : {&first, &resumed}) {
    EXPECT_EQ(events->next(), "MODIFIED cache");
    EXPECT_EQ(events->next(), "DELETED cache");
  }
}

TEST_P(ServedWatch, refuses_a_version_that_it_cannot_follow_from) {
  start();
  const std::string listed = list_version();
  put("prod", "pods", pod("shop", "late", "x"));
  clock.advance(1h);
  while (must(store->trim({.age = 1min}))) {
  }
  for (const std::string& version : {listed, std::string("7"), listed + "0"}) {
    EXPECT_EQ(get("/api/v1/pods?watch=1&resourceVersion=" + version).status, 410) << version;
  }
  EXPECT_EQ(get("/at/90m/api/v1/pods").status, 410);
}

TEST_P(ServedWatch, marks_the_end_of_initial_events_and_ends_when_a_cluster_is_removed) {
  start();
  EventLines timed = watch("names=vault&timeoutSeconds=5");
  EXPECT_EQ(timed.next(), "ADDED vault");
  EventLines events = watch("names=cache&sendInitialEvents=true&allowWatchBookmarks=true");
  EXPECT_EQ(events.next(), "ADDED cache");
  EXPECT_EQ(events.next(), "BOOKMARK ");
  EXPECT_EQ(events.object.get("metadata")["annotations"]["k8s.io/initial-events-end"], "true");
  clock.advance(6s);
  EXPECT_EQ(timed.next(), "");
  must(store->remove_cluster("staging"));
  clock.advance(5s);
  EXPECT_EQ(events.next(), "ERROR ");
  EXPECT_EQ(events.object.get("code"), 410);
}

TEST_P(ServedWatch, gives_up_its_place_when_its_client_leaves) {
  start({.limits = {.rate = 100'000, .watches = 1}});
  const auto status = [&] {
    return must(http.open(request_for("/api/v1/nodes?watch=1"))).status();
  };
  {
    EventLines only = watch("names=vault");
    EXPECT_EQ(only.next(), "ADDED vault");
    EXPECT_EQ(status(), 429);
    EXPECT_EQ(get("/api/v1/nodes").status, 200);
  }
  EXPECT_TRUE(eventually([&] { return status() == 200; }));
}

}  // namespace
}  // namespace keelson::test
