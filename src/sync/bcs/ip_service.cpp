#include <keelson/sync/bcs.h>

#include "bcs/endpoint.h"
#include "derived/computed.h"

namespace keelson::sync {
namespace bcs {
namespace {

class IpServiceSource final : public derived::ComputedSource {
 public:
  IpServiceSource(Endpoint endpoint, std::string cluster, Duration interval)
      : ComputedSource({derived::ip_summary_kind(), derived::ip_detail_kind()}, interval),
        endpoint_(std::move(endpoint)),
        cluster_(std::move(cluster)) {}

 private:
  Result<std::vector<Json>> compute(const Resource& resource,
                                    const std::stop_token& stop) override {
    const bool detail = resource == derived::ip_detail_kind().resource;
    const std::string path =
        "/v1/pool/" + net::percent_encode(cluster_) + (detail ? "?info=detail" : "");
    Json data = KEELSON_TRY(endpoint_.send({"GET", path}, stop));
    if (detail && data.is_null()) data = Json::array();
    if (detail ? !data.is_array() : !data.get("poolnum").is_int()) {
      return fail({Code::malformed, "the answer holds no IP pools; check the URL", "GET " + path});
    }
    return std::vector<Json>(1, derived::ip_envelope(resource, cluster_, std::move(data)));
  }

  Endpoint endpoint_;
  std::string cluster_;
};

}  // namespace
}  // namespace bcs

Result<std::shared_ptr<Source>> ip_service_source(const std::string& url, std::string cluster,
                                                  Duration interval) {
  auto endpoint = KEELSON_TRY(bcs::Endpoint::open(url));
  return std::make_shared<bcs::IpServiceSource>(std::move(endpoint), std::move(cluster), interval);
}

}  // namespace keelson::sync
