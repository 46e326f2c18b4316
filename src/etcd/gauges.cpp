#include "gauges.h"

#include <array>
#include <string_view>

namespace keelson::etcd {
namespace {

enum class ClusterGauge { phase, condition, members, healthy, leader, size, in_use, quota, expiry };

// Names and help texts, in that order.
constexpr std::array<std::pair<std::string_view, std::string_view>, 9> cluster_gauges{{
    {"keelson_etcd_cluster_phase", "1 for the phase that a cluster is in."},
    {"keelson_etcd_cluster_condition", "1 if the condition is true."},
    {"keelson_etcd_cluster_members", "Members, with any learner."},
    {"keelson_etcd_member_healthy", "1 if the member answers and is up to date."},
    {"keelson_etcd_member_leader", "1 for the leader."},
    {"keelson_etcd_member_database_bytes", "The size of the member's database."},
    {"keelson_etcd_member_database_used_bytes", "The part of it that holds data."},
    {"keelson_etcd_member_quota_bytes", "The size at which it refuses writes."},
    {"keelson_etcd_certificate_expiry_timestamp_seconds", "When the first certificate expires."},
}};

}  // namespace

// Label values are DNS names and constants, and need no escapes.
void ClusterGauges::set(const Key& cluster, const Json& status, const plan::Observation& seen,
                        std::optional<Time> certificate_expiry) {
  std::vector<Sample> samples;
  const auto add = [&](ClusterGauge gauge, std::int64_t value, std::string_view label = {},
                       std::string_view text = {}) {
    const auto family = static_cast<std::size_t>(gauge);
    std::string line = std::string(cluster_gauges.at(family).first) + "{namespace=\"" + cluster.ns +
                       "\",cluster=\"" + cluster.name + '"';
    if (!label.empty()) line.append(",").append(label).append("=\"").append(text).append("\"");
    samples.push_back({family, line + "} " + std::to_string(value) + '\n'});
  };

  for (const char* phase : {"Creating", "Running", "Updating", "UnHealthy", "Failed", "Unknown"}) {
    add(ClusterGauge::phase, status["phase"] == phase, "phase", phase);
  }
  for (const Json& condition : status["conditions"].items()) {
    for (const char* type :
         {"Available", "Scaling", "Upgrading", "Recovering", "Degraded", "SpecAccepted"}) {
      if (condition["type"] != type) continue;
      add(ClusterGauge::condition, condition["status"] == "True", "condition", type);
    }
  }
  add(ClusterGauge::members, std::ssize(status["members"].items()));
  for (int ordinal = 0; ordinal < plan::max_members; ++ordinal) {
    const std::string name = cluster.name + "-etcd-" + std::to_string(ordinal);
    for (const Json& member : status["members"].items()) {
      if (member["name"] != name) continue;
      add(ClusterGauge::healthy, member["status"] == "Running", "member", name);
      add(ClusterGauge::leader, member["role"] == "Leader", "member", name);
    }
    if (const auto& answer = seen.at(ordinal).answer) {
      add(ClusterGauge::size, answer->db_size, "member", name);
      add(ClusterGauge::in_use, answer->db_size_in_use, "member", name);
    }
    if (const auto& pod = seen.at(ordinal).pod; pod && pod->quota_bytes > 0) {
      add(ClusterGauge::quota, pod->quota_bytes, "member", name);
    }
  }
  if (certificate_expiry) {
    add(ClusterGauge::expiry, std::chrono::system_clock::to_time_t(*certificate_expiry));
  }
  const std::scoped_lock lock(mutex_);
  samples_[cluster] = std::move(samples);
}

void ClusterGauges::forget(const Key& cluster) {
  const std::scoped_lock lock(mutex_);
  samples_.erase(cluster);
}

void ClusterGauges::append_to(std::string& text) const {
  const std::scoped_lock lock(mutex_);
  for (std::size_t family = 0; family < cluster_gauges.size(); ++family) {
    const auto& [name, help] = cluster_gauges.at(family);
    text.append("# HELP ").append(name).append(" ").append(help);
    text.append("\n# TYPE ").append(name).append(" gauge\n");
    for (const auto& [cluster, samples] : samples_) {
      for (const Sample& sample : samples) {
        if (sample.family == family) text += sample.line;
      }
    }
  }
}

}  // namespace keelson::etcd
