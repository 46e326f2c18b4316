#include "sync.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>

#include <keelson/core/heap.h>
#include <keelson/core/log.h>
#include <keelson/core/names.h>
#include <keelson/core/quantity.h>
#include <keelson/core/text.h>
#include <keelson/net/http_server.h>
#include <keelson/net/listen_address.h>
#include <keelson/sync/backends.h>
#include <keelson/sync/bcs.h>
#include <keelson/sync/derived.h>
#include <keelson/sync/kubernetes.h>

#include "commands.h"
#include "default_store.h"

namespace keelson::cli {
namespace {

constexpr int most_sync_writers = 64;

struct SyncFlags {
  std::string url = default_store();
  std::vector<std::string> clusters;
  BackendFlags backend;
  sync::KubernetesOptions kubernetes;
  std::vector<std::string> derive;
  std::vector<std::string> service_ranges;
  std::string ip_service;
  sync::MirrorOptions mirror;
  int writers = static_cast<int>(mirror.writers);
  Duration history_age = std::chrono::hours(14 * 24);
  std::string history_size = "2Gi";
  std::string address;

  [[nodiscard]] bool derives(std::string_view what) const {
    return std::ranges::count(derive, what) > 0;
  }
};

Result<sync::MirrorOptions> mirror_options(const SyncFlags& flags) {
  using namespace std::chrono_literals;
  KEELSON_TRY(check_store_flag(flags.url));
  sync::MirrorOptions options = flags.mirror;
  if (flags.writers < 1 || flags.writers > most_sync_writers) {
    return usage_error("--writers must be from 1 to 64");
  }
  if (options.discovery_interval < 100ms) {
    return usage_error("--discovery-interval must be at least 100ms");
  }
  if (options.recheck_interval != 0s && options.recheck_interval < 1s) {
    return usage_error("--recheck-interval must be at least 1s, or 0 for never");
  }
  if (options.lease_duration < 3s) return usage_error("--lease-duration must be at least 3s");
  const Result<Quantity> size = Quantity::parse(flags.history_size);
  // `500m` is half a byte, and would erase all history.
  if (!size || (*size != Quantity() && size->units() < 1024)) {
    return usage_error("--history-size must be a size such as 500Mi or 2Gi, or 0 for no limit");
  }
  if (flags.history_age < 0s) return usage_error("--history-age can't be negative");
  if (!flags.service_ranges.empty() && (!flags.derives("ip-pools") || !flags.ip_service.empty())) {
    return usage_error("--service-cidr needs --derive ip-pools, and no --ip-service");
  }
  options.writers = static_cast<std::size_t>(flags.writers);
  if (flags.history_age > 0s) options.retention.age = flags.history_age;
  if (size->units() > 0) options.retention.bytes = size->units();
  return options;
}

Result<std::vector<std::shared_ptr<sync::Source>>> sources_of(const NamedCluster& cluster,
                                                              const SyncFlags& flags,
                                                              const std::string& ns) {
  sync::KubernetesOptions options = flags.kubernetes;
  options.ns = ns;
  std::vector<std::shared_ptr<sync::Source>> sources;
  if (cluster.backend) {
    if (flags.derives("ip-pools") || !flags.ip_service.empty()) {
      log::warn("only Kubernetes has IP pools", {{"cluster", cluster.id}});
    }
    if (flags.derives("export-services")) {
      sources.push_back(sync::export_service_source(*cluster.backend, cluster.id, ns));
    }
    sources.push_back(sync::backend_source(*cluster.backend, std::move(options)));
    return sources;
  }
  const Client client = KEELSON_TRY(Client::create(cluster.config));
  if (flags.derives("export-services")) {
    sources.push_back(sync::export_service_source(client, cluster.id, ns));
  }
  if (!flags.ip_service.empty()) {
    sources.push_back(KEELSON_TRY(sync::ip_service_source(flags.ip_service, cluster.id)));
  } else if (flags.derives("ip-pools")) {
    auto pools = sync::ip_pool_source(client, cluster.id, {flags.service_ranges});
    if (!pools) return usage_error("--service-cidr: " + pools.error().text());
    sources.push_back(*std::move(pools));
  }
  sources.push_back(sync::kubernetes_source(client, std::move(options)));
  return sources;
}

Result<net::HttpServerOptions> metrics_listener(const std::string& address) {
  const auto listen = net::ListenAddress::parse(address);
  if (!listen) return usage_error("--address must be like 127.0.0.1:8080 or :8080");
  return net::HttpServerOptions{
      .address = listen->ip(), .port = listen->port, .max_body_bytes = 1024};
}

net::ServerResponse answer_scrape(const net::ServerRequest& request, const Metrics& metrics,
                                  bool ready) {
  if (request.path == "/healthz") return {.body = "ok"};
  if (request.path == "/readyz") {
    return {.status = ready ? 200 : 500, .body = ready ? "ok" : "[-]store failed\n"};
  }
  if (request.path != "/metrics") {
    return {.status = 404, .body = "try /healthz, /readyz or /metrics\n"};
  }
  return {.content_type = "text/plain; version=0.0.4; charset=utf-8", .body = metrics.text()};
}

struct OpenedStore {
  std::unique_ptr<sync::Store> store;
  std::unique_ptr<sync::Reader> reader;
};

Result<OpenedStore> open_both_sides(const std::string& url) {
  OpenedStore opened{KEELSON_TRY(sync::open_store(url))};
  if (url.starts_with("bcs+")) return opened;
  auto reader = sync::open_reader(url);
  // A full disk is all that puts off the making of a store.
  if (failed_with(reader, Code::not_found)) {
    return fail(Code::unavailable, "the disk has no room for a new store: free some space");
  }
  opened.reader = KEELSON_TRY(std::move(reader));
  return opened;
}

// The database may be starting at the same time as we are.
Result<OpenedStore> await_store(const std::string& url, const std::string& cluster,
                                const SyncFlags& flags, const std::stop_token& stop) {
  for (int failures = 1;; ++failures) {
    Result<OpenedStore> opened = open_both_sides(url);
    if (flags.mirror.once || (!opened && opened.error().code != Code::unavailable)) return opened;
    if (opened) {
      // A store over HTTP opens without a request.
      const auto reached = opened->store->holder(cluster);
      if (reached || failed_with(reached, Code::invalid)) return opened;
      opened = fail(reached.error());
    }
    const Duration delay = flags.mirror.backoff.delay(failures);
    log::warn("waiting for the store",
              {{"error", opened.error().text()}, {"retry_in", format_duration(delay)}});
    if (!Clock::system().sleep_for(delay, stop)) return opened;
  }
}

Result<> run_sync(const Context& context, const SyncFlags& flags) {
  sync::MirrorOptions options = KEELSON_TRY(mirror_options(flags));
  if (!context.config.ns.empty() && !is_dns_label(context.config.ns) &&
      flags.backend.is_kubernetes()) {
    return usage_error(quote(context.config.ns) + " is not the name of a namespace");
  }
  const std::jthread heap_keeper = keep_heap_small();
  std::vector<std::pair<std::string, std::vector<std::shared_ptr<sync::Source>>>> clusters;
  const auto named = KEELSON_TRY(named_clusters(flags.clusters, context.config, flags.backend));
  for (const NamedCluster& cluster : named) {
    auto sources = KEELSON_TRY(sources_of(cluster, flags, context.config.ns));
    clusters.emplace_back(cluster.id, std::move(sources));
    sync::report_cluster_up(options.metrics, cluster.id, false);
  }
  const std::string url = KEELSON_TRY(store_url(flags.url));
  // A standby is ready too. One that has never reached the store must not replace one that has.
  std::atomic<bool> ready = false;
  std::optional<net::HttpServer> server;
  if (!flags.address.empty()) {
    const auto listener = KEELSON_TRY(metrics_listener(flags.address));
    server = KEELSON_TRY(
        net::HttpServer::start(listener, [&ready, metrics = options.metrics](const auto& request) {
          return answer_scrape(request, metrics, ready);
        }));
    log::info("serving metrics", {{"url", server->url() + "/metrics"}});
  }

  sync::register_bcs_store();
  const Result<OpenedStore> opened = await_store(url, clusters.front().first, flags, context.stop);
  if (!opened)
    return context.stop.stop_requested() && !options.once ? Result<>() : fail(opened.error());
  ready = true;
  options.reader = opened->reader.get();
  sync::Mirror mirror(*opened->store, options);
  for (auto& [id, sources] : clusters) mirror.add(id, std::move(sources));

  if (!options.once) {
    log::info("mirroring", {{"to", sync::printable_url(url)}, {"clusters", clusters.size()}});
    return mirror.run(context.stop);
  }
  // Log lines would tear the display, and what stays wrong is told at the end.
  if (context.err.interactive && !log::enabled(log::Level::debug))
    log::set_level(log::Level::error);
  const std::jthread display(
      [&](const std::stop_token& done) { show_copy(context.err, mirror, done); });
  return mirror.run(context.stop);
}

}  // namespace

Result<> check_store_flag(std::string_view value) {
  // `$` starts the name of a variable, whose value is checked as the store is opened.
  for (const char* start :
       {"sqlite:", "postgres://", "postgresql://", "bcs+http://", "bcs+https://", "$"}) {
    if (value.starts_with(start)) return {};
  }
  // The value isn't repeated, since it may hold a password.
  return usage_error("a store is sqlite:FILE, postgres://HOST/DATABASE or bcs+http://HOST");
}

Subcommand sync_command() {
  auto flags = std::make_shared<SyncFlags>();
  sync::MirrorOptions& mirror = flags->mirror;
  Subcommand command{
      .name = "sync",
      .summary = "Mirror clusters into a database, with history",
      .details =
          "  keelson sync --once\n"
          "  keelson sync --to postgres://db/mirror --cluster eu=prod-eu --cluster us=prod-us\n"
          "  keelson sync --cluster eu=prod-eu --cluster site=nomad: --cluster "
          "dev=docker_compose:\n"
          "  keelson sync --resources default,*.example.com --exclude events\n\n"
          "It mirrors every namespace, or only the one given with -n. A second process for\n"
          "the same cluster and store stands by. To keep a password off the command line, put\n"
          "the store's URL in KEELSON_STORE.",
      .flags = {{"--to", "sqlite:FILE, postgres://... or bcs+http://HOST[?env=mesos]", &flags->url},
                {"--cluster",
                 "ID, ID=CONTEXT, ID=./KUBECONFIG or ID=BACKEND:[SERVER]; repeat it for more",
                 &flags->clusters},
                {"--resources", "Kinds as kubectl names them, *.GROUP, all or default",
                 &flags->kubernetes.resources},
                {"--exclude", "Kinds to leave out", &flags->kubernetes.excluded},
                {"--once", "Copy and exit", &mirror.once},
                {"--secret-values", "Store the values of Secrets and Nomad variables, unredacted",
                 &flags->kubernetes.secret_values},
                {"--derive", "Records to compute", &flags->derive, {"export-services", "ip-pools"}},
                {"--service-cidr", "Service ranges for ip-pools, if the cluster has no ServiceCIDR",
                 &flags->service_ranges},
                {"--ip-service", "Take IP pools from the BCS IP service at this URL",
                 &flags->ip_service},
                {"--writers", "Batches to write at once, where the store allows", &flags->writers},
                {"--history-age", "Drop older history; 0 for no limit", &flags->history_age},
                {"--history-size", "Drop the oldest history past this size; 0 for no limit",
                 &flags->history_size},
                {"--recheck-interval", "How often to compare each kind with the store; 0 for never",
                 &mirror.recheck_interval},
                {"--discovery-interval", "How often to look for kinds that came or went",
                 &mirror.discovery_interval},
                {"--lease-duration", "How long a standby waits for a silent writer",
                 &mirror.lease_duration},
                {"--address", "Serve /healthz, /readyz and /metrics here, such as :8080",
                 &flags->address}},
      .subcommands = {sync_status_command(flags->url), sync_recheck_command(flags->url),
                      sync_remove_command(flags->url)},
      .run = [flags](const Context& context) { return run_sync(context, *flags); }};
  flags->backend.declare(command);
  return command;
}

}  // namespace keelson::cli
