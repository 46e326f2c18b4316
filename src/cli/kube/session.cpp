#include "session.h"

#include <csignal>
#include <memory>
#include <mutex>
#include <set>
#include <utility>

#include <keelson/core/text.h>
#include <keelson/core/yaml.h>

#include "../advice.h"
#include "kubernetes.h"
#include "neutral.h"

namespace keelson::cli {

ParseFile file_parser(const Context& context, const BackendFlags& flags) {
  return [&](std::string_view bytes) -> Result<std::vector<Json>> {
    if (flags.is_kubernetes()) return parse_manifest(bytes);
    return KEELSON_TRY(flags.open(context.config)).parse(bytes, {.stop = context.stop});
  };
}

Result<std::unique_ptr<Backend>> connect(const Context& context, const BackendFlags& flags) {
  // `| head` should end us quietly, even if our parent ignores the signal.
  std::signal(SIGPIPE, SIG_DFL);
  struct Seen {
    std::mutex mutex;
    std::set<std::string> warnings;
  };
  const auto warn = [err = context.err, seen = std::make_shared<Seen>()](std::string_view text) {
    const std::lock_guard lock(seen->mutex);
    if (!seen->warnings.emplace(text).second) return;
    err.write(err.paint(Style::yellow, "Warning:") + " " + printable(text) + "\n");
  };
  const bool ns_given = !context.config.ns.empty();
  if (flags.is_kubernetes()) {
    Config config = KEELSON_TRY(flags.config(context.config));
    config.on_warning = warn;
    return Kubernetes::connect(std::move(config), ns_given, context.stop);
  }
  const auto logger = [warn](const log::Record& record) {
    if (!log::enabled(record.level)) return;
    std::string text(record.message);
    for (const auto& [key, value] : record.fields)
      text.append(" ").append(key).append("=").append(value.dump());
    warn(text);
  };
  return std::make_unique<Neutral>(KEELSON_TRY(flags.open(context.config, logger)), ns_given,
                                   context.stop);
}

bool Failures::add(const Error& error) {
  any_ = true;
  if (context_.stop.stop_requested()) return false;
  print_error(context_.err, error.text());
  const std::string advice = advice_for(error, context_.config);
  if (std::exchange(advice_, advice) != advice) print_advice(context_.err, advice);
  const bool unanswered =
      error.status == 0 && (error.code == Code::unavailable || error.code == Code::timeout);
  // An aggregated API that is down concerns only its own objects.
  const bool one_group = error.operation.find("discover ") != std::string::npos;
  return (!unanswered || one_group) && std::ferror(context_.out.stream) == 0;
}

Result<> Failures::result() const {
  if (!any_) return {};
  return context_.stop.stop_requested() ? fail(Code::cancelled, "stopped") : already_reported();
}

Result<> until_interrupted(Result<> result) {
  return failed_with(result, Code::cancelled) ? Result<>() : std::move(result);
}

void say_none_found(const Context& context, const std::string& what, const std::string& ns) {
  context.err.write("No " + what + " found" +
                    (ns.empty() ? "" : " in " + printable(ns) + " namespace") + ".\n");
}

Flag dry_run_flag(std::string* target) {
  return {.names = "--dry-run",
          .help = "Change nothing. The server checks all, unless you say --dry-run=client",
          .target = target,
          .choices = {"none", "client", "server"},
          .implied = "server"};
}

DryRun dry_run_of(const std::string& flag) {
  if (flag == "client") return DryRun::client;
  return flag == "server" ? DryRun::server : DryRun::none;
}

std::string dry_run_suffix(DryRun dry_run) {
  if (dry_run == DryRun::none) return {};
  return dry_run == DryRun::client ? " (dry run)" : " (server dry run)";
}

}  // namespace keelson::cli
