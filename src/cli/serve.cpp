#include <memory>

#include <keelson/core/file.h>
#include <keelson/core/heap.h>
#include <keelson/core/text.h>
#include <keelson/net/listen_address.h>

#include "../sync/serve/server.h"
#include "commands.h"
#include "default_store.h"
#include "sync.h"

namespace keelson::cli {
namespace {

namespace serve = sync::serve;

struct ServeFlags {
  std::string from = default_store();
  std::string listen = "127.0.0.1:8450";
  std::string certificate;
  std::string key;
  std::string credentials;
  serve::Limits limits;
};

Result<> read_listen_flag(std::string_view text, serve::ServerOptions& options) {
  const auto listen = net::ListenAddress::parse(text);
  if (!listen) {
    return usage_error("--listen takes ADDRESS:PORT, such as 127.0.0.1:8450, not " + quote(text));
  }
  options.address = listen->ip();
  options.port = listen->port;
  return {};
}

Result<serve::ServerOptions> read_serve_flags(const ServeFlags& flags) {
  constexpr std::size_t max_file_bytes = std::size_t{1} << 20;
  const serve::Limits& limits = flags.limits;
  if (limits.rate < 1 || limits.requests < 1 || limits.watches < 0 ||
      limits.search_time.count() == 0) {
    return usage_error("--rate, --max-requests and --search-timeout must be above 0");
  }
  if (flags.certificate.empty() != flags.key.empty()) {
    return usage_error("--tls-cert and --tls-key go together");
  }
  serve::ServerOptions options{.limits = limits};
  KEELSON_TRY(read_listen_flag(flags.listen, options));
  if (!flags.certificate.empty()) {
    options.tls.certificate = KEELSON_TRY(read_text_file(flags.certificate, max_file_bytes));
    options.tls.private_key = KEELSON_TRY(read_text_file(flags.key, max_file_bytes));
    if (options.tls.certificate.empty())
      return fail(Code::invalid, flags.certificate + " is empty");
  }
  if (!flags.credentials.empty()) {
    auto credentials =
        serve::parse_credentials(KEELSON_TRY(read_file(flags.credentials, max_file_bytes)));
    if (!credentials) return fail(credentials.error().during("read " + flags.credentials));
    options.credentials = *std::move(credentials);
  }
  return options;
}

Result<> run_serve(const Context& context, const ServeFlags& flags) {
  KEELSON_TRY(check_store_flag(flags.from));
  // Whoever gives this expects a limit that it would not be.
  if (!context.config.ns.empty()) {
    return usage_error("serve takes no --namespace; limit a credential to namespaces instead");
  }
  const serve::ServerOptions options = KEELSON_TRY(read_serve_flags(flags));
  const std::string store = KEELSON_TRY(store_url(flags.from));
  const std::jthread heap_keeper = keep_heap_small();
  const auto reader = KEELSON_TRY(sync::open_reader(store));
  const net::HttpServer server = KEELSON_TRY(serve::start_server(*reader, options));
  const std::string url = server.url();
  context.err.write("Serving " + printable(sync::printable_url(store)) + " at " +
                    context.err.paint(Style::bold, url) + "\n  All clusters:  kubectl -s " + url +
                    " get pods -A\n  One cluster:   kubectl -s " + url +
                    "/clusters/ID get pods -A\n");
  if (!options.credentials.empty() && flags.certificate.empty()) {
    context.err.write("kubectl sends its token only over TLS, so it needs --tls-cert here.\n");
  }
  Clock::system().sleep_until(Instant::max(), context.stop);
  return {};
}

}  // namespace

Subcommand serve_command() {
  auto flags = std::make_shared<ServeFlags>();
  serve::Limits& limits = flags->limits;
  return {.name = "serve",
          .summary = "Serve a mirror to kubectl and to a browser, read-only",
          .details =
              "It listens beyond loopback only with both TLS and credentials. Their file:\n"
              "  credentials:\n"
              "    - {name: shop, token: SECRET, clusters: [prod], namespaces: [shop]}",
          .flags = {{"--from", "The store: sqlite:FILE or postgres://...", &flags->from},
                    {"--listen", "ADDRESS:PORT; port 0 picks a free one", &flags->listen},
                    {"--tls-cert", "A PEM file with the server's certificate", &flags->certificate},
                    {"--tls-key", "A PEM file with its key", &flags->key},
                    {"--credentials", "A YAML file of tokens and what each may read",
                     &flags->credentials},
                    {"--rate", "Requests a second, for each credential", &limits.rate},
                    {"--max-requests", "Requests at once, for each credential", &limits.requests},
                    {"--max-watches", "Watches at once, for each credential", &limits.watches},
                    {"--search-timeout", "For one read of the store", &limits.search_time}},
          .run = [flags](const Context& context) { return run_serve(context, *flags); }};
}

}  // namespace keelson::cli
