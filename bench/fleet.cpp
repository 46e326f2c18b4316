#include "fleet.h"

#include <algorithm>
#include <iostream>
#include <map>

#include <fmt/format.h>

#include <keelson/api/core/v1.h>
#include <keelson/core/file.h>
#include <keelson/core/hash.h>

namespace keelson::bench {
namespace {

constexpr int fleet_namespaces = 20;
constexpr int pods_per_app = 25;
constexpr int pods_per_node = 40;

std::string namespace_name(int number) { return fmt::format("team-{:02}", number); }

// 64 hex digits that look random, and are the same in every run.
std::string digest(const std::string& seed) {
  return fmt::format("{:016x}{:016x}{:016x}{:016x}", hash64(seed, 1), hash64(seed, 2),
                     hash64(seed, 3), hash64(seed, 4));
}

Result<Json> fleet_pod(std::string_view pattern, int number, int pods) {
  const int app_number = number / pods_per_app;
  const std::string app = fmt::format("service-{}", app_number);
  const std::string self = fmt::format("pod-{}", number);
  const std::string owner = digest("owner of " + app);
  // The pods of an app are spread over the nodes.
  const int nodes = std::max(1, pods / pods_per_node);
  const int node = number % nodes;
  const Time started = Time(std::chrono::seconds(1'700'000'000 + hash64(self) % 1'000'000));
  const std::map<std::string_view, std::string> values = {
      {"APP", app},
      {"APP_SHA", digest(app)},
      {"APP_UID", fmt::format("{}-{}-{}-{}-{}", owner.substr(0, 8), owner.substr(8, 4),
                              owner.substr(12, 4), owner.substr(16, 4), owner.substr(20, 12))},
      {"CONTAINER_1", digest(self + "/app")},
      {"CONTAINER_2", digest(self + "/proxy")},
      {"ID", short_hash(self, 5)},
      {"NAMESPACE", namespace_name(app_number % fleet_namespaces)},
      {"NODE", fmt::format("node-{}", node)},
      {"NODE_IP", fmt::format("10.0.{}.{}", node / 250, node % 250 + 1)},
      {"POD_IP", fmt::format("10.{}.{}.{}", 64 + node / 256, node % 256, number / nodes + 2)},
      {"TIME", format_time(started)}};

  // `@APP@@sha256:` holds an `@` that marks nothing.
  std::string text;
  for (std::size_t at = pattern.find('@'); at != pattern.npos; at = pattern.find('@')) {
    const std::size_t end = pattern.find('@', at + 1);
    const auto value = values.find(pattern.substr(at + 1, end - at - 1));
    const bool marks = end != pattern.npos && value != values.end();
    text.append(pattern.substr(0, at)).append(marks ? value->second : "@");
    pattern.remove_prefix((marks ? end : at) + 1);
  }
  return Json::parse(text.append(pattern));
}

Result<> send_batch(const Client& client, const std::vector<Write>& writes,
                    const std::stop_token& stop) {
  for (const Result<Object>& result : client.send_all(writes, {.concurrency = 16}, stop)) {
    if (!result) return fail(result.error());
  }
  return {};
}

}  // namespace

Result<> load_fleet(const Client& client, int pods, const std::stop_token& stop) {
  const std::string pattern = KEELSON_TRY(read_text_file(KEELSON_FLEET_POD));
  for (int number = 0; number < fleet_namespaces; ++number) {
    Json object;
    object["metadata"]["name"] = namespace_name(number);
    KEELSON_TRY(client.api<core::v1::Namespace>().create(object, {}, stop));
  }

  constexpr int batch_size = 1000;
  const Resource& resource = core::v1::Pod::resource();
  for (int first = 0; first < pods; first += batch_size) {
    const int end = std::min(pods, first + batch_size);
    std::vector<Write> creates;
    std::vector<Write> statuses;
    for (int number = first; number < end; ++number) {
      Json pod = KEELSON_TRY(fleet_pod(pattern, number, pods));
      const Patch status = Patch::strategic(Json::object({{"status", pod.get("status")}}));
      pod.erase("status");
      creates.push_back(Write::create(resource, {}, std::move(pod),
                                      {.field_manager = "kube-controller-manager"}));
      statuses.push_back(Write::patch(resource, creates.back().key, status,
                                      {.subresource = "status", .field_manager = "kubelet"}));
    }
    KEELSON_TRY(send_batch(client, creates, stop));
    KEELSON_TRY(send_batch(client, statuses, stop));
    std::cerr << "loaded " << end << " of " << pods << " pods\n";
  }
  return {};
}

}  // namespace keelson::bench
