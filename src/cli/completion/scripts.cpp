#include "../commands.h"

namespace keelson::cli {
namespace {

constexpr std::string_view bash_completion =
#include "completion_bash.inc"
    ;
constexpr std::string_view zsh_completion =
#include "completion_zsh.inc"
    ;
constexpr std::string_view fish_completion =
#include "completion_fish.inc"
    ;

Subcommand completion_for(const std::string& shell, std::string_view script,
                          const std::string& how_to_load) {
  return {.name = shell,
          .summary = "Print the script for " + shell,
          .details = how_to_load,
          .run = [script](const Context& context) -> Result<> {
            context.out.write(script);
            return {};
          }};
}

}  // namespace

Subcommand completion_command() {
  return {.name = "completion",
          .summary = "Print a script that completes commands, flags and contexts in a shell",
          .details = "The Debian package installs all three.",
          .subcommands = {
              completion_for("bash", bash_completion,
                             "Add this to ~/.bashrc:\n  source <(keelson completion bash)"),
              completion_for(
                  "zsh", zsh_completion,
                  "Add this to ~/.zshrc, after compinit:\n  source <(keelson completion zsh)"),
              completion_for(
                  "fish", fish_completion,
                  "Add this to ~/.config/fish/config.fish:\n  keelson completion fish | source"),
          }};
}

}  // namespace keelson::cli
