#pragma once

#include <memory>
#include <string>

#include <keelson/sync/source.h>
#include <keelson/sync/store.h>

/// Services of BlueKing Container Service. For TLS, a URL takes the parameters `ca`, `cert` and
/// `key`, which name PEM files.
namespace keelson::sync {

/// Opens `bcs+http://HOST[/PREFIX][?env=k8s|mesos]` or `bcs+https://…`, and connects to nothing
/// yet. It holds current state only. The API has no conditional write, so a writer that is replaced
/// learns of it only at its next report.
[[nodiscard]] Result<std::unique_ptr<Store>> open_bcs_store(const std::string& url);

/// Makes `open_store` accept those URLs.
void register_bcs_store();

/// Offers `ippoolstatics` and `ippoolstaticdetails`, as the IP service at `url` tells them.
[[nodiscard]] Result<std::shared_ptr<Source>> ip_service_source(
    const std::string& url, std::string cluster, Duration interval = std::chrono::seconds(60));

}  // namespace keelson::sync
