#pragma once

#include <memory>
#include <string>

#include "backup/archive/store.h"
#include "etcd/fixture/scenario.h"

/// Before the first scenario, the node gets the image that scripts/image builds, and SeaweedFS
/// starts in the node's network, which leads nowhere else.
namespace keelson::test::backup_surroundings {

using etcd_fixture::Stage;
using etcd_fixture::Words;

/// Starts the stage's operator with that image.
void start_operator(Stage& stage, Words flags = {});

/// Waits until the bucket takes writes. It is served over TLS.
[[nodiscard]] etcd::backup::S3Options bucket_options(const std::string& folder);
/// The folder that `bucket_storage` gives a cluster of the stage.
[[nodiscard]] std::unique_ptr<etcd::backup::Store> bucket_folder(const Stage& stage,
                                                                 const std::string& cluster);

/// Creates the Secrets `s3`, for both the keys and the authority, and `key`. Gives `storage` and
/// `encryption`, for a spec.
[[nodiscard]] Json bucket_storage(const Stage& stage);
/// Creates the claim `backups`.
void create_claim(const Stage& stage);

/// Applies one of the three kinds.
void request(const Stage& stage, const std::string& kind, const std::string& name, Json spec);
/// Waits for an EtcdBackup or an EtcdRestore to end, and gives its status.
[[nodiscard]] Json await_end(const Stage& stage, const std::string& plural,
                             const std::string& name);

/// Gives the new revision.
std::int64_t put(const Stage& stage, const std::string& cluster, const std::string& key);
/// The keys that start with `k`, with spaces between.
[[nodiscard]] std::string keys_in(const Stage& stage, const std::string& cluster, int ordinal = 0);

}  // namespace keelson::test::backup_surroundings
