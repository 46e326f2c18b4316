#include "cli/command.h"

#include <csignal>
#include <stdexcept>

#include <gmock/gmock.h>

#include <keelson/core/clock.h>

namespace keelson::cli {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::StartsWith;

class CommandLine : public testing::Test {
 protected:
  int run(std::vector<const char*> words) {
    const Subcommand leaf{.name = "leaf",
                          .arguments = {{"NAME", "", &name}},
                          .flags = {{"-w,--wait", "", &wait},
                                    {"--count", "", &count},
                                    {"--timeout", "", &timeout},
                                    {"-o,--output", "", &output, {"json", "yaml"}},
                                    {"--only", "", &only}},
                          .run = [&](const Context& context) {
                            config = context.config;
                            return body(context);
                          }};
    const Subcommand root{.name = "tool",
                          .subcommands = {{.name = "group", .subcommands = {leaf}}}};
    words.insert(words.begin(), "tool");
    testing::internal::CaptureStdout();
    testing::internal::CaptureStderr();
    const int status = run_command_line(root, static_cast<int>(words.size()), words.data());
    out = testing::internal::GetCapturedStdout();
    err = testing::internal::GetCapturedStderr();
    return status;
  }

  std::function<Result<>(const Context&)> body = [](const Context&) { return Result<>(); };
  std::string name;
  bool wait = false;
  int count = 7;
  Duration timeout = 1min;
  std::string output;
  std::vector<std::string> only;
  ConfigOverrides config;
  std::string out;
  std::string err;
};

TEST_F(CommandLine, flags_of_every_type_reach_their_targets) {
  ASSERT_EQ(run({"group", "leaf", "-w", "--count=010", "--timeout", "1m30s", "-ojson", "--only",
                 "a,b", "--only", "c", "web"}),
            0)
      << err;
  EXPECT_EQ(name, "web");
  EXPECT_TRUE(wait);
  EXPECT_EQ(count, 10);
  EXPECT_EQ(timeout, 90s);
  EXPECT_EQ(output, "json");
  EXPECT_THAT(only, testing::ElementsAre("a", "b", "c"));
}

TEST_F(CommandLine, global_flags_go_anywhere_and_the_last_one_wins) {
  ASSERT_EQ(run({"-n", "a", "--context=c", "group", "--kubeconfig", "k", "leaf", "x", "-n", "b"}),
            0)
      << err;
  EXPECT_EQ(config.ns, "b");
  EXPECT_EQ(config.context, "c");
  EXPECT_EQ(config.kubeconfig, "k");
  EXPECT_EQ(count, 7);
}

TEST_F(CommandLine, wrong_usage_gives_2_and_names_the_mistake) {
  body = [](const Context&) { return usage_error("two is too many"); };
  const std::vector<std::pair<std::vector<const char*>, std::string>> cases{
      {{}, "Usage: tool"},
      {{"group"}, "Usage: tool group"},
      {{"group", "twig"}, "unknown command \"twig\"\nSee 'tool group --help'"},
      {{"group", "laef"}, "unknown command \"laef\"; did you mean \"leaf\"?"},
      {{"gr", "leaf"}, "unknown command \"gr\"; did you mean \"group\"?"},
      {{"group", "leaf", "a", "--tiemout=1s"}, "\"--tiemout\"; did you mean \"--timeout\"?"},
      {{"group", "leaf", "--contxt", "c"}, "did you mean \"--context\"?"},
      {{"group", "leaf", "a", "--log"}, "unknown flag \"--log\"\n"},
      {{"group", "leaf"}, "NAME is required"},
      {{"group", "leaf", "a", "b"}, "unexpected argument \"b\""},
      {{"group", "leaf", "a", "--token=secret"}, "unknown flag \"--token\"\n"},
      {{"group", "leaf", "a", "--count=99999999999"}, "not a whole number"},
      {{"group", "leaf", "a", "--timeout=5"}, "--timeout"},
      {{"group", "leaf", "a", "--timeout=-1s"}, "negative"},
      {{"group", "leaf", "a", "-o", "xml"}, "json,yaml"},
      {{"group", "leaf", "a"}, "two is too many\nSee 'tool group leaf --help'"},
  };
  for (const auto& [words, message] : cases) {
    EXPECT_EQ(run(words), 2) << message;
    EXPECT_THAT(err, HasSubstr(message));
    EXPECT_EQ(out, "");
  }
}

TEST_F(CommandLine, a_failure_or_an_exception_gives_1_and_a_harmless_message) {
  body = [](const Context&) { return fail(Code::unknown, "bad \x1b[2J"); };
  EXPECT_EQ(run({"group", "leaf", "a"}), 1);
  EXPECT_THAT(err, StartsWith("error: bad "));
  EXPECT_THAT(err, testing::Not(HasSubstr("\x1b")));

  body = [](const Context&) -> Result<> { throw std::runtime_error("thrown"); };
  EXPECT_EQ(run({"group", "leaf", "a"}), 1);
  EXPECT_EQ(err, "error: thrown\n");
}

TEST_F(CommandLine, help_and_version_go_to_stdout) {
  EXPECT_EQ(run({"group", "leaf", "--help"}), 0);
  EXPECT_THAT(out, testing::AllOf(HasSubstr("--timeout"), HasSubstr("--kubeconfig")));
  EXPECT_EQ(run({"--version"}), 0);
  EXPECT_THAT(out, testing::MatchesRegex("tool [0-9]+\\.[0-9]+\\.[0-9]+\n"));
}

TEST_F(CommandLine, completion_follows_the_declaration_and_runs_nothing) {
  body = [](const Context&) -> Result<> { throw std::runtime_error("it ran"); };
  const std::vector<std::pair<std::vector<const char*>, std::string>> cases{
      {{""}, "words\t\ngroup\t\n"},
      {{"-n", "group", ""}, "words\t\ngroup\t\n"},
      {{"group", "leaf", "--t"}, "words\t\n--timeout\t\n"},
      {{"group", "leaf", "--wait", "-o", ""}, "words\t\njson\t\nyaml\t\n"},
      {{"group", "leaf", "--output=y"}, "words\t--output=\nyaml\t\n"},
      {{"group", "leaf", "--", "--t"}, "words\t\n"},
      {{"group", "leaf", "--unknown=y"}, "words\t\n"},
      {{"twig", ""}, "words\t\n"},
      {{"--kubeconfig", ""}, "files\t\n"},
      {{"--kubeconfig=/dev/null/none", "--context", ""}, "words\t\n"},
      {{}, "words\t\n"},
  };
  for (auto [words, answer] : cases) {
    words.insert(words.begin(), "__complete");
    EXPECT_EQ(run(words), 0) << err;
    EXPECT_EQ(out, answer);
  }
}

TEST_F(CommandLine, a_signal_fires_the_stop_token) {
  body = [](const Context& context) -> Result<> {
    std::raise(SIGTERM);
    if (Clock::system().sleep_for(1min, context.stop)) return {};
    return fail(Code::cancelled, "cancelled");
  };
  EXPECT_EQ(run({"group", "leaf", "a"}), 1);
  EXPECT_EQ(err, "error: interrupted\n");
}

}  // namespace
}  // namespace keelson::cli
