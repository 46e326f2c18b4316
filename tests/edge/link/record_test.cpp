#include "identity/record.h"

#include <gmock/gmock.h>

#include <keelson/core/file.h>
#include <keelson/core/yaml.h>
#include <keelson/net/crypto.h>

#include "identity/credentials.h"
#include "identity/link_report.h"
#include "identity/token.h"
#include "support/must.h"

namespace keelson::edge::record_test {
namespace {

using namespace std::chrono_literals;
using test::must;
using testing::HasSubstr;

const Time noon = parse_time("2025-01-01T12:00:00Z").value();
const Record invited{
    .node = "shop", .token_hash = net::sha256_hex("secret"), .token_expiry = noon + 1h};

template <class T>
std::string refusal(const Result<T>& result) {
  return result ? "accepted" : result.error().text();
}

Object sample(const std::string& name) {
  const std::string text = must(read_file("tests/edge/link/samples/" + name));
  return must(parse_yaml_document(text).and_then(Object::from_json));
}

TEST(Token, reads_back_with_any_space_around_it) {
  const Token token = must(Token::create("shop.example-1", std::string(32, '\xf0')));
  const Token read = must(Token::parse(" " + token.text() + "\r\n"));
  EXPECT_EQ(std::tie(read.node, read.authority, read.secret),
            std::tie(token.node, token.authority, token.secret));
}

TEST(Token, one_that_is_cut_short_is_refused_without_being_repeated) {
  const Token token = must(Token::create("shop", std::string(32, 'a')));
  const std::string text = token.text();
  for (std::size_t size = 0; size < text.size(); ++size) {
    const std::string why = refusal(Token::parse(text.substr(0, size)));
    EXPECT_THAT(why, HasSubstr("not a whole token"));
    EXPECT_THAT(why, testing::Not(HasSubstr(token.secret.substr(0, 8))));
  }
  EXPECT_THAT(refusal(Token::parse("keelson2:x")), HasSubstr("Upgrade"));
}

TEST(Record, a_token_is_traded_once_but_its_buyer_may_ask_again) {
  const Record joined = must(redeem(invited, "secret", "key", "first", noon));
  EXPECT_EQ(joined.identity, "first");
  EXPECT_FALSE(joined.has_open_token(noon));
  EXPECT_EQ(must(redeem(joined, "secret", "key", "second", noon)), joined);
  EXPECT_THAT(refusal(redeem(joined, "secret", "other", "x", noon)), HasSubstr("has been used"));
  EXPECT_THAT(refusal(redeem(joined, "secret", "key", "x", noon + 1h)), HasSubstr("expired"));
}

TEST(Record, a_wrong_secret_learns_nothing_about_the_node) {
  const Record joined = must(redeem(invited, "secret", "key", "first", noon));
  for (const Record& record : {invited, joined, Record{.node = "shop", .revoked = true}}) {
    for (const char* guess : {"", "guess"}) {
      EXPECT_EQ(refusal(redeem(record, guess, "key", "x", noon + 2h)),
                unknown_token().value().text());
    }
  }
}

TEST(Record, a_certificate_is_good_only_for_the_current_identity_and_until_it_expires) {
  const Record joined{.node = "shop", .identity = "first"};
  const Subject subject{"shop", "first", noon, noon + 2h};
  EXPECT_TRUE(check_standing(&joined, subject, noon));
  EXPECT_FALSE(check_standing(&joined, subject, noon + 2h));
  EXPECT_FALSE(check_standing(&joined, {"shop", "older", noon, noon + 2h}, noon));
  EXPECT_FALSE(check_standing(&invited, {"shop", "", noon, noon + 2h}, noon));
  EXPECT_FALSE(check_standing(nullptr, subject, noon));
  EXPECT_FALSE(is_renewal_due(subject, noon + 59min));
  EXPECT_TRUE(is_renewal_due(subject, noon + 1h));
}

TEST(Record, format_1_is_read_and_a_later_one_is_refused) {
  const Object stored = sample("record-1.yaml");
  EXPECT_EQ(must(Record::read(stored)), must(redeem(invited, "secret", "key", "first", noon)));
  Json later = must(stored.json());
  later["data"]["format"] = "2";
  EXPECT_THAT(refusal(Record::read(must(Object::from_json(later)))), HasSubstr("Upgrade"));
}

TEST(Credentials, format_1_is_read) {
  // The sample has no key, so that the repository holds none.
  const net::Identity authority = must(net::create_authority("test"));
  const net::Identity node =
      must(net::issue_certificate(authority, {.common_name = "shop", .client = true}));
  Json stored = must(read_file("tests/edge/link/samples/identity-1.json").and_then(Json::parse));
  std::string folder = testing::TempDir() + "credentials-XXXXXX";
  ASSERT_NE(::mkdtemp(folder.data()), nullptr);
  const std::string path = folder + "/identity.json";
  EXPECT_THAT(refusal(load_credentials(folder)), HasSubstr("keelson edge join"));
  must(write_file(path, stored.dump()));
  EXPECT_THAT(refusal(load_credentials(folder)), HasSubstr("is damaged"));

  stored["authority"] = authority.certificate;
  stored["certificate"] = node.certificate;
  stored["key"] = node.private_key;
  must(write_file(path, stored.dump()));
  const Credentials read = must(load_credentials(folder));
  EXPECT_EQ(read.node, "shop");
  EXPECT_THAT(read.hubs, testing::ElementsAre("edge.example.com", "[2001:db8::1]:443"));
  const auto hubs = must(parse_hubs(read.hubs));
  EXPECT_EQ(hubs[0].text() + " " + hubs[1].text(), "edge.example.com:7443 [2001:db8::1]:443");
  ::unlink(path.c_str());
  ::rmdir(folder.c_str());
}

TEST(LinkReport, format_1_is_read) {
  const LinkReport report = must(LinkReport::read(sample("report-1.yaml")));
  EXPECT_EQ(report.written, noon);
  EXPECT_EQ(report.links, (LinkStates{{"shop", {true, noon - 1h, noon - 1min, {1, 2, 3}, "a"}}}));
}

TEST(LinkReport, a_node_is_shown_at_the_hub_that_has_it_and_as_down_once_that_hub_is_dead) {
  const std::vector<LinkReport> reports{
      {"a", noon, {{"shop", {.since = noon, .last_sync = noon - 1min, .hub = "a"}}}},
      {"b", noon, {{"shop", {.connected = true, .since = noon - 30s, .hub = "b"}}}}};
  const LinkState soon = merge_reports(reports, noon + 1min).at("shop");
  EXPECT_TRUE(soon.connected);
  EXPECT_EQ(soon.hub, "b");
  EXPECT_EQ(soon.last_sync, noon - 1min);
  EXPECT_FALSE(merge_reports(reports, noon + 3min).at("shop").connected);
}

}  // namespace
}  // namespace keelson::edge::record_test
