#include "transport.h"

#include <stdexcept>
#include <utility>

#include <keelson/core/text.h>

#include "http1.h"

namespace keelson::net::detail {
namespace {

Result<Url> check_request(const Request& request) {
  if (!is_token(request.method)) {
    return fail(Code::invalid, quote(request.method) + " is not an HTTP method");
  }
  KEELSON_TRY(check_headers(request.headers));
  Url url = KEELSON_TRY(Url::parse(request.url));
  if (url.scheme == "socks5") return fail(Code::invalid, "only a proxy can have a socks5:// URL");
  if (!url.user.empty()) {
    return fail(Code::invalid, "the URL holds a user; send an Authorization header instead");
  }
  return url;
}

}  // namespace

Result<std::shared_ptr<Transport>> Transport::create(HttpClientOptions options) {
  if (options.stream_window < (std::size_t{64} << 10) ||
      options.stream_window > (std::size_t{1} << 30)) {
    return fail(Code::invalid, "stream_window must be from 64 KiB to 1 GiB");
  }
  const auto shortest = std::min(
      {options.connect_timeout, options.ping_after, options.ping_timeout, options.idle_timeout});
  if (options.max_connections == 0 || shortest.count() <= 0) {
    return fail(Code::invalid, "max_connections and the timeouts of connections must be above 0");
  }
  const TlsOptions tls = std::exchange(options.tls, {});
  try {
    auto transport = std::make_shared<Transport>(std::move(options));
    KEELSON_TRY(transport->set_tls(tls));
    return transport;
  } catch (const std::runtime_error& error) {
    return fail(Code::unavailable, std::string("can't start the I/O thread: ") + error.what());
  }
}

Transport::Transport(HttpClientOptions options) : options_(std::move(options)) {}

Transport::~Transport() { loop_.stop(); }

void Transport::submit(const CallPtr& call) {
  auto url = check_request(call->request);
  if (!url) return call->end(fail(url.error()));
  call->url = *std::move(url);
  loop_.post([this, call] {
    const auto pool = pool_for(*call);
    if (!pool) return call->end(fail(pool.error()));
    (*pool)->add(call);
  });
}

Result<Pool*> Transport::pool_for(const Call& call) {
  const PoolKey key(call.url.origin(), call.request.lane);
  if (const auto found = pools_.find(key); found != pools_.end()) return &found->second;

  Route route{.origin = call.url, .server_name = server_name_};
  if (constexpr std::string_view local = "unix://"; options_.proxy.url.starts_with(local)) {
    route.unix_socket = options_.proxy.url.substr(local.size());
    if (route.unix_socket.empty()) return fail(Code::invalid, "unix:// needs a socket's path");
  } else {
    route.proxy = KEELSON_TRY(options_.proxy.choose(call.url));
  }
  if (!tls_ && (call.url.scheme == "https" || (route.proxy && route.proxy->scheme == "https"))) {
    tls_ = KEELSON_TRY(client_tls_context({}, {}, {}, true));
  }
  route.tls = tls_;
  Task later = [this, key] {
    loop_.post([this, key] {
      const auto found = pools_.find(key);
      if (found == pools_.end()) return;
      found->second.dispatch();
      if (found->second.empty()) pools_.erase(found);
    });
  };
  // What silenced one connection has likely silenced all to that server. A standby thus finds its
  // watches dead by the time that it leads, since it asks for its lease every few seconds.
  Task went_silent = [this, origin = key.first] {
    loop_.post([this, origin] {
      for (auto& [its_key, pool] : pools_) {
        if (its_key.first == origin) pool.probe();
      }
    });
  };
  return &pools_
              .try_emplace(key, loop_, options_, std::move(route), std::move(later),
                           std::move(went_silent))
              .first->second;
}

void Transport::abandon(const CallPtr& call) {
  if (call->ended() || call->abandoned.exchange(true)) return;
  loop_.post([call] {
    // Cancelling ends it too, and may get there before the thread that saw the deadline pass.
    if (now() >= call->request.deadline) call->end(call->timed_out());
    if (call->connection != nullptr) call->connection->cancel(*call);
  });
}

void Transport::consumed(const CallPtr& call, std::size_t bytes) {
  loop_.post([call, bytes] {
    if (call->connection != nullptr) call->connection->consumed(*call, bytes);
  });
}

Result<> Transport::set_tls(const TlsOptions& tls) {
  // The system's roots are slow to load, so the default context waits for the first https:// URL.
  const bool is_default =
      tls.authority.empty() && tls.certificate.empty() && tls.key.empty() && !tls.insecure;
  TlsContext context;
  if (!is_default || tls_was_set_.exchange(true)) {
    tls_was_set_ = true;
    context =
        KEELSON_TRY(client_tls_context(tls.authority, tls.certificate, tls.key, !tls.insecure));
  }
  loop_.post([this, context, name = tls.server_name] {
    tls_ = context;
    server_name_ = name;
    for (auto& [key, pool] : pools_) pool.set_tls(context, name);
  });
  return {};
}

}  // namespace keelson::net::detail
