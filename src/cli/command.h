#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <variant>
#include <vector>

#include <keelson/client/config.h>
#include <keelson/core/result.h>
#include <keelson/core/time.h>

#include "terminal.h"

/// A command is a value that says what it takes and what it does:
///
///     Subcommand greet_command() {
///       auto name = std::make_shared<std::string>("world");
///       return {.name = "greet",
///               .summary = "Say hello",
///               .flags = {{"--name", "Whom to greet", name.get()}},
///               .run = [name](const Context& context) -> Result<> { ... }};
///     }
namespace keelson::cli {

/// What every command is given.
struct Context {
  ConfigOverrides config;             ///< The global flags, for `Client::from_environment`.
  std::stop_token stop;               ///< Fires on Ctrl-C, SIGTERM and SIGHUP.
  Terminal out;                       ///< For data.
  Terminal err;                       ///< For messages.
  std::vector<std::string> verbatim;  ///< The words after the first `--`, as they were typed.
};

/// Where a parsed value goes. What it holds beforehand is the default.
using Target = std::variant<bool*, int*, std::string*, Duration*, std::vector<std::string>*>;

struct Flag {
  std::string names;  ///< `--output` or `-o,--output`
  std::string help;
  Target target;  ///< A list takes the flag many times, or values with commas between.
  std::vector<std::string> choices;  ///< If any, the only values allowed.
  /// For a string: what the flag means by itself. Any other value then takes `--flag=value`.
  std::string implied;
};

struct Argument {
  std::string name;  ///< `KIND/NAME`
  std::string help;
  Target target;
  bool required = true;
};

struct Subcommand {
  std::string name;
  std::string summary;
  std::string details;  ///< Ends its help: more about it, and examples.
  std::vector<Argument> arguments;
  std::vector<Flag> flags;
  std::vector<Subcommand> subcommands;
  /// Owns the targets. A failure is printed, and gives exit status 1. A command that only groups
  /// others has none.
  std::function<Result<>(const Context&)> run;
  bool hidden = false;
};

/// Gives exit status 2 and points to `--help`, for wrong usage that the declaration can't catch.
[[nodiscard]] Failure usage_error(std::string message);

void print_error(const Terminal& err, std::string_view message);
/// Gives exit status 1 and says no more, for a command that has printed its errors.
[[nodiscard]] Failure already_reported();

/// Parses the command line, runs the command that it names, and returns the exit status.
[[nodiscard]] int run_command_line(const Subcommand& root, int argc, const char* const* argv);

}  // namespace keelson::cli
