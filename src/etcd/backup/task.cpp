#include "task.h"

#include <keelson/core/clock.h>
#include <keelson/core/file.h>
#include <keelson/core/log.h>
#include <keelson/core/text.h>

#include "archive/archive.h"
#include "member_volume.h"
#include "place.h"
#include "plan/version.h"
#include "rpc/client.h"

namespace keelson::etcd::backup {
namespace {

class Task {
 public:
  Task(const Json& task, std::string root, std::stop_token stop)
      : task_(task), root_(std::move(root)), stop_(std::move(stop)) {}

  Result<Json> run() {
    if (task_["format"] != task_format) {
      return fail(Code::invalid, "this image is of another release than the operator");
    }
    if (task_.contains("place")) {
      place_ = KEELSON_TRY(Place::from_json(task_["place"]));
      store_ = KEELSON_TRY(open_store());
    }
    const std::string step = text("step");
    const auto no_answer = [] { return Json::object(); };
    if (step == "prepare") return prepare().map(no_answer);
    if (step == "commit") return commit_volume(text("volume"), text("new")).map(no_answer);
    if (store_ && step == "save") return save();
    if (store_ && step == "erase") return erase_backup(*store_, place_.id).map(no_answer);
    if (store_ && step == "fetch") {
      return fetch().map(
          [](const Manifest& found) { return Json::object({{"snapshot", found.json()}}); });
    }
    return fail(Code::invalid, "there is no step " + quote(step) + ", or it lacks a place");
  }

 private:
  [[nodiscard]] std::string text(const char* field) const {
    return std::string(task_[field].string_or());
  }

  [[nodiscard]] std::string snapshot_file() const { return root_ + std::string(task_snapshot); }

  /// Secrets are mounted as optional, so that a missing one is an error and not a pod that hangs.
  Result<std::string> secret_text(const std::string& folder, const Json& secret,
                                  const std::string& key) const {
    const auto content = read_text_file(root_ + '/' + folder + '/' + key, 1 << 20);
    if (content) return std::string(trim(*content));
    return fail(Code::invalid, "the Secret " + quote(secret.string_or()) +
                                   " must exist, with text under the key " + key);
  }

  Result<std::unique_ptr<Store>> open_store() const {
    const Json& s3 = place_.storage["s3"];
    if (s3.is_null()) return volume_store(root_ + "/store/" + place_.folder());
    S3Options options{.endpoint = std::string(s3["endpoint"].string_or()),
                      .bucket = std::string(s3["bucket"].string_or()),
                      .folder = place_.folder(),
                      .virtual_hosted = s3["virtualHosted"].bool_or(),
                      .proxy = net::ProxyOptions::from_environment()};
    if (s3.contains("region")) options.region = s3["region"].string_or();
    const auto credential = [&](const char* key) {
      return secret_text("s3", s3["credentialsSecret"], key);
    };
    options.credentials.access_key = KEELSON_TRY(credential("AWS_ACCESS_KEY_ID"));
    options.credentials.secret_key = KEELSON_TRY(credential("AWS_SECRET_ACCESS_KEY"));
    options.credentials.session_token = credential("AWS_SESSION_TOKEN").value_or("");
    if (s3.contains("caSecret")) {
      options.authority = KEELSON_TRY(secret_text("s3-ca", s3["caSecret"], "ca.crt"));
    }
    return s3_store(std::move(options), stop_);
  }

  /// The current key comes first. The Secret's other entries are those that it had before.
  Result<std::vector<EncryptionKey>> read_keys() const {
    std::vector<EncryptionKey> keys;
    if (place_.encryption.is_null()) return keys;
    const std::string current =
        KEELSON_TRY(secret_text("keys", place_.encryption["keySecret"], "key"));
    keys.push_back(KEELSON_TRY(EncryptionKey::parse(current)));
    for (const std::string& name : KEELSON_TRY(volume_store(root_ + "/keys")->list())) {
      const auto earlier = secret_text("keys", {}, name).and_then(EncryptionKey::parse);
      if (earlier) keys.push_back(*earlier);
    }
    return keys;
  }

  Result<rpc::Client> connect() const {
    rpc::Access access{.authority = text("authority"), .server_name = text("serverName")};
    const auto read = [&](const char* name) { return read_file(root_ + name).value_or(""); };

    access.certificate = read("/tls/certificate.pem");
    access.key = read("/tls/key.pem");
    access.user = read("/login/username");
    access.password = read("/login/password");
    return rpc::Client::create(std::move(access)).map([&](const rpc::Client& client) {
      return client.with_stop(stop_);
    });
  }

  /// Tries each member until one gives a snapshot.
  Result<Manifest> take_snapshot() const {
    const rpc::Client etcd = KEELSON_TRY(connect());
    Manifest manifest{.id = place_.id,
                      .cluster = place_.cluster,
                      .cluster_uid = text("clusterUID"),
                      .schedule = text("schedule")};
    const auto take_from = [&](std::string_view url) -> Result<> {
      manifest.time = Clock::system().wall();
      // After a linearizable read, this member has applied all that was acknowledged until now.
      KEELSON_TRY(etcd.check_quorum(url));
      manifest.etcd_version = KEELSON_TRY(etcd.status(url)).version;
      return write_durably(snapshot_file(), [&](const Sink& to) {
        return etcd.with_timeout(std::chrono::minutes(1)).snapshot(url, to);
      });
    };
    Error last{.message = "there is no member to ask"};
    for (const Json& endpoint : task_["endpoints"].items()) {
      const Result<> taken = take_from(endpoint.string_or());
      if (taken) return manifest;
      last = taken.error();
      log::warn("no snapshot from this member", {{"member", endpoint}, {"error", last.text()}});
    }
    return fail(Code::unavailable, "no member gave a snapshot: " + last.text());
  }

  Result<Json> save() {
    const std::vector<EncryptionKey> keys = KEELSON_TRY(read_keys());
    // An earlier pod may have got as far as the manifest.
    Result<Manifest> saved = find_backup(*store_, place_.id);
    if (failed_with(saved, Code::not_found)) {
      const Manifest taken = KEELSON_TRY(take_snapshot());
      saved = save_backup(*store_, taken, snapshot_file(),
                          keys.empty() ? std::nullopt : std::optional(keys.front()));
      // What was damaged or lost on the way may get through a second time.
      if (failed_with(saved, Code::malformed) || failed_with(saved, Code::not_found)) {
        saved.error().code = Code::unavailable;
      }
    }
    const Manifest manifest = KEELSON_TRY(std::move(saved));
    Json answer = Json::object({{"snapshot", manifest.json()}});
    if (!task_.contains("retention")) return answer;

    const Json& limits = task_["retention"];
    const auto oldest =
        prune_backups(*store_, manifest,
                      {limits["count"].int_or(),
                       parse_duration(limits["maxAge"].string_or()).value_or(Duration())});
    if (oldest) {
      answer["oldestKept"] = *oldest;
    } else {
      answer["warning"] = "older backups couldn't be deleted: " +
                          std::string(truncate(oldest.error().text(), 1000));
    }
    return answer;
  }

  Result<Manifest> fetch() {
    Manifest manifest = KEELSON_TRY(find_backup(*store_, place_.id).map_error([&](Error error) {
      if (error.code == Code::not_found) error.operation = "look in " + place_.text();
      return error;
    }));
    if (!place_.sha256.empty() && manifest.sha256 != place_.sha256) {
      return fail(Code::malformed, "backup " + manifest.id + " has changed since it was verified");
    }
    const Version from = Version::parse(manifest.etcd_version).value_or(Version());
    const Version to = Version::parse(text("etcdVersion")).value_or(Version());
    if (Version{from.major, from.minor} > to) {
      return fail(Code::invalid, "backup " + manifest.id + " is of etcd " + from.text() +
                                     ", which " + to.text() +
                                     " can't read. Restore it into a cluster of that version");
    }
    const std::vector<EncryptionKey> keys = KEELSON_TRY(read_keys());
    KEELSON_TRY(fetch_backup(*store_, manifest, keys, snapshot_file()));
    return manifest;
  }

  Result<> prepare() {
    if (store_) KEELSON_TRY(fetch());
    return prepare_volume(text("volume"), text("old"), text("new"),
                          store_ ? snapshot_file() : database_in(text("old")));
  }

  const Json& task_;
  std::string root_;
  std::stop_token stop_;
  Place place_;
  std::unique_ptr<Store> store_;
};

}  // namespace

Result<Json> run_task(const Json& task, const std::string& root, const std::stop_token& stop) {
  return Task(task, root, stop).run();
}

bool is_hopeless(const Error& error) {
  return error.code != Code::unavailable && error.code != Code::timeout &&
         error.code != Code::cancelled && error.code != Code::unknown;
}

}  // namespace keelson::etcd::backup
