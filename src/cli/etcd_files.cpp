#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>

#include <keelson/core/file.h>
#include <keelson/core/text.h>

#include "backup/archive/archive.h"
#include "backup/kinds.h"
#include "backup/task.h"
#include "etcd_backup.h"

namespace keelson::cli {
namespace {

struct UnpackFlags {
  std::string manifest;
  std::string output;
  std::string key_file;
};

Result<> unpack_backup(const Context& context, const UnpackFlags& flags) {
  namespace backup = etcd::backup;
  const std::filesystem::path path(flags.manifest);
  if (path.extension() != ".json") return usage_error("name the backup's manifest, ID.json");
  if (std::error_code ignored; std::filesystem::exists(flags.output, ignored)) {
    return fail(Code::already_exists, quote(flags.output) + " exists. Name a new file");
  }
  // The archive's own error is about a store and a cluster, and here there is only a path.
  KEELSON_TRY(read_file(flags.manifest));
  std::vector<backup::EncryptionKey> keys;
  if (!flags.key_file.empty()) {
    keys.push_back(KEELSON_TRY(read_file(flags.key_file).and_then(backup::EncryptionKey::parse)));
  }
  const auto store = backup::volume_store(path.has_parent_path() ? path.parent_path() : ".");
  const backup::Manifest manifest = KEELSON_TRY(backup::find_backup(*store, path.stem()));
  KEELSON_TRY(backup::fetch_backup(*store, manifest, keys, flags.output));
  context.out.write("verified " + backup::describe_snapshot(manifest.json()) + '\n');
  return {};
}

Result<> run_job_task(const Context& context, const std::string& text) {
  const Result<Json> answer = Json::parse(text).and_then([&](const Json& task) {
    return etcd::backup::run_task(task, std::string(etcd::backup::task_root), context.stop);
  });
  const std::string message = answer ? answer->dump() : printable(answer.error().text());
  // The kubelet has made it. Anywhere else, nothing is created.
  std::ofstream("/dev/termination-log", std::ios::in) << truncate(message, 3000);
  if (answer) {
    context.out.write(message + '\n');
    return {};
  }
  print_error(context.err, message);
  if (etcd::backup::is_hopeless(answer.error())) std::_Exit(etcd::backup::hopeless_status);
  return already_reported();
}

}  // namespace

Subcommand etcd_unpack_command() {
  auto flags = std::make_shared<UnpackFlags>();
  return {.name = "unpack",
          .summary = "Check and decrypt a backup's files, without a cluster",
          .details = "The result is a plain snapshot, for etcdctl or etcdutl.",
          .arguments = {{"MANIFEST", "The file ID.json, with ID.db or ID.db.enc beside it",
                         &flags->manifest},
                        {"SNAPSHOT", "The file to write", &flags->output}},
          .flags = {{"--key-file", "Holds the key, in base64", &flags->key_file}},
          .run = [flags](const Context& context) { return unpack_backup(context, *flags); }};
}

Subcommand etcd_task_command() {
  auto task = std::make_shared<std::string>();
  return {.name = "task",
          .summary = "Do one step of a backup or a restore, in a Job's pod",
          .arguments = {{"TASK", "As JSON", task.get()}},
          .run = [task](const Context& context) { return run_job_task(context, *task); },
          .hidden = true};
}

}  // namespace keelson::cli
