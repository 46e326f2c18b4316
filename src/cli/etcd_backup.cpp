#include "etcd_backup.h"

#include <memory>

#include <keelson/client/wait.h>
#include <keelson/core/text.h>
#include <keelson/etcd/install.h>

#include "backup/kinds.h"
#include "objects/blueprint.h"

namespace keelson::cli {
namespace {
namespace etcd_requests {

namespace backup = etcd::backup;

/// What `backup` and `restore` have in common.
struct Flags {
  std::string cluster;
  std::string name;
  std::string schedule;
  std::string location;
  std::string endpoint;
  std::string region;
  std::string credentials;
  std::string authority;
  std::string key;
  Duration timeout = std::chrono::hours(1);
  bool no_wait = false;

  std::vector<Flag> declare(const char* location_flag) {
    return {{location_flag, "s3://BUCKET[/PREFIX] or volume://CLAIM[/PREFIX]", &location},
            {"--s3-endpoint", "https://HOST[:PORT]", &endpoint},
            {"--s3-region", "The bucket's, unless that is us-east-1", &region},
            {"--s3-secret", "The Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
             &credentials},
            {"--s3-ca-secret", "The Secret with the store's ca.crt", &authority},
            {"--key-secret", "The Secret with the encryption key", &key},
            {"--schedule", "Use the storage and key of this EtcdBackupSchedule", &schedule},
            {"--name", "For the object that is created. By default one is made up", &name},
            {"--timeout", "The operator gives up after this long", &timeout},
            {"--no-wait", "Only create the object", &no_wait}};
  }

  /// `storage` and `encryption`, or null if no location is given.
  [[nodiscard]] Result<Json> place() const {
    const bool in_s3 = location.starts_with("s3://");
    if (!in_s3 && !(endpoint + region + credentials + authority).empty()) {
      return usage_error("the --s3 flags go with a location that starts with s3://");
    }
    if (location.empty()) {
      if (!key.empty()) return usage_error("--key-secret goes with a location");
      return Json();
    }
    if (!schedule.empty()) return usage_error("give a location or --schedule, not both");
    if (!in_s3 && !location.starts_with("volume://")) {
      return usage_error("write the location as s3://BUCKET[/PREFIX] or volume://CLAIM[/PREFIX]");
    }
    if (in_s3 && (endpoint.empty() || credentials.empty())) {
      return usage_error("an s3:// location needs --s3-endpoint and --s3-secret");
    }
    const std::string path = location.substr(location.find("://") + 3);
    const std::size_t slash = path.find('/');
    Json json;
    Json& store = json["storage"][in_s3 ? "s3" : "volume"];
    store[in_s3 ? "bucket" : "claimName"] = path.substr(0, slash);
    if (slash != std::string::npos) store["prefix"] = path.substr(slash + 1);
    if (!endpoint.empty()) store["endpoint"] = endpoint;
    if (!region.empty()) store["region"] = region;
    if (!credentials.empty()) store["credentialsSecret"] = credentials;
    if (!authority.empty()) store["caSecret"] = authority;
    if (!key.empty()) json["encryption"]["keySecret"] = key;
    return json;
  }
};

/// Fails unless the cluster exists: the operator would wait an hour for a misspelt one.
Result<Client> connect(const Context& context, const Flags& flags) {
  Client client = KEELSON_TRY(Client::from_environment(context.config)).with_stop(context.stop);
  const auto cluster = client.get(etcd::objects::clusters(), {client.config().ns, flags.cluster});
  if (cluster) return client;
  if (failed_with(cluster, Code::not_found)) KEELSON_TRY(etcd::check_installed(client));
  return fail(cluster.error());
}

/// The spec of the schedule that is named, or else of the cluster's only one.
Result<Json> schedule_spec(const Client& client, const Flags& flags) {
  std::vector<Json> specs;
  for (const Object& each :
       KEELSON_TRY(client.list(backup::schedules(), client.config().ns)).items) {
    const Json spec = KEELSON_TRY(each.json()).get("spec");
    if (flags.schedule.empty() ? spec["cluster"] == flags.cluster : each.name() == flags.schedule) {
      specs.push_back(spec);
    }
  }
  if (specs.size() == 1) return specs.front();
  if (!flags.schedule.empty()) {
    return fail(Code::not_found, "there is no EtcdBackupSchedule " + quote(flags.schedule));
  }
  return usage_error(specs.empty() ? "the cluster has no schedule, so say where with --to"
                                   : "the cluster has several schedules. Choose with --schedule");
}

/// Creates the object, and tells of its progress until it ends.
Result<> submit(const Context& context, const Client& client, const Resource& resource,
                const Flags& flags, Json spec) {
  Json object;
  object["metadata"][flags.name.empty() ? "generateName" : "name"] =
      flags.name.empty() ? flags.cluster + '-' : flags.name;
  spec["cluster"] = flags.cluster;
  spec["timeout"] = std::to_string(flags.timeout / std::chrono::seconds(1)) + 's';
  object["spec"] = std::move(spec);
  const auto api = client.api(resource, client.config().ns);
  const Object created = KEELSON_TRY(api.create(std::move(object)));
  const std::string name = to_lower(resource.kind) + '/' + std::string(created.name());
  if (flags.no_wait) {
    context.out.write(name + " created\n");
    return {};
  }
  context.err.write(name + " created. It goes on if you interrupt this\n");

  Json status;
  const auto ended = [&](const Object& now) {
    const Json next = now.json().value_or(Json()).get("status");
    if (next["message"] != status.get("message") && !next.is_null() && !backup::is_finished(next)) {
      context.err.write(printable(next["phase"].string_or()) + ": " +
                        printable(next["message"].string_or()) + '\n');
    }
    status = next;
    return backup::is_finished(next);
  };
  for (bool warned = false;;) {
    const auto last =
        wait_until(api, created.name(), ended, std::chrono::seconds(15), context.stop);
    if (last) break;
    if (last.error().code != Code::timeout) return fail(last.error());
    if (failed_with(api.get(created.name()), Code::not_found)) {
      return fail(Code::not_found, name + " was deleted");
    }
    if (status.is_null() && !std::exchange(warned, true)) {
      context.err.write("No answer yet. Does `keelson run` manage etcd in this namespace?\n");
    }
  }
  const std::string message = printable(status.get("message").string_or());
  if (status.get("phase") != "Succeeded") return fail(Code::unknown, name + " failed: " + message);
  context.out.write(name + " succeeded: " + message + '\n');
  return {};
}

Subcommand backup_command() {
  auto flags = std::make_shared<Flags>();
  return {.name = "backup",
          .summary = "Take a backup now, and wait until it is verified",
          .details =
              "Without --to, it goes where the cluster's schedule puts its backups, and\n"
              "stays until you delete it.",
          .arguments = {{"NAME", "The EtcdCluster", &flags->cluster}},
          .flags = flags->declare("--to"),
          .run = [flags](const Context& context) -> Result<> {
            Json spec = KEELSON_TRY(flags->place());
            const Client client = KEELSON_TRY(connect(context, *flags));
            if (spec.is_null()) spec = KEELSON_TRY(schedule_spec(client, *flags));
            for (const char* own : {"schedule", "suspend", "retention"}) spec.erase(own);
            return submit(context, client, backup::backups(), *flags, std::move(spec));
          }};
}

struct RestoreFlags : Flags {
  std::string backup;
  bool latest = false;
  std::string source;
  std::string id;
};

Result<> restore_cluster(const Context& context, const RestoreFlags& flags) {
  Json spec;
  Json& from = spec["from"] = KEELSON_TRY(flags.place());
  const bool from_storage = !flags.location.empty() || !flags.schedule.empty();
  if (int{from_storage} + int{flags.latest} + int{!flags.backup.empty()} != 1) {
    return usage_error(
        "say what to restore, with one of --backup, --latest, --from and --schedule");
  }
  if (!from_storage && !(flags.source + flags.id).empty()) {
    return usage_error("--source and --id go with --from or --schedule");
  }
  const Client client = KEELSON_TRY(connect(context, flags));
  if (!flags.schedule.empty()) {
    const Json schedule = KEELSON_TRY(schedule_spec(client, flags));
    for (const char* field : {"cluster", "storage", "encryption"}) from[field] = schedule[field];
    spec["job"] = schedule["job"];
  }
  if (flags.latest) from["latest"] = true;
  if (!flags.backup.empty()) from["backup"] = flags.backup;
  if (!flags.source.empty()) from["cluster"] = flags.source;
  if (!flags.id.empty()) from["id"] = flags.id;
  return submit(context, client, backup::restores(), flags, std::move(spec));
}

Subcommand restore_command() {
  auto flags = std::make_shared<RestoreFlags>();
  std::vector<Flag> all{
      {"--backup", "An EtcdBackup", &flags->backup},
      {"--latest", "The cluster's newest EtcdBackup", &flags->latest},
      {"--source", "[NAMESPACE/]NAME of the cluster that the files are of, if another",
       &flags->source},
      {"--id", "Which of the backups in the storage. By default the newest", &flags->id}};
  for (Flag& flag : flags->declare("--from")) all.push_back(std::move(flag));
  return {.name = "restore",
          .summary = "Replace a cluster's data with a backup's",
          .details =
              "The backup is verified first. Then the cluster is down until its first\n"
              "member has started again. All that was written since the backup is lost.",
          .arguments = {{"NAME", "The EtcdCluster", &flags->cluster}},
          .flags = std::move(all),
          .run = [flags](const Context& context) { return restore_cluster(context, *flags); }};
}

}  // namespace etcd_requests
}  // namespace

void add_etcd_backup_commands(Subcommand& etcd) {
  etcd.subcommands.insert(etcd.subcommands.end(),
                          {etcd_requests::backup_command(), etcd_requests::restore_command(),
                           etcd_unpack_command(), etcd_task_command()});
}

}  // namespace keelson::cli
