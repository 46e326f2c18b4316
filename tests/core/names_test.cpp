#include <set>

#include <gtest/gtest.h>

#include <keelson/core/names.h>
#include <keelson/core/selector.h>

#include "random_json.h"

namespace keelson {
namespace {

TEST(Names, what_is_valid_stays_and_the_rest_never_changes) {
  EXPECT_EQ(dns_label(std::string(63, 'a')), std::string(63, 'a'));
  EXPECT_EQ(dns_subdomain("web.v1"), "web.v1");
  EXPECT_EQ(dns_label("web.v1"), "web-v1-7v964d5tjd");
  EXPECT_EQ(dns_subdomain("_My  App.-V1."), "my-app.v1-fjrqbqvhk6");
  EXPECT_EQ(dns_label("a-long-name-of-a-job", 16), "a-lon-2njbsp6qbx");
  for (const char* bad : {"", "-a", "a-", "A", "a..b", "a.-b", "a.", "a_b"}) {
    EXPECT_FALSE(is_dns_subdomain(bad)) << bad;
  }
}

TEST(Names, any_text_gives_a_valid_name_of_its_own_within_the_limit) {
  test::RandomJson random(3);
  std::set<std::string> texts;
  std::set<std::string> labels;
  for (std::size_t i = 0; i < 3000; ++i) {
    const std::string text = std::string(i % 270, 'a') + ".-" + random.value(1).dump();
    const std::size_t limit = 10 + i % 300;
    const std::string label = dns_label(text, limit);
    const std::string subdomain = dns_subdomain(text, limit);
    ASSERT_TRUE(is_dns_label(label) && is_label_value(label) && label.size() <= limit) << label;
    ASSERT_TRUE(is_dns_subdomain(subdomain) && subdomain.size() <= limit) << subdomain;
    texts.insert(text);
    labels.insert(dns_label(text));
  }
  EXPECT_EQ(labels.size(), texts.size());
  EXPECT_TRUE(is_dns_label(dns_label("")));
}

}  // namespace
}  // namespace keelson
