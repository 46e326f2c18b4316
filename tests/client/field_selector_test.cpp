#include <gmock/gmock.h>

#include <keelson/client/field_selector.h>

namespace keelson::field_selector_tests {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

TEST(FieldSelector, every_operator_is_read) {
  EXPECT_THAT(parse_field_selector("a=1,,b.c==2,d!=3,e=").value(),
              ElementsAre(FieldsAre("a", "1", true), FieldsAre("b.c", "2", true),
                          FieldsAre("d", "3", false), FieldsAre("e", "", true)));
  EXPECT_THAT(parse_field_selector("").value(), ElementsAre());
}

TEST(FieldSelector, any_value_reads_back_as_it_was_written) {
  for (const char* value : {"a,b=c", "=", "\\", "\\,", "!="}) {
    EXPECT_THAT(parse_field_selector(field_equals("f", value)).value(),
                ElementsAre(FieldsAre("f", value, true)));
  }
}

TEST(FieldSelector, what_the_api_server_refuses_is_refused) {
  for (const char* text : {"a", "a,b=c", "a=b=c", "a=b\\", "a=\\b"}) {
    EXPECT_TRUE(failed_with(parse_field_selector(text), Code::invalid)) << text;
  }
  EXPECT_TRUE(
      failed_with(parse_field_selector("a=" + std::string(1 << 16, 'b')), Code::limit_exceeded));
}

}  // namespace
}  // namespace keelson::field_selector_tests
