#pragma once

#include <string>
#include <utility>

#include <keelson/api/core/v1.h>
#include <keelson/net/certificates.h>
#include <keelson/net/http_server.h>

#include "support/cluster.h"

namespace keelson::test {

/// The API server fetches logs from a pod's node. This creates the node `name`, and returns the
/// server that plays its kubelet with `answer`.
template <class Answer>
[[nodiscard]] net::HttpServer start_log_node(const std::string& name, Answer answer) {
  const auto identity = must(
      net::issue_certificate(must(net::create_authority("nodes")),
                             {.common_name = "kubelet", .hosts = {"127.0.0.1"}, .server = true}));
  net::HttpServer kubelet = must(net::HttpServer::start(
      {.certificate = identity.certificate, .key = identity.private_key}, std::move(answer)));
  Json node;
  node["metadata"]["name"] = name;
  node["status"]["addresses"][0] =
      Json::object({{"type", "ExternalDNS"}, {"address", "127.0.0.1"}});
  node["status"]["daemonEndpoints"]["kubeletEndpoint"]["Port"] = kubelet.port();
  must(client().api<core::v1::Node>().create(node));
  return kubelet;
}

}  // namespace keelson::test
