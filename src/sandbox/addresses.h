#pragma once

#include <set>
#include <string>

namespace keelson::sandbox {

/// Pod addresses from 198.18.0.0/15, which is set aside for benchmarks and routed nowhere. They are
/// given out in turn, so that one that was just released isn't soon seen again.
class AddressPool {
 public:
  /// Empty if all are taken. With `loopback`, the address starts with 127 in place of 198.
  [[nodiscard]] std::string take(bool loopback = false) {
    for (int tries = 0; tries < size; ++tries) {
      const int index = next_;
      next_ = (next_ + 1) % size;
      const int block = index / hosts_per_block;
      std::string address = (loopback ? "127." : "198.") + std::to_string(18 + block / 256) + "." +
                            std::to_string(block % 256) + "." +
                            std::to_string(1 + index % hosts_per_block);
      if (taken_.insert(address).second) return address;
    }
    return {};
  }

  void reserve(std::string address) { taken_.insert(std::move(address)); }
  void release(const std::string& address) { taken_.erase(address); }

 private:
  static constexpr int hosts_per_block = 254;
  static constexpr int size = 511 * hosts_per_block;  // The last block is the nodes'.

  std::set<std::string> taken_;
  int next_ = 0;
};

}  // namespace keelson::sandbox
