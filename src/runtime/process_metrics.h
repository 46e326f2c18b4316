#pragma once

#include <memory>

#include <keelson/runtime/metrics.h>

namespace keelson::detail {

/// Keeps Prometheus's standard `process_*` series fresh at each scrape, while the result lasts.
[[nodiscard]] std::shared_ptr<void> report_process(const Metrics& metrics);

}  // namespace keelson::detail
