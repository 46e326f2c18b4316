#include "derived/ip_pools.h"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <set>

#include <arpa/inet.h>

#include <keelson/core/text.h>
#include <keelson/sync/derived.h>

namespace keelson::sync {
namespace derived {
namespace {

using Wide = __uint128_t;

constexpr Wide largest_listed_pool = 4096;
constexpr Wide most_listed_addresses = 65536;
constexpr Wide largest_count = std::numeric_limits<std::int64_t>::max();

struct Address {
  int bits = 32;
  Wide value = 0;

  [[nodiscard]] static std::optional<Address> parse(const std::string& text) {
    Address address{.bits = text.find(':') == std::string::npos ? 32 : 128};
    std::array<unsigned char, 16> bytes{};
    if (::inet_pton(address.family(), text.c_str(), bytes.data()) != 1) return std::nullopt;
    for (int i = 0; i < address.bits / 8; ++i) address.value = address.value << 8 | bytes.at(i);
    return address;
  }

  [[nodiscard]] std::string text() const {
    std::array<unsigned char, 16> bytes{};
    for (int i = 0; i < bits / 8; ++i) {
      bytes.at(i) = static_cast<unsigned char>(value >> (bits - 8 - 8 * i));
    }
    std::array<char, INET6_ADDRSTRLEN> buffer{};
    return ::inet_ntop(family(), bytes.data(), buffer.data(), buffer.size());
  }

  [[nodiscard]] int family() const { return bits == 32 ? AF_INET : AF_INET6; }
  [[nodiscard]] Address plus(Wide offset) const { return {bits, value + offset}; }
  friend auto operator<=>(const Address&, const Address&) = default;
};

// Sorted, a range comes before those within it.
struct Range {
  Address first;
  int mask = 0;

  [[nodiscard]] static std::optional<Range> parse(const std::string& text) {
    const std::size_t slash = text.find('/');
    if (slash == std::string::npos) return std::nullopt;
    const auto address = Address::parse(text.substr(0, slash));
    const auto length = parse_int(text.substr(slash + 1));
    if (!address || !length || *length < 0 || *length > address->bits) return std::nullopt;
    Range range{*address, static_cast<int>(*length)};
    range.first.value &= ~range.span();
    return range;
  }

  // One less than its size, which always fits.
  [[nodiscard]] Wide span() const {
    return mask == first.bits ? 0 : ~Wide{0} >> (128 - first.bits + mask);
  }
  [[nodiscard]] Address last() const { return first.plus(span()); }
  friend auto operator<=>(const Range&, const Range&) = default;
};

struct Pool {
  Range range;
  std::set<std::string> hosts;
  std::optional<Address> gateway;
  std::set<Address> active;
  std::set<Address> reserved;

  [[nodiscard]] Wide available() const {
    return std::min(range.span(), 2 * largest_count) + 1 - active.size() - reserved.size();
  }
};

// Two CIDR ranges that overlap are nested, so merging keeps the outer one.
std::vector<Pool> merged_pools(const std::vector<IpFacts::NodeRange>& ranges) {
  std::multimap<Range, std::string> sorted;
  for (const auto& [node, text] : ranges) {
    if (const auto range = Range::parse(text)) sorted.emplace(*range, node);
  }
  std::vector<Pool> pools;
  for (const auto& [range, node] : sorted) {
    if (pools.empty() || pools.back().range.last() < range.first) pools.push_back({range});
    if (!node.empty()) pools.back().hosts.insert(node);
  }
  return pools;
}

void occupy(std::vector<Pool>& pools, const std::vector<std::string>& addresses,
            std::set<Address>& outside) {
  for (const std::string& text : addresses) {
    const auto address = Address::parse(text);
    if (!address) continue;
    const auto pool = std::ranges::partition_point(
        pools, [&](const Pool& each) { return each.range.last() < *address; });
    const bool inside = pool != pools.end() && pool->range.first <= *address;
    (inside ? pool->active : outside).insert(*address);
  }
  for (Pool& pool : pools) {
    pool.reserved.insert(pool.range.first);
    if (pool.range.first.bits == 32) pool.reserved.insert(pool.range.last());
    if (!pool.hosts.empty() && pool.range.span() > 0) {
      pool.gateway = pool.range.first.plus(1);
      pool.reserved.insert(*pool.gateway);
    }
    // Some network plug-ins do hand these out, and none may count twice.
    std::erase_if(pool.reserved, [&](const Address& each) { return pool.active.contains(each); });
  }
}

Json pool_record(const Pool& pool, std::string_view cluster, bool list_available) {
  Json record = Json::object({{"net", pool.range.first.text()},
                              {"mask", pool.range.mask},
                              {"gateway", pool.gateway ? pool.gateway->text() : ""}});
  if (!cluster.empty()) record["cluster"] = cluster;
  for (const std::string& host : pool.hosts) record["hosts"].push_back(host);
  for (const Address& address : pool.active) record["active"].push_back(address.text());
  for (const Address& address : pool.reserved) record["reserved"].push_back(address.text());
  for (Wide offset = 0; list_available && offset <= pool.range.span(); ++offset) {
    const Address address = pool.range.first.plus(offset);
    if (!pool.active.contains(address) && !pool.reserved.contains(address)) {
      record["available"].push_back(address.text());
    }
  }
  return record;
}

}  // namespace

bool is_cidr(const std::string& text) { return Range::parse(text).has_value(); }

}  // namespace derived

IpPools ip_pools(std::string_view cluster, const IpFacts& facts) {
  using namespace derived;
  std::vector<IpFacts::NodeRange> service_ranges;
  service_ranges.reserve(facts.service_ranges.size());
  for (const std::string& range : facts.service_ranges) service_ranges.push_back({"", range});

  std::set<Address> outside;
  std::vector<Pool> pools = merged_pools(facts.pod_ranges);
  occupy(pools, facts.pod_addresses, outside);
  std::vector<Pool> service_pools = merged_pools(service_ranges);
  occupy(service_pools, facts.service_addresses, outside);
  std::ranges::move(service_pools, std::back_inserter(pools));

  const auto is_small = [](const Pool& pool) { return pool.range.span() < largest_listed_pool; };
  Wide in_small_pools = 0;
  for (const Pool& pool : pools) in_small_pools += is_small(pool) ? pool.range.span() + 1 : 0;

  IpPools result{.detail = Json::array()};
  std::size_t active = 0;
  std::size_t reserved = 0;
  Wide available = 0;
  for (const Pool& pool : pools) {
    active += pool.active.size();
    reserved += pool.reserved.size();
    available = std::min(available + pool.available(), largest_count);
    result.detail.push_back(
        pool_record(pool, cluster, is_small(pool) && in_small_pools <= most_listed_addresses));
  }
  result.summary = Json::object({{"poolnum", pools.size()},
                                 {"activeip", active},
                                 {"availableip", static_cast<std::int64_t>(available)},
                                 {"reservedip", reserved}});
  for (const Address& address : outside) result.outside.push_back(address.text());
  return result;
}

}  // namespace keelson::sync
