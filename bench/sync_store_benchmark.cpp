// Replays the standard fleet and its status changes through a mirror, with no API server.

#include <algorithm>
#include <atomic>
#include <ctime>
#include <filesystem>
#include <iostream>
#include <map>
#include <random>
#include <thread>

#include <fmt/format.h>

#include <keelson/core/hash.h>
#include <keelson/core/log.h>
#include <keelson/core/text.h>
#include <keelson/sync/mirror.h>

#include "run_to_exit.h"
#include "sync/store/postgres_server.h"
#include "sync_store_fleet.h"

namespace keelson::bench {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view store_usage = R"(Usage: sync-store-benchmark [FLAG VALUE]...
  --objects 20000    pods in a fleet
  --changes 100000   status changes of the first fleet, in random order
  --clusters 10      fleets in the store for the label query
  --store both       or sqlite, or postgres
)";

struct StoreSettings {
  int objects = 20'000;
  int changes = 100'000;
  int clusters = 10;
  std::string store = "both";
};

constexpr std::int64_t first_version = 10'000'000;

// Lists a fleet, or else tells its changes as fast as they are taken.
class ReplaySource final : public sync::Source {
 public:
  ReplaySource(const PodTexts& pods, int changes) : pods_(pods), changes_(changes) {}

  Result<sync::Offer> discover(const std::stop_token& /*stop*/) override {
    return sync::Offer{{{{"", "v1", "Pod", "pods"}}}};
  }

  Result<std::string> list(const Resource& /*resource*/, const EachObject& each,
                           const std::stop_token& /*stop*/) override {
    auto version = first_version;
    for (std::size_t i = 0; i < pods_.size(); ++i) KEELSON_TRY(each(pods_.pod(i, 0, ++version)));
    return std::to_string(version);
  }

  Result<> watch(const Resource& /*resource*/, const std::string& position, const EachEvent& each,
                 const std::stop_token& stop) override {
    std::int64_t version = parse_int(position).value_or(0);
    std::vector<int> restarts(pods_.size());
    std::mt19937 random(1);
    for (int change = 0; change < changes_; ++change) {
      const std::size_t index = random() % pods_.size();
      sync::Change pod = pods_.pod(index, ++restarts[index], ++version);
      KEELSON_TRY(each({std::move(pod), std::to_string(version)}));
    }
    Clock::system().sleep_for(Duration::max(), stop);
    return {};
  }

 private:
  const PodTexts& pods_;
  int changes_;
};

struct Cost {
  double seconds = 0;
  double cpu = 0;  // Of this process.
};

template <class Work>
Result<Cost> cost_of(const Work& work) {
  const Instant began = Clock::system().now();
  const std::clock_t cpu = std::clock();
  KEELSON_TRY(work());
  return Cost{std::chrono::duration<double>(Clock::system().now() - began).count(),
              static_cast<double>(std::clock() - cpu) / CLOCKS_PER_SEC};
}

// Runs a mirror until the store holds the list, or with `changes`, that many more.
Result<> replay(const std::string& url, const std::string& cluster, const PodTexts& pods,
                int changes, const std::stop_token& stop) {
  const auto store = KEELSON_TRY(sync::open_store(url));
  const auto reader = KEELSON_TRY(sync::open_reader(url));
  const sync::Position last =
      KEELSON_TRY(reader->position()) + (changes > 0 ? changes : std::ssize(pods));
  sync::Mirror mirror(*store, {.once = changes == 0});
  mirror.add(cluster, {std::make_shared<ReplaySource>(pods, changes)});
  Result<> outcome;
  std::atomic<bool> ended = false;
  std::jthread running([&](const std::stop_token& done) {
    outcome = mirror.run(done);
    ended = true;
  });
  while (!ended && (changes == 0 || KEELSON_TRY(reader->position()) < last)) {
    if (!Clock::system().sleep_for(10ms, stop)) return fail(Code::cancelled, "stopped");
  }
  running = {};
  KEELSON_TRY(std::move(outcome));
  if (KEELSON_TRY(reader->position()) != last) return fail(Code::unknown, "changes are missing");
  return {};
}

// While nobody has it open. All tables and indexes count, and the free room in them.
double stored_bytes(const std::string& url) {
  if (url.starts_with("sqlite:")) {
    sync::open_store(url).value();  // The last writer to close moves the log into the file.
    return static_cast<double>(std::filesystem::file_size(url.substr(url.find(':') + 1)));
  }
  return std::stod(test::PostgresServer::psql(url, "SELECT pg_database_size(current_database())"));
}

// Each query opens the store anew, as `keelson query` does, and reads one app's pods.
Result<std::vector<double>> time_label_queries(const std::string& url, int apps) {
  std::vector<double> times;
  for (int round = 0; round < 50; ++round) {
    const std::string labels =
        fmt::format("app.kubernetes.io/name=service-{},app.kubernetes.io/part-of=storefront",
                    round * 997 % apps);
    times.push_back(KEELSON_TRY(cost_of([&]() -> Result<> {
                      const auto reader = KEELSON_TRY(sync::open_reader(url));
                      const sync::Page page = KEELSON_TRY(reader->find(
                          {{.kinds = {"pods"}, .labels = KEELSON_TRY(Selector::parse(labels))}}));
                      if (page.records.size() != 25) return fail(Code::unknown, "pods are missing");
                      return {};
                    })).seconds);
  }
  std::ranges::sort(times);
  return times;
}

// Other searches, once each.
Result<> time_other_queries(const std::string& url, const Key& pod, Time past) {
  const auto reader = KEELSON_TRY(sync::open_reader(url));
  const auto show = [](std::string_view title, const auto& search) -> Result<> {
    std::cout << fmt::format("| {} | {:.1f} ms | |\n", title,
                             KEELSON_TRY(cost_of(search)).seconds * 1000);
    return {};
  };
  const sync::Filter named{.namespaces = {pod.ns}, .names = {pod.name}};
  KEELSON_TRY(show("One pod's history", [&] { return reader->history({named}); }));
  KEELSON_TRY(
      show("The last 500 changes", [&] { return reader->history({.newest_first = true}); }));
  KEELSON_TRY(show("A page of 500 pods as they were", [&] { return reader->find({.at = past}); }));
  const sync::Query newest{.order = {{sync::Order::By::created, true}}};
  KEELSON_TRY(show("The 500 newest pods", [&] { return reader->find(newest); }));
  const sync::FieldTerm image{.path = {"spec", "containers", "image"},
                              .values = {"registry.example/storefront/service-0:2.14.3"}};
  return show("Those of one cluster with an image, which reads each",
              [&] { return reader->find({{.clusters = {"c0"}, .fields = {image}}}); });
}

Result<> measure_store(const std::string& title, const std::string& url,
                       const StoreSettings& settings, const std::stop_token& stop) {
  std::cout << fmt::format("| {} | | |\n|---|---|---|\n", title);
  KEELSON_TRY(sync::open_store(url));
  const double empty = stored_bytes(url);
  PodTexts pods = KEELSON_TRY(PodTexts::make(0, settings.objects));
  const Cost copy = KEELSON_TRY(cost_of([&] { return replay(url, "c0", pods, 0, stop); }));
  const double copied = stored_bytes(url);
  const Time past = Clock::system().wall();
  const Key pod = pods.pod(0, 0, 0).key;
  std::cout << fmt::format(
      "| First copy of {} pods of {} bytes | {:.2f} s, {:.2f} s of our CPU | {:.0f} bytes a pod "
      "|\n",
      settings.objects, pods.pod(0, 0, first_version).json.size(), copy.seconds, copy.cpu,
      (copied - empty) / settings.objects);

  const Cost changes =
      KEELSON_TRY(cost_of([&] { return replay(url, "c0", pods, settings.changes, stop); }));
  const double each = (stored_bytes(url) - copied) / settings.changes;
  std::cout << fmt::format(
      "| {} status changes | {:.0f} a second, {:.0f} µs of our CPU each | {:.0f} bytes a change "
      "|\n",
      settings.changes, settings.changes / changes.seconds, changes.cpu / settings.changes * 1e6,
      each);

  for (int cluster = 1; cluster < settings.clusters; ++cluster) {
    pods = KEELSON_TRY(PodTexts::make(cluster * settings.objects, settings.objects));
    KEELSON_TRY(replay(url, fmt::format("c{}", cluster), pods, 0, stop));
  }
  const int objects = settings.clusters * settings.objects;
  const std::vector<double> times = KEELSON_TRY(time_label_queries(url, objects / 25));
  std::cout << fmt::format(
      "| 25 of {} pods by two labels | {:.1f} ms, and {:.1f} ms at worst in {} | |\n", objects,
      times[times.size() / 2] * 1000, times.back() * 1000, times.size());
  KEELSON_TRY(time_other_queries(url, pod, past));
  std::cout << '\n';
  if (each >= 500) return fail(Code::limit_exceeded, "a status change took 500 bytes or more");
  return {};
}

Result<> run_store_benchmark(const StoreSettings& settings, const std::stop_token& stop) {
  if (settings.store != "postgres") {
    const auto folder = std::filesystem::temp_directory_path() / ("keelson-" + random_suffix(10));
    std::filesystem::create_directory(folder);
    Result<> outcome =
        measure_store("SQLite", "sqlite:" + (folder / "mirror.db").string(), settings, stop);
    std::filesystem::remove_all(folder);
    KEELSON_TRY(std::move(outcome));
  }
  if (settings.store == "sqlite") return {};
  const auto server = test::PostgresServer::start(true);
  return measure_store("PostgreSQL", server->url(), settings, stop);
}

std::optional<StoreSettings> parse_store_settings(const std::vector<std::string>& words) {
  StoreSettings settings;
  const std::map<std::string, int*> numbers{{"--objects", &settings.objects},
                                            {"--changes", &settings.changes},
                                            {"--clusters", &settings.clusters}};
  if (words.size() % 2 != 0) return std::nullopt;
  for (std::size_t i = 0; i < words.size(); i += 2) {
    const std::string& value = words[i + 1];
    const std::int64_t number = parse_int(value).value_or(0);
    if (words[i] == "--store" && (value == "both" || value == "sqlite" || value == "postgres")) {
      settings.store = value;
    } else if (numbers.contains(words[i]) && number > 0 && number <= 10'000'000) {
      *numbers.at(words[i]) = static_cast<int>(number);
    } else {
      return std::nullopt;
    }
  }
  const bool fits = settings.objects >= 25 && settings.clusters <= 10'000'000 / settings.objects;
  return fits ? std::optional(settings) : std::nullopt;
}

}  // namespace
}  // namespace keelson::bench

int main(int argc, char** argv) {
  const auto settings = keelson::bench::parse_store_settings({argv + 1, argv + argc});
  if (!settings) {
    std::cerr << keelson::bench::store_usage;
    return 2;
  }
  std::cout << std::unitbuf;
  keelson::log::set_level(keelson::log::Level::warn);
  return keelson::bench::run_to_exit("sync-store-benchmark", keelson::bench::run_store_benchmark,
                                     *settings);
}
