#include <gtest/gtest.h>

#include <keelson/core/selector.h>
#include <keelson/core/yaml.h>

namespace keelson {
namespace {

Result<Selector> selector_from_yaml(std::string_view text) {
  return Selector::from_json(parse_yaml_document(text).value());
}

TEST(Selector, every_requirement_must_hold) {
  const Json labels = Json::object({{"app", "web"}, {"a.io/n", "5"}, {"blank", ""}});
  for (const char* text : {"", "app", "app=web", "app == web", "app!=db", "tier!=x", "!tier",
                           "blank=", "app in (db, web)", "tier notin (x)", "a.io/n>4,a.io/n<6"}) {
    EXPECT_TRUE(Selector::parse(text).value().matches(labels)) << text;
  }
  for (const char* text :
       {"tier", "!app", "tier=", "app=web,tier", "app notin (web)", "a.io/n>5", "app<1"}) {
    EXPECT_FALSE(Selector::parse(text).value().matches(labels)) << text;
  }
}

TEST(Selector, prints_one_form_that_reads_back) {
  const Selector selector = Selector::parse(" z in (b,a,b,) , !y,x notin (c), w>1,v").value();
  EXPECT_EQ(selector.text(), "v,w>1,x!=c,!y,z in (,a,b)");
  EXPECT_EQ(Selector::parse(selector.text()).value(), selector);
}

TEST(Selector, refuses_bad_syntax_and_bad_labels) {
  for (const char* text : {",", "a,", "=b", "a b", "a in b", "a in (b", "!a=b", "a=b c", "a>b",
                           "A.io/a", "a/b/c", "-a", "a=b&c=d"}) {
    EXPECT_TRUE(failed_with(Selector::parse(text), Code::invalid)) << text;
  }
  EXPECT_TRUE(failed_with(Selector::parse(std::string(1 << 20, 'a')), Code::limit_exceeded));
}

TEST(Selector, reads_a_label_selector) {
  EXPECT_EQ(selector_from_yaml("matchLabels: {app: web}\n"
                               "matchExpressions:\n"
                               "- {key: tier, operator: NotIn, values: [b, a]}\n"
                               "- {key: old, operator: DoesNotExist}")
                .value()
                .text(),
            "app=web,!old,tier notin (a,b)");
  EXPECT_TRUE(selector_from_yaml("{}").value().empty());
}

TEST(Selector, a_mistaken_label_selector_never_selects_everything) {
  for (const char* text :
       {"", "app: web", "matchLabels: [a]", "matchLabels: {a: 1}", "matchExpressions: {key: a}",
        "matchExpressions: [{key: a, operator: NotIn}]",
        "matchExpressions: [{key: a, operator: in, values: [b]}]"}) {
    EXPECT_FALSE(selector_from_yaml(text)) << text;
  }
}

}  // namespace
}  // namespace keelson
