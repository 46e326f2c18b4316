#include <memory>

#include <keelson/core/text.h>

#include "../commands.h"
#include "manifests.h"
#include "printer.h"
#include "selection.h"
#include "session.h"

namespace keelson::cli {
namespace {

struct SubmitFlags {
  FileFlags files;
  std::vector<std::string> words;
  SubmitOptions options;
  std::string dry_run;
  std::string validate = "strict";
  std::string output;
  bool server_side = true;
};

Result<std::vector<Json>> manifests_of(const SubmitFlags& flags) {
  const std::vector<std::string>& words = flags.words;
  if (words.empty() && !flags.files.paths.empty()) {
    return read_manifests(flags.files.paths, flags.files.recursive);
  }
  if (words.size() == 2 && (words[0] == "namespace" || words[0] == "ns") &&
      flags.files.paths.empty()) {
    Json manifest = Json::object({{"apiVersion", "v1"}, {"kind", "Namespace"}});
    manifest["metadata"]["name"] = words[1];
    return std::vector{manifest};
  }
  return usage_error("give the objects with -f FILE, -f FOLDER or -f -");
}

WriteOptions::Validation validation_of(const std::string& flag) {
  if (flag == "warn") return WriteOptions::Validation::warn;
  return flag == "strict" || flag == "true" ? WriteOptions::Validation::strict
                                            : WriteOptions::Validation::ignore;
}

Result<> run_submit(const Context& context, const SubmitFlags& flags) {
  if (!flags.server_side) return usage_error("apply is always server-side");
  std::vector<Json> manifests = KEELSON_TRY(manifests_of(flags));
  SubmitOptions options = flags.options;
  options.dry_run = dry_run_of(flags.dry_run);
  options.write.validation = validation_of(flags.validate);
  Kubernetes cluster = KEELSON_TRY(connect(context));

  Printer printer(context.out, {.format = flags.output, .as_list = manifests.size() > 1});
  const auto show = [&](Submitted done) -> Result<> {
    if (!flags.output.empty()) return printer.print(std::move(done.item));
    const std::string name = qualified_kind(done.item.resource) + "/" + done.item.metadata("name");
    return write_checked(
        context.out, printable(name) + " " + done.outcome + dry_run_suffix(options.dry_run) + "\n");
  };
  Failures failures(context);
  cluster.submit(std::move(manifests), options, [&](Result<Submitted> submitted) {
    Result<> shown = std::move(submitted).and_then(show);
    if (shown) return true;
    if (shown.error().code == Code::conflict && shown.error().message.starts_with("Apply failed")) {
      shown.error().message += "; remove those fields, or take them over with --force-conflicts";
    }
    return failures.add(shown.error());
  });
  if (printer.count() > 0) KEELSON_TRY(printer.finish());
  return failures.result();
}

Subcommand submitting(Subcommand command, const std::shared_ptr<SubmitFlags>& flags) {
  flags->files.declare(command);
  flags->options.write.field_manager = "keelson";
  command.flags.insert(
      command.flags.end(),
      {dry_run_flag(&flags->dry_run),
       {"-o,--output", "Print the objects as written", &flags->output, {"json", "yaml", "name"}},
       {"--field-manager", "Who owns the fields", &flags->options.write.field_manager},
       {"--validate",
        "What to do about unknown fields",
        &flags->validate,
        {"strict", "warn", "ignore", "true", "false"},
        "strict"}});
  command.details =
      "Namespaces and CRDs are written first. An object that the server refuses doesn't\n"
      "stop the others, and makes the exit status 1.";
  command.run = [flags](const Context& context) { return run_submit(context, *flags); };
  return command;
}

}  // namespace

Subcommand create_command() {
  auto flags = std::make_shared<SubmitFlags>();
  return submitting(
      {.name = "create",
       .summary = "Create the objects in files",
       .arguments = {{"WHAT", "`namespace NAME`, in place of -f", &flags->words, false}}},
      flags);
}

Subcommand apply_command() {
  auto flags = std::make_shared<SubmitFlags>();
  flags->options.apply = true;
  return submitting({.name = "apply",
                     .summary = "Create or update the objects in files, by server-side apply",
                     .flags = {{"--force-conflicts", "Take over fields that others manage",
                                &flags->options.write.force},
                               {"--server-side", "Accepted for kubectl's sake: it always is",
                                &flags->server_side}}},
                    flags);
}

}  // namespace keelson::cli
