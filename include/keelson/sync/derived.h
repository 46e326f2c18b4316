#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/client/client.h>
#include <keelson/sync/source.h>

/// Records that follow from a cluster's current state. The functions are pure, and the order of
/// their input never shows in their output. A mirror stores each record as the `data` of an object
/// of the group `derived_group`.
namespace keelson::sync {

inline constexpr std::string_view derived_group = "sync.keelson.dev";

/// The load-balancer record of a Service, or nothing unless it has `BCSGROUP` as a label or an
/// annotation. Slices and ingresses that have nothing to do with it are ignored.
[[nodiscard]] std::optional<Json> export_service(std::string_view cluster, const Json& service,
                                                 const std::vector<Json>& endpoint_slices,
                                                 const std::vector<Json>& ingresses);

/// Ranges are in CIDR form. Whatever doesn't parse is ignored.
struct IpFacts {
  struct NodeRange {
    std::string node;
    std::string range;
  };

  std::vector<NodeRange> pod_ranges;
  std::vector<std::string> service_ranges;
  std::vector<std::string> pod_addresses;
  std::vector<std::string> service_addresses;
};

struct IpPools {
  Json summary;  ///< `availableip` stops at 2^63 - 1.
  /// An array of pools. Those of up to 4,096 addresses list their `available` ones, unless that
  /// makes more than 65,536 in all.
  Json detail;
  std::vector<std::string> outside;  ///< Addresses that are in use, but in no pool.
};

[[nodiscard]] IpPools ip_pools(std::string_view cluster, const IpFacts& facts);

// Each of these sources keeps caches of its own, which start when it is first listed.

/// Offers `exportservices`, from `ns` or, if that is empty, from every namespace.
[[nodiscard]] std::shared_ptr<Source> export_service_source(const Client& client,
                                                            std::string cluster,
                                                            std::string ns = {});

struct IpPoolOptions {
  std::vector<std::string> service_ranges;  ///< For a cluster that has no ServiceCIDR.
  Duration interval = std::chrono::seconds(10);
};

/// Offers `ippoolstatics` and `ippoolstaticdetails`. Fails if a range is not in CIDR form.
[[nodiscard]] Result<std::shared_ptr<Source>> ip_pool_source(const Client& client,
                                                             std::string cluster,
                                                             IpPoolOptions options = {});

}  // namespace keelson::sync
