// One replica of a sharded service, which changes its data without a restart. It speaks the
// protocol of AdvanceLv7Health, which docs/data-rollouts.md describes.
//
//     shard-server [--address 0.0.0.0] [--port 8080] [--version 1] [--load-ms 500]
//
//     POST /target   Keelson says which data to serve. The reply says which is being served.
//     GET  /query    The shard, and the versions of the program and of the data.
//     GET  /ready    For the kubelet's readiness probe.

#include <condition_variable>
#include <cstdlib>
#include <iostream>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include <keelson/core/clock.h>
#include <keelson/core/json.h>
#include <keelson/core/signals.h>
#include <keelson/core/text.h>
#include <keelson/net/http_server.h>

namespace {

using keelson::Json;
using keelson::net::ServerResponse;

struct Data {
  std::string signature;
  std::string custom_info;
};

// Loads in the background, so that a check is answered at once, and serves the old data meanwhile.
class Shard {
 public:
  explicit Shard(std::chrono::milliseconds load_time)
      : load_time_(load_time), loader_([this](const std::stop_token& stop) { load(stop); }) {}

  void want(Data target) {
    const std::scoped_lock lock(mutex_);
    // A new customInfo for the same signature is a broadcast, with nothing to load.
    if (served_ && served_->signature == target.signature) served_ = target;
    wanted_ = std::move(target);
    changed_.notify_all();
  }

  std::optional<Data> served() {
    const std::scoped_lock lock(mutex_);
    return served_;
  }

 private:
  void load(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    const auto behind = [&] {
      return wanted_ && (!served_ || served_->signature != wanted_->signature);
    };
    while (changed_.wait(lock, stop, behind) && !stop.stop_requested()) {
      // A real server would read what customInfo points to here.
      const std::string loading = wanted_->signature;
      if (!changed_.wait_for(lock, stop, load_time_,
                             [&] { return wanted_->signature != loading; })) {
        served_ = wanted_;
      }
    }
  }

  std::chrono::milliseconds load_time_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<Data> wanted_;
  std::optional<Data> served_;
  std::jthread loader_;
};

ServerResponse reply(const Json& body) {
  return {.content_type = "application/json", .body = body.dump() + "\n"};
}

ServerResponse take_target(Shard& shard, const std::string& body) {
  const Json request = Json::parse(body).value_or(Json());
  if (!request["signature"].is_string()) {
    return {.status = 400, .body = "send a JSON object with a signature\n"};
  }
  shard.want({std::string(request["signature"].string_or()),
              std::string(request["customInfo"].string_or())});
  // To repeat the signature that was sent is to acknowledge it. No signature reads as an empty one.
  const std::optional<Data> data = shard.served();
  return reply(Json::object({{"signature", data ? data->signature : "(nothing loaded)"}}));
}

std::string variable(const char* name, const char* fallback = "") {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets one.
  return value != nullptr ? value : fallback;
}

}  // namespace

int main(int argc, char** argv) {
  std::map<std::string, std::string> flags{{"--address", "0.0.0.0"},
                                           {"--port", "8080"},
                                           {"--version", variable("SHARD_SERVER_VERSION", "1")},
                                           {"--load-ms", "500"}};
  const std::size_t known = flags.size();
  for (int i = 1; i + 1 < argc; i += 2) flags[argv[i]] = argv[i + 1];
  const auto port = keelson::parse_int(flags["--port"]).value_or(-1);
  const auto load_ms = keelson::parse_int(flags["--load-ms"]).value_or(-1);
  if (argc % 2 == 0 || flags.size() != known || port < 0 || port > 65535 || load_ms < 0) {
    std::cerr << "Usage: shard-server [--address IP] [--port N] [--version TEXT] [--load-ms N]\n";
    return 2;
  }

  const keelson::StopOnSignal signals;
  Shard shard{std::chrono::milliseconds(load_ms)};
  const Json identity =
      Json::object({{"shard", variable("KEELSON_SHARD")}, {"version", flags["--version"]}});
  const auto handle = [&](const keelson::net::ServerRequest& request) -> ServerResponse {
    // Ready without data: Keelson sends the target only to a container that is ready.
    if (request.path == "/ready") return {.body = "ok\n"};
    if (request.path == "/target") return take_target(shard, request.body);
    if (request.path != "/query") return {.status = 404, .body = "try /query\n"};
    const std::optional<Data> data = shard.served();
    if (!data) return {.status = 503, .body = "no data is loaded yet\n"};
    Json answer = identity;
    answer["signature"] = data->signature;
    answer["customInfo"] = data->custom_info;
    return reply(answer);
  };

  const auto server = keelson::net::HttpServer::start(
      {.address = flags["--address"], .port = static_cast<std::uint16_t>(port)}, handle);
  if (!server) {
    std::cerr << "shard-server: " << server.error().text() << '\n';
    return 1;
  }
  std::cout << "listening on " << server->url() << '\n' << std::flush;
  // By the time of SIGTERM, Keelson has taken the pod out of routing and let it drain.
  keelson::Clock::system().sleep_until(keelson::Instant::max(), signals.token());
  return 0;
}
