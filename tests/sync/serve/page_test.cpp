#include "browser.h"
#include "small_mirror.h"

namespace keelson::test {
namespace {

using testing::Each;
using testing::IsEmpty;
using testing::StartsWith;

class WebPage : public SmallMirror {
 protected:
  void TearDown() override {
    EXPECT_THAT(browser.faults, IsEmpty());
    EXPECT_THAT(browser.requested, testing::Contains(server->url() + "/ui/app.js"));
    // Chromium draws its own controls with data: URLs.
    EXPECT_THAT(browser.requested,
                Each(testing::AnyOf(StartsWith(server->url()), StartsWith("data:"))));
  }

  void search(const std::string& words) {
    browser.evaluate("document.activeElement.blur()");
    browser.press("/");
    browser.type(words);
    browser.press("Enter");
  }

  Browser browser{folder};
};

TEST_F(WebPage, leads_from_a_search_to_the_diff_behind_a_change) {
  start();
  browser.open(server->url() + "/#span=7200000");
  ASSERT_TRUE(browser.shows(".name", R"(^vault\|web-a\|web-b\|cache\|web-a$)"));
  EXPECT_TRUE(browser.shows(".lane.gone", "^web-bDeleted$"));
  EXPECT_TRUE(browser.shows("#clusters .chip", "^prodas of 0s ago"));
  EXPECT_EQ(browser.evaluate("document.querySelectorAll('.track .gap').length"), 3);
  EXPECT_EQ(browser.evaluate("document.querySelectorAll('.track .warning').length"), 1);

  browser.click(".track .change.modified");
  EXPECT_TRUE(browser.shows("#code mark", R"(^1.2\|1.3$)"));
  EXPECT_TRUE(
      browser.shows(".entry", "the watch expired.*containers.main..image: .*BackOff.*Created"));

  search("app=web owner:deploy/web");
  ASSERT_TRUE(browser.shows(".name", R"(^web-a\|web-b$)"));
  browser.press("ArrowDown");
  EXPECT_TRUE(browser.shows("#name", "^web-b$"));
  EXPECT_TRUE(browser.shows("#moment", "^Deleted"));
  browser.press("ArrowLeft");
  EXPECT_TRUE(browser.shows("#moment", "^As it was"));
  // Emptied, so that the old page can't pass for the new one.
  browser.evaluate("document.querySelectorAll('#code pre, .name').forEach((old) => old.remove())");
  browser.call("Page.reload");
  ASSERT_TRUE(browser.shows(".name", R"(^web-a\|web-b$)"));
  EXPECT_TRUE(browser.shows("#code pre", "name: web-b"));
  browser.press("Escape");
  EXPECT_EQ(browser.evaluate("document.getElementById('detail').hidden"), true);
  browser.press("ArrowUp");
  browser.press("Enter");
  EXPECT_TRUE(browser.shows("#detail:not([hidden]) #name", "^web-a$"));

  search("owner:nonsense/x");
  EXPECT_TRUE(browser.shows("#problem", "no kind \"nonsense\""));
  search("image:web:1.2");
  EXPECT_TRUE(browser.shows(".name", "^web-b$"));
  browser.drag("#ticks", 0.4, 0.55);
  EXPECT_TRUE(browser.shows(".lane", R"(^web-aRunning\|web-bRunning$)"));

  const auto background = [&](const char* scheme) {
    const Json feature = Json::object({{"name", "prefers-color-scheme"}, {"value", scheme}});
    browser.call("Emulation.setEmulatedMedia",
                 Json::object({{"features", Json::array({feature})}}));
    return browser.evaluate("getComputedStyle(document.body).backgroundColor");
  };
  EXPECT_NE(background("dark"), background("light"));
}

TEST_F(WebPage, asks_for_a_token_and_shows_markup_in_objects_as_text) {
  const std::string markup = "<img src=x onerror=document.title=1>";
  Json marked = pod("shop", markup, "x");
  marked["metadata"]["uid"] = "marked";
  marked["metadata"]["labels"]["app"] = "marked";
  put("prod", "pods", marked);
  marked["status"]["reason"] = markup + "\u202e";
  put("prod", "pods", marked);
  Json event =
      yaml("{metadata: {namespace: shop, name: e}, involvedObject: {kind: Pod, namespace: shop}}");
  event["involvedObject"]["name"] = event["reason"] = event["message"] = markup;
  put("prod", "events", event);
  start({.credentials =
             must(serve::parse_credentials("credentials: [{name: a, token: a-0123456789abcdef, "
                                           "clusters: [prod], namespaces: [shop]}]"))});

  browser.open(server->url());
  ASSERT_TRUE(browser.shows("dialog[open] h2", "needs a token"));
  browser.type("a-0123456789abcdef");
  browser.press("Enter");
  ASSERT_TRUE(browser.shows(".name", "^" + markup + R"(\|web-a\|web-b$)"));
  browser.click(".name");
  EXPECT_TRUE(browser.shows("#code ins", markup + R"(\\u202e)"));
  EXPECT_TRUE(browser.shows("div.entry", markup + " " + markup));
  browser.click("#show-yaml");
  EXPECT_TRUE(browser.shows("#code pre", markup));
  EXPECT_EQ(browser.evaluate("document.querySelectorAll('main img').length"), 0);
  EXPECT_EQ(browser.evaluate("document.title"), "Keelson");

  // Even a mistake in the page's own code could not make markup of it.
  EXPECT_THAT(browser.faults, IsEmpty());
  EXPECT_THROW(browser.evaluate("document.body.innerHTML = '<b>'"), std::runtime_error);
  browser.faults.clear();
}

using PageData = EitherStore;
KEELSON_ON_BOTH_STORES(PageData);

TEST_P(PageData, gives_a_reused_name_a_lifetime_and_a_history_of_its_own) {
  Json again = pod("shop", "web-b", "web:2");
  again["metadata"]["uid"] = "second";
  put("prod", "pods", again);
  start();
  const Json data = get_json("/ui/api/timeline?kind=pods&since=2h&name=web-b");
  ASSERT_EQ(data["lanes"].size(), 2U);
  EXPECT_EQ(data["lanes"][0]["changes"][0]["type"], "deleted");
  EXPECT_EQ(data["lanes"][1]["changes"].size(), 1U);
  const std::string object =
      "/ui/api/history?cluster=prod&kind=pods&namespace=shop&name=web-b&uid=";
  EXPECT_EQ(get_json(object + "prod-web-b").get("changes").size(), 2U);
  EXPECT_EQ(get_json(object + "second").get("changes").size(), 1U);
}

}  // namespace
}  // namespace keelson::test
