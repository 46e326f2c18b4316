// The only file that includes CLI11, which is slow to compile.

#include "command.h"

#include <CLI/CLI.hpp>

#include <keelson/core/log.h>
#include <keelson/core/signals.h>
#include <keelson/core/text.h>

#include "advice.h"
#include "completion/candidates.h"
#include "nearest.h"

namespace keelson::cli {
namespace {

constexpr int exit_failure = 1;
constexpr int exit_usage = 2;
constexpr std::string_view reason_usage = "Usage";
constexpr std::string_view reason_reported = "Reported";

CLI::Option* bind_option(CLI::App& app, const std::string& names, const std::string& help,
                         bool* target) {
  return app.add_flag(names, *target, help);
}

CLI::Option* bind_option(CLI::App& app, const std::string& names, const std::string& help,
                         int* target) {
  // CLI11's own conversion reads 010 as 8.
  const auto assign = [names, target](const std::string& text) {
    const auto value = parse_int(text);
    if (!value || !std::in_range<int>(*value)) {
      throw CLI::ValidationError(names, quote(text) + " is not a whole number");
    }
    *target = static_cast<int>(*value);
  };
  return app.add_option_function<std::string>(names, assign, help)
      ->type_name("N")
      ->default_str(std::to_string(*target));
}

CLI::Option* bind_option(CLI::App& app, const std::string& names, const std::string& help,
                         Duration* target) {
  const auto assign = [names, target](const std::string& text) {
    const auto value = parse_duration(text);
    if (!value) throw CLI::ValidationError(names, value.error().message);
    if (value->count() < 0) throw CLI::ValidationError(names, "must not be negative");
    *target = *value;
  };
  return app.add_option_function<std::string>(names, assign, help)
      ->type_name("DURATION")
      ->default_str(format_duration(*target));
}

CLI::Option* bind_option(CLI::App& app, const std::string& names, const std::string& help,
                         std::string* target) {
  return app.add_option(names, *target, help)->default_str(*target);
}

CLI::Option* bind_option(CLI::App& app, const std::string& names, const std::string& help,
                         std::vector<std::string>* target) {
  CLI::Option* option = app.add_option(names, *target, help)->take_all();
  if (names.starts_with('-')) option->delimiter(',')->allow_extra_args(false);
  return option;
}

void declare_flag(CLI::App& app, const Flag& flag) {
  const auto bind = [&](auto* target) { return bind_option(app, flag.names, flag.help, target); };
  CLI::Option* option = flag.implied.empty()
                            ? std::visit(bind, flag.target)
                            : app.add_flag(flag.names + "{" + flag.implied + "}",
                                           *std::get<std::string*>(flag.target), flag.help);
  if (!flag.choices.empty()) option->check(CLI::IsMember(flag.choices));
}

/// Every command takes the global flags, so that they go anywhere in the line and in each help.
void declare_command(CLI::App& app, const Subcommand& command, const std::vector<Flag>& globals) {
  app.footer(command.details);
  app.require_subcommand(0, 1);
  for (const Argument& argument : command.arguments) {
    std::visit([&](auto* target) { return bind_option(app, argument.name, argument.help, target); },
               argument.target)
        ->type_name("")
        ->required(argument.required);
  }
  for (const Flag& flag : command.flags) declare_flag(app, flag);
  app.option_defaults()->group("Global options");
  for (const Flag& flag : globals) declare_flag(app, flag);
  app.option_defaults()->group("Options");
  for (const Subcommand& child : command.subcommands) {
    CLI::App* parser = app.add_subcommand(child.name, child.summary);
    declare_command(*parser->group(child.hidden ? "" : "Commands"), child, globals);
  }
}

/// The innermost command that the line names.
struct ChosenCommand {
  const CLI::App* parser;
  const Subcommand* command;
  std::string path;
};

ChosenCommand chosen_command(const CLI::App& app, const Subcommand& root) {
  ChosenCommand chosen{&app, &root, root.name};
  while (!chosen.parser->get_subcommands().empty()) {
    chosen.parser = chosen.parser->get_subcommands().front();
    chosen.command = &*std::ranges::find(chosen.command->subcommands, chosen.parser->get_name(),
                                         &Subcommand::name);
    chosen.path += " " + chosen.command->name;
  }
  return chosen;
}

int refuse_usage(const Terminal& err, std::string_view message, const std::string& path) {
  print_error(err, message);
  err.write("See '" + path + " --help'.\n");
  return exit_usage;
}

/// The end of a message, if one of `names` is like `typed` or is the only one to start with it.
std::string suggest_name(std::string_view typed, const std::vector<std::string>& names,
                         const std::string& dashes) {
  const auto starts_so = [&](const std::string& name) { return name.starts_with(typed); };
  std::optional<std::size_t> meant = nearest_word(typed, names);
  if (std::ranges::count_if(names, starts_so) == 1) {
    meant = std::ranges::find_if(names, starts_so) - names.begin();
  }
  return meant ? "; did you mean " + quote(dashes + names[*meant]) + "?" : "";
}

std::string suggest_flag(std::string_view typed, const CLI::App& parser) {
  if (!typed.starts_with("--")) return "";
  std::vector<std::string> names;
  for (const CLI::Option* option : parser.get_options()) {
    names.insert(names.end(), option->get_lnames().begin(), option->get_lnames().end());
  }
  return suggest_name(typed.substr(2), names, "--");
}

std::string suggest_command(std::string_view typed, const Subcommand& parent) {
  std::vector<std::string> names;
  for (const Subcommand& child : parent.subcommands) {
    if (!child.hidden) names.push_back(child.name);
  }
  return suggest_name(typed, names, "");
}

std::string describe_parse_error(const CLI::ParseError& error, const CLI::App& app,
                                 const ChosenCommand& chosen) {
  const std::vector<std::string> extra = app.remaining(true);
  if (extra.empty()) return error.what();
  const std::string& word = extra.front();
  if (word.starts_with('-')) {
    // Leave out the value of `--flag=value`, which may be a secret.
    const std::string_view name = split(word, '=').front();
    return "unknown flag " + quote(name) + suggest_flag(name, *chosen.parser);
  }
  return (chosen.command->run ? "unexpected argument " : "unknown command ") + quote(word) +
         suggest_command(word, *chosen.command);
}

// CLI11 wants the last first, and would take `-o=json` for the value `=json`.
std::vector<std::string> reversed_words(int argc, const char* const* argv) {
  std::vector<std::string> words;
  for (int i = argc - 1; i > 0; --i) {
    std::string& word = words.emplace_back(argv[i]);
    if (word.size() > 3 && word[0] == '-' && word[1] != '-' && word[2] == '=') word.erase(2, 1);
  }
  return words;
}

Result<> run_guarded(const Subcommand& command, Context& context) {
  try {
    const StopOnSignal signals;
    context.stop = signals.token();
    return command.run(context);
  } catch (const std::exception& thrown) {
    return fail(Code::unknown, thrown.what());
  }
}

}  // namespace

Failure usage_error(std::string message) {
  return fail(
      {.code = Code::invalid, .message = std::move(message), .reason = std::string(reason_usage)});
}

void print_error(const Terminal& err, std::string_view message) {
  std::string text = err.paint(Style::red, "error:") + " ";
  for (const std::string_view line : split(message, '\n')) text += printable(line) + "\n";
  err.write(text);
}

Failure already_reported() { return fail(Error{.reason = std::string(reason_reported)}); }

int run_command_line(const Subcommand& root, int argc, const char* const* argv) {
  Context context{.out = Terminal::detect(stdout), .err = Terminal::detect(stderr)};
  if (const auto* dashes = std::find(argv, argv + argc, std::string_view("--"));
      dashes != argv + argc) {
    context.verbatim.assign(dashes + 1, argv + argc);
  }
  std::string log_level;
  std::string log_format = "text";
  const std::vector<Flag> globals{
      {"--kubeconfig", "The kubeconfig file, in place of $KUBECONFIG", &context.config.kubeconfig},
      {"--context", "The kubeconfig context", &context.config.context},
      {"-n,--namespace", "The namespace, in place of the context's", &context.config.ns},
      {"-s,--server", "The API server's address, in place of the context's",
       &context.config.server},
      {"--log-level", "The least level to log", &log_level, {"debug", "info", "warn", "error"}},
      {"--log-format", "How to write logs", &log_format, {"text", "json"}},
  };

  if (argc > 1 && argv[1] == std::string_view("__complete")) {
    const std::vector<std::string> typed(argv + 2, argv + argc);
    context.out.write(format_candidates(find_candidates(root, globals, typed)));
    return 0;
  }

  CLI::App app(root.summary, root.name);
  app.option_defaults()->take_last();
  app.get_formatter()->column_width(34);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.set_help_flag("-h,--help", "Show this help");
  app.set_version_flag("--version", root.name + " " KEELSON_VERSION, "Show the version");
  declare_command(app, root, globals);
  try {
    app.parse(reversed_words(argc, argv));
  } catch (const CLI::Success& help_or_version) {
    return app.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    const ChosenCommand chosen = chosen_command(app, root);
    return refuse_usage(context.err, describe_parse_error(error, app, chosen), chosen.path);
  }

  const ChosenCommand chosen = chosen_command(app, root);
  if (!chosen.command->run) {
    context.err.write(app.help());
    return exit_usage;
  }
  if (const auto level = log::parse_level(log_level); level && !log_level.empty()) {
    log::set_level(*level);
  }
  if (log_format == "json") log::set_format(log::Format::json);

  Result<> result = run_guarded(*chosen.command, context);
  if (result && std::ferror(stdout) != 0) result = fail(Code::unknown, "can't write the output");
  if (result) return 0;
  if (result.error().reason == reason_reported) return exit_failure;
  if (result.error().reason == reason_usage) {
    return refuse_usage(context.err, result.error().text(), chosen.path);
  }
  print_error(context.err,
              failed_with(result, Code::cancelled) ? "interrupted" : result.error().text());
  print_advice(context.err, advice_for(result.error(), context.config, chosen.path));
  return exit_failure;
}

}  // namespace keelson::cli
