#pragma once

#include <optional>

#include "exchange.h"

// Each takes what is left of the path.
namespace keelson::sync::serve {

/// Kubernetes' paths, under any of the prefixes that choose a cluster or a time.
[[nodiscard]] Answer answer_kubernetes(Exchange& exchange, Segments path);

/// `/version`, `/api`, `/api/v1`, `/apis`, `/apis/GROUP` and `/apis/GROUP/VERSION`.
[[nodiscard]] std::optional<Json> discovery_document(const Exchange& exchange, Segments path);

/// Below Clusterpedia's `collectionresources`.
[[nodiscard]] Answer answer_collections(Exchange& exchange, Segments path);

/// The page's own files, which hold nothing of the mirror.
[[nodiscard]] std::optional<net::ServerResponse> web_file(Segments path);

/// Below `/ui/api`.
[[nodiscard]] Answer answer_page(Exchange& exchange, Segments path);

}  // namespace keelson::sync::serve
