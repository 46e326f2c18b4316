#pragma once

#include <keelson/client/client.h>
#include <keelson/runtime/metrics.h>

namespace keelson::detail {

/// Reports the client's requests as `rest_client_*` for as long as the result lives.
[[nodiscard]] Hook report_requests(const Client& client, const Metrics& metrics);

}  // namespace keelson::detail
