#include <array>

#include <fmt/format.h>
#include <openssl/evp.h>

#include <keelson/core/text.h>
#include <keelson/rollout/kinds.h>

namespace keelson::rollout {

const Resource& shard_groups() {
  static const Resource resource{"carbon.taobao.com", "v1", "ShardGroup", "shardgroups"};
  return resource;
}

const Resource& rolling_sets() {
  static const Resource resource{"carbon.taobao.com", "v1", "RollingSet", "rollingsets"};
  return resource;
}

const Resource& worker_nodes() {
  static const Resource resource{"carbon.taobao.com", "v1", "WorkerNode", "workernodes"};
  return resource;
}

const Resource& service_publishers() {
  static const Resource resource{"carbon.taobao.com", "v1", "ServicePublisher",
                                 "servicepublishers"};
  return resource;
}

const Resource& carbon_jobs() {
  static const Resource resource{"carbon.taobao.com", "v1", "CarbonJob", "carbonjobs"};
  return resource;
}

const Resource& worker_node_evictions() {
  static const Resource resource{"carbon.taobao.com", "v1", "WorkerNodeEviction",
                                 "workernodeevictions"};
  return resource;
}

std::string label_value(std::string_view name) {
  if (name.size() <= 63) return std::string(name);
  std::array<unsigned char, 16> digest{};
  // Only a name is shortened here, so MD5 is wanted even where FIPS is the default.
  EVP_Q_digest(nullptr, "MD5", "-fips", name.data(), name.size(), digest.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

Result<Target> Target::parse(std::string_view text, std::string ns) {
  const std::vector<std::string_view> parts = split(text, '/');
  if (parts.size() == 2 && !parts[1].empty()) {
    const std::string kind = to_lower(split(parts[0], '.').front());
    Key key{std::move(ns), std::string(parts[1])};
    if (kind == "shardgroup" || kind == "shardgroups" || kind == "sg") {
      return Target{Kind::shard_group, std::move(key)};
    }
    if (kind == "rollingset" || kind == "rollingsets" || kind == "rset") {
      return Target{Kind::rolling_set, std::move(key)};
    }
  }
  return fail(Code::invalid, quote(text) + " is neither shardgroup/NAME nor rollingset/NAME");
}

const Resource& Target::resource() const {
  return kind == Kind::shard_group ? shard_groups() : rolling_sets();
}

std::string Target::text() const { return to_lower(resource().kind) + "/" + key.name; }

}  // namespace keelson::rollout
