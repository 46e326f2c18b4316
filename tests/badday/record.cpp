#include "record.h"

#include <filesystem>
#include <fstream>
#include <map>

#include <fmt/format.h>

#include <keelson/core/clock.h>
#include <keelson/core/file.h>
#include <keelson/core/text.h>
#include <keelson/sandbox/programs.h>

#include "support/must.h"

namespace keelson::badday {
namespace {

using namespace std::chrono_literals;
using test::must;

constexpr const char* unreadable_pod = "/registry/pods/badday/unreadable";

std::string key_prefix(const Resource& resource, const std::string& ns) {
  static const std::map<std::string, std::string> renamed{
      {"nodes", "minions"}, {"services", "services/specs"}, {"endpoints", "services/endpoints"}};
  std::string folder = resource.group + "/" + resource.plural;
  if (find_builtin_resource(resource.api_version(), resource.kind) != nullptr) {
    folder = renamed.contains(resource.plural) ? renamed.at(resource.plural) : resource.plural;
  }
  return "/registry/" + folder + "/" + (resource.namespaced && !ns.empty() ? ns + "/" : "");
}

// Takes one length-delimited protobuf field, whose tag is a single byte, off the front.
std::string_view take_field(std::string_view& bytes) {
  std::size_t size = 0;
  std::size_t at = 1;
  for (unsigned shift = 0;; shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.at(at++));
    size |= static_cast<std::size_t>(byte & 0x7FU) << shift;
    if (byte < 0x80) break;
  }
  const std::string_view field = bytes.substr(at, size);
  bytes = bytes.substr(at + size);
  return field;
}

Object stored_object(const Resource& resource, std::string_view bytes) {
  if (bytes.starts_with('{')) return must(Object::from_json_text(bytes));
  bytes.remove_prefix(4);  // `k8s\0`, then the type, then the object.
  take_field(bytes);
  return must(Object::from_protobuf(resource.api_version(), resource.kind, take_field(bytes)));
}

}  // namespace

Record::Record(std::string folder)
    : folder_(std::move(folder)), reached_(newest()), watcher_([this](const std::stop_token& stop) {
        try {
          while (!stop.stop_requested()) watch(stop);
        } catch (const std::exception& error) {
          const std::lock_guard lock(mutex_);
          failure_ = error.what();
          advanced_.notify_all();
        }
      }) {}

Command Record::etcdctl(std::vector<std::string> arguments) const {
  static const std::filesystem::path etcd = must(sandbox::find_cluster_program("etcd"));
  arguments.insert(arguments.begin(), {"--endpoints=unix://etcd-client:0", "--write-out=json",
                                       "--command-timeout=1m", "--dial-timeout=1m"});
  return {.program = etcd.parent_path() / "etcdctl",
          .arguments = std::move(arguments),
          .inherit_environment = false,
          .directory = folder_};
}

std::string Record::run_etcdctl(const std::vector<std::string>& arguments) {
  const Output output = must(run_process(etcdctl(arguments)));
  if (!output.status.ok()) throw std::runtime_error("etcdctl " + arguments[0] + ": " + output.err);
  return output.out;
}

std::int64_t Record::newest() {
  return must(Json::parse(run_etcdctl({"get", "nothing"})))["header"]["revision"].int_or();
}

// Until etcdctl ends, which it may do when etcd restarts.
void Record::watch(const std::stop_token& stop) {
  const std::string path = folder_ + "/record.json";
  must(write_file(path, ""));
  std::ifstream file(path);
  const Process watching = must(Process::start(
      etcdctl({"watch", "--prefix", "", "--prev-kv", fmt::format("--rev={}", reached_ + 1)}),
      path));
  std::string line;
  while (Clock::system().sleep_for(50ms, stop)) {
    const bool ended = !watching.running();
    file.clear();
    for (std::string piece; std::getline(file, piece);) {
      line += piece;
      if (file.eof()) break;  // The rest of the line is still to come.
      if (line.starts_with("{\"Header\"")) deliver(line);
      line.clear();
    }
    if (ended) return;
  }
}

void Record::deliver(std::string_view line) {
  const Json reply = must(Json::parse(line));
  if (reply["CompactRevision"].int_or() != 0) throw std::runtime_error("it has missed changes");
  const std::lock_guard lock(mutex_);
  for (const Json& event : reply["Events"].items()) {
    reached_ = event["kv"]["mod_revision"].int_or();
    const std::string key = must(base64_decode(event["kv"]["key"].string_or()));
    if (key == unreadable_pod) continue;
    const bool deleted = event["type"].int_or() == 1;
    for (const auto& [resource, prefix, follower] : followings_) {
      if (!key.starts_with(prefix)) continue;
      const Json& value = event[deleted ? "prev_kv" : "kv"]["value"];
      follower(
          {reached_, deleted, stored_object(resource, must(base64_decode(value.string_or())))});
    }
  }
  advanced_.notify_all();
}

void Record::follow(const Resource& resource, const std::string& ns, Follower follower) {
  const std::lock_guard lock(mutex_);
  followings_.push_back({resource, key_prefix(resource, ns), std::move(follower)});
}

std::int64_t Record::catch_up() {
  const std::int64_t wanted = newest();
  std::unique_lock lock(mutex_);
  if (!advanced_.wait_for(lock, 3min, [&] { return reached_ >= wanted || !failure_.empty(); })) {
    throw std::runtime_error("the record of etcd is stuck");
  }
  if (!failure_.empty()) throw std::runtime_error("the record of etcd has failed: " + failure_);
  return wanted;
}

void Record::hold_back_pod_cache() {
  run_etcdctl({"put", unreadable_pod, "?"});
  run_etcdctl({"del", unreadable_pod});
}

std::int64_t Record::compact() {
  const std::int64_t revision = catch_up();
  run_etcdctl({"compact", std::to_string(revision)});
  return revision;
}

void Record::stop() { watcher_ = {}; }

}  // namespace keelson::badday
