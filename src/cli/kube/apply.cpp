#include <memory>

#include <keelson/core/clock.h>
#include <keelson/core/text.h>
#include <keelson/core/yaml.h>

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
  bool wait = false;
  Duration timeout = std::chrono::minutes(5);
  BackendFlags backend;
};

Result<std::vector<Json>> manifests_of(const Context& context, const SubmitFlags& flags) {
  const std::vector<std::string>& words = flags.words;
  if (words.empty() && !flags.files.paths.empty()) {
    return read_manifests(flags.files.paths, flags.files.recursive,
                          file_parser(context, flags.backend));
  }
  if (words.size() == 2 && (words[0] == "namespace" || words[0] == "ns") &&
      flags.files.paths.empty()) {
    Json manifest = Json::object({{"apiVersion", "v1"}, {"kind", "Namespace"}});
    manifest["metadata"]["name"] = words[1];
    return std::vector{manifest};
  }
  const std::string how = "give the objects with -f FILE, -f FOLDER or -f -";
  return usage_error(words.empty() ? how : "only `namespace NAME` is made without a file; " + how);
}

WriteOptions::Validation validation_of(const std::string& flag) {
  if (flag == "warn") return WriteOptions::Validation::warn;
  return flag == "strict" || flag == "true" ? WriteOptions::Validation::strict
                                            : WriteOptions::Validation::ignore;
}

std::string name_of_item(const Item& item) {
  return printable(qualified_kind(item.resource) + "/" + item.metadata("name"));
}

// As YAML, the outcome is a comment, so that the whole can be piped on.
Result<> show_native(const Terminal& out, const Submitted& done, const std::string& format) {
  std::string text = done.native.pretty() + "\n";
  if (format != "json") {
    text = "---\n# " + name_of_item(done.item) + " " + done.outcome + " (dry run)\n" +
           (done.native.is_null() ? "" : to_yaml(done.native));
  }
  return write_checked(out, is_screen(out) ? printable_lines(text) : text);
}

void wait_for_readiness(const Context& context, const Backend& cluster,
                        const std::vector<Item>& items, Duration timeout, Failures& failures) {
  const Clock& clock = Clock::system();
  const bool limited = timeout > Duration::zero();
  const Instant deadline = clock.after(timeout);
  for (const Item& item : items) {
    const auto kind = scheduler::kind_of(item.object);
    if (!kind || (*kind != scheduler::Kind::pod && !info(*kind).workload)) continue;
    const Result<> ready = cluster.wait_until_ready(
        item, limited ? std::max(deadline - clock.now(), Duration::zero()) : Duration::max());
    if (ready) {
      context.err.write(name_of_item(item) + " is ready\n");
    } else if (!failures.add(ready.error())) {
      return;
    }
  }
}

Result<> run_submit(const Context& context, const SubmitFlags& flags) {
  if (!flags.server_side) return usage_error("apply is always server-side");
  std::vector<Json> manifests = KEELSON_TRY(manifests_of(context, flags));
  SubmitOptions options = flags.options;
  options.dry_run = dry_run_of(flags.dry_run);
  options.write.validation = validation_of(flags.validate);
  const bool native = !flags.backend.is_kubernetes() && options.dry_run != DryRun::none;
  if (!flags.backend.is_kubernetes() &&
      options.write.validation != WriteOptions::Validation::strict) {
    return usage_error("--validate is for Kubernetes; the other backends never drop a field");
  }
  const auto cluster = KEELSON_TRY(connect(context, flags.backend));
  std::vector<Item> written;

  Printer printer(context.out, {.format = flags.output, .as_list = manifests.size() > 1});
  const auto show = [&](Submitted done) -> Result<> {
    if (flags.wait && options.dry_run == DryRun::none) written.push_back(done.item);
    if (native && flags.output != "name") return show_native(context.out, done, flags.output);
    if (!flags.output.empty()) return printer.print(std::move(done.item));
    return write_checked(context.out, name_of_item(done.item) + " " + done.outcome +
                                          dry_run_suffix(options.dry_run) + "\n");
  };
  Failures failures(context);
  cluster->submit(std::move(manifests), options, [&](Result<Submitted> submitted) {
    Result<> shown = std::move(submitted).and_then(show);
    if (shown) return true;
    if (shown.error().code == Code::conflict && shown.error().message.starts_with("Apply failed")) {
      shown.error().message += "; remove those fields, or take them over with --force-conflicts";
    }
    return failures.add(shown.error());
  });
  if (printer.count() > 0) KEELSON_TRY(printer.finish());
  if (!failures.any()) wait_for_readiness(context, *cluster, written, flags.timeout, failures);
  return failures.result();
}

Subcommand submitting(Subcommand command, const std::shared_ptr<SubmitFlags>& flags) {
  flags->files.declare(command);
  flags->options.write.field_manager = "keelson";
  command.flags.insert(
      command.flags.end(),
      {dry_run_flag(&flags->dry_run),
       {"-o,--output", "Print the objects as written", &flags->output, {"json", "yaml", "name"}},
       {"--wait", "Then wait until the pods and workloads are ready", &flags->wait},
       {"--timeout", "Stop waiting after this long. 0 is never", &flags->timeout},
       {"--field-manager", "Who owns the fields", &flags->options.write.field_manager},
       {"--validate",
        "What to do about unknown fields",
        &flags->validate,
        {"strict", "warn", "ignore", "true", "false"},
        "strict"}});
  flags->backend.declare(command);
  command.details =
      "Namespaces and CRDs are written first. An object that the server refuses doesn't\n"
      "stop the others, and makes the exit status 1. On Nomad and Docker Compose all are\n"
      "checked before any is written, and --dry-run prints what the backend would get.";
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
