#pragma once

#include <map>
#include <mutex>

#include <keelson/core/json.h>
#include <keelson/sync/source.h>

namespace keelson::sync::derived {

[[nodiscard]] Kind export_service_kind();
[[nodiscard]] Kind ip_summary_kind();
[[nodiscard]] Kind ip_detail_kind();

/// The object that holds a record.
[[nodiscard]] Json envelope(const Resource& resource, const Key& key, Json record);
/// The same for the record of a Service, whose labels and age it takes.
[[nodiscard]] Json export_envelope(const Resource& resource, const Json& service, Json record);
/// The same for the one IP record of its kind that a cluster has.
[[nodiscard]] Json ip_envelope(const Resource& resource, const std::string& cluster, Json record);

/// Kinds that are worked out whole at an interval, and listed again when the result differs.
class ComputedSource : public Source {
 public:
  ComputedSource(std::vector<Kind> kinds, Duration interval)
      : kinds_(std::move(kinds)), interval_(interval) {}

  Result<Offer> discover(const std::stop_token& stop) final;
  Result<std::string> list(const Resource& resource, const EachObject& each,
                           const std::stop_token& stop) final;
  Result<> watch(const Resource& resource, const std::string& position, const EachEvent& each,
                 const std::stop_token& stop) final;

 private:
  /// The envelopes, in a fixed order. Kinds call it side by side.
  [[nodiscard]] virtual Result<std::vector<Json>> compute(const Resource& resource,
                                                          const std::stop_token& stop) = 0;

  std::vector<Kind> kinds_;
  Duration interval_;
  std::mutex mutex_;
  std::map<std::string, std::uint64_t> listed_;  // A hash of each kind's last list.
};

}  // namespace keelson::sync::derived
