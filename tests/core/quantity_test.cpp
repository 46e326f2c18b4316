#include <gtest/gtest.h>

#include <keelson/core/int_or_string.h>
#include <keelson/core/quantity.h>

namespace keelson {
namespace {

Quantity amount(std::string_view text) { return Quantity::parse(text).value(); }

TEST(Quantity, compares_by_value) {
  EXPECT_EQ(amount("1.5Gi"), amount("1610612736"));
  EXPECT_EQ(amount("1e3"), amount("1k"));
  EXPECT_EQ(Quantity::from_json(0.1).value(), Quantity::from_millis(100));
  EXPECT_LT(amount("1G"), amount("1Gi"));
  EXPECT_LT(amount("-1n"), Quantity());
}

TEST(Quantity, adds_exactly_and_rounds_away_from_zero) {
  EXPECT_EQ((Quantity() + amount("1Gi") - amount("512Mi")).text(), "512Mi");
  EXPECT_EQ((amount("0.1") + amount("0.2")).text(), "300m");
  EXPECT_EQ(amount("1001m").units(), 2);
  EXPECT_EQ(amount("-1u").millis(), -1);
}

TEST(Quantity, extremes_saturate) {
  EXPECT_EQ(amount("1e999999999999").units(), INT64_MAX);
  EXPECT_EQ((amount("8Ei") + amount("8Ei")).millis(), INT64_MAX);
  EXPECT_EQ(amount("1e-999999999999"), amount("1n"));
}

TEST(Quantity, refuses_what_is_not_one) {
  for (const char* text : {"", "Gi", "1GB", "1K", "1 Gi", "1.2.3", "1e", "--1", "1,5", "1e1.5"}) {
    EXPECT_TRUE(failed_with(Quantity::parse(text), Code::invalid)) << text;
  }
}

TEST(IntOrString, scales_percentages_exactly) {
  EXPECT_EQ(IntOrString("25%").scaled(10, Round::down).value(), 2);
  EXPECT_EQ(IntOrString("25%").scaled(10, Round::up).value(), 3);
  EXPECT_EQ(IntOrString("7%").scaled(100, Round::up).value(), 7);
  EXPECT_EQ(IntOrString(3).scaled(10, Round::up).value(), 3);
}

TEST(IntOrString, refuses_other_strings_and_numbers) {
  for (const char* text : {"25", "%", "2.5%", "http", "99999999999%"}) {
    EXPECT_FALSE(IntOrString(text).scaled(10, Round::up)) << text;
  }
  EXPECT_FALSE(IntOrString::from_json(1.5));
  EXPECT_FALSE(IntOrString::from_json(Json()));
  EXPECT_EQ(IntOrString::from_json(0).value().json(), 0);
}

}  // namespace
}  // namespace keelson
