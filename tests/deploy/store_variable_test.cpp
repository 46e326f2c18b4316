#include <gmock/gmock.h>

#include "deploy/helm.h"
#include "support/cluster.h"

// KEELSON_STORE, as a Secret that was made of somebody's file fills it.
namespace keelson::test::deploy {
namespace {

std::string complaint_about_store(const std::string& value) {
  const Command command{.program = built_program("keelson"),
                        .arguments = {"sync", "status"},
                        .environment = {{"KEELSON_STORE", value}}};
  return must(run_process(command)).err;
}

TEST(StoreVariable, a_byte_order_mark_and_line_endings_are_no_part_of_the_url) {
  const std::string url = "sqlite:/nonexistent/mirror.db";
  const std::string plain = complaint_about_store(url);
  ASSERT_THAT(plain, testing::HasSubstr("/nonexistent/mirror.db"));
  for (const std::string& saved : {url + "\n", "\xEF\xBB\xBF" + url + " \r\n\r\n"}) {
    EXPECT_EQ(complaint_about_store(saved), plain);
  }
}

TEST(StoreVariable, what_is_not_one_url_is_refused_by_the_variables_name_and_never_repeated) {
  for (const char* value : {"", "'postgres://me:hunter2@127.0.0.1:1'", "password=hunter2",
                            "postgres://me@127.0.0.1:1/db\nhunter2"}) {
    EXPECT_THAT(complaint_about_store(value),
                testing::AllOf(testing::HasSubstr("KEELSON_STORE must be"),
                               testing::Not(testing::HasSubstr("hunter2"))));
  }
}

}  // namespace
}  // namespace keelson::test::deploy
