#include "agent/local_port.h"

#include <optional>
#include <utility>

#include <keelson/net/crypto.h>

#include "agent/exchange.h"

namespace keelson::edge::agent {

Result<net::Http2Server> open_local_port(const Settings& settings, const Agent& agent,
                                         std::function<Json()> status) {
  const auto caller_of = [kubelet = "Bearer " + settings.kubelet_token,
                          network = "Bearer " + settings.network_token](
                             const net::ServerRequest& request) -> std::optional<Caller> {
    const std::string_view shown = net::find_header(request.headers, "authorization");
    if (net::same_secret(shown, kubelet)) return Caller::kubelet;
    if (net::same_secret(shown, network)) return Caller::network;
    return std::nullopt;
  };
  return net::Http2Server::start(
      {.address = settings.setup.address,
       .port = settings.setup.port,
       .certificate = settings.identity.certificate,
       .key = settings.identity.private_key,
       .admit = [caller_of](const auto& request) { return caller_of(request).has_value(); }},
      [caller_of, agent, status = std::move(status)](const net::ServerRequest& request,
                                                     const std::shared_ptr<net::Reply>& reply) {
        const std::optional<Caller> caller = caller_of(request);
        if (!caller) {
          refuse(*reply, {.code = Code::unauthorized,
                          .message = "use a kubeconfig that `keelson edge join` wrote"});
        } else if (request.path == status_path && caller == Caller::kubelet) {
          reply->send(200, json_type, status().dump());
        } else {
          agent.handle(request, reply, *caller);
        }
      });
}

}  // namespace keelson::edge::agent
