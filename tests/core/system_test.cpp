#include <cstdlib>
#include <filesystem>
#include <optional>

#include <fcntl.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <keelson/core/descriptor.h>
#include <keelson/core/environment.h>
#include <keelson/core/file.h>
#include <keelson/core/folder.h>
#include <keelson/core/hash.h>

namespace keelson::system_tests {
namespace {

namespace fs = std::filesystem;

bool is_open(int number) { return ::fcntl(number, F_GETFD) != -1; }

TEST(Descriptor, only_the_last_owner_closes) {
  Descriptor first(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  const int number = first.get();
  ASSERT_TRUE(first);
  {
    Descriptor second(std::move(first));
    first = Descriptor();
    EXPECT_TRUE(is_open(number));
    first = std::move(second);
  }
  EXPECT_TRUE(is_open(number));
  first = Descriptor();
  EXPECT_FALSE(is_open(number));
  EXPECT_FALSE(first);
}

/// Restores the variable when it goes.
class Variable {
 public:
  explicit Variable(const char* name) : name_(name) {
    if (const char* value = std::getenv(name)) before_ = value;
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { set(before_ ? before_->c_str() : nullptr); }

  void set(const char* value) const {
    EXPECT_EQ(value != nullptr ? ::setenv(name_, value, 1) : ::unsetenv(name_), 0);
  }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

TEST(Environment, the_state_folder_is_never_relative) {
  const Variable state("XDG_STATE_HOME");
  const Variable home("HOME");
  state.set("/state");
  home.set("/home/me");
  EXPECT_EQ(user_state_folder(), "/state");
  state.set("state");
  EXPECT_EQ(user_state_folder(), "/home/me/.local/state");
  home.set(nullptr);
  EXPECT_EQ(environment_variable("HOME"), "");
  EXPECT_EQ(user_state_folder(), std::nullopt);
}

TEST(Folder, a_new_one_is_private_and_an_old_one_keeps_its_mode) {
  const fs::path root = fs::temp_directory_path() / ("keelson-folder-" + random_suffix(10));
  const fs::path inner = root / "a/b";
  EXPECT_TRUE(failed_with(sync_folder(inner), Code::not_found));
  ASSERT_TRUE(make_private_folder(inner));
  EXPECT_EQ(fs::status(inner).permissions(), fs::perms::owner_all);
  EXPECT_TRUE(sync_folder(inner));

  fs::permissions(inner, fs::perms::all);
  EXPECT_TRUE(make_private_folder(inner));
  EXPECT_EQ(fs::status(inner).permissions(), fs::perms::all);

  EXPECT_TRUE(write_file(root / "file", ""));
  const Result<> blocked = make_private_folder(root / "file");
  fs::remove_all(root);
  ASSERT_FALSE(blocked);
  EXPECT_THAT(blocked.error().text(), testing::HasSubstr((root / "file").string()));
}

}  // namespace
}  // namespace keelson::system_tests
