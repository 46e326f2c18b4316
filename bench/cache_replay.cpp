// Feeds what cache-benchmark recorded to a cache, with no server.

#include <algorithm>
#include <ctime>
#include <fstream>
#include <future>
#include <iostream>
#include <random>

#include <fmt/format.h>
#include <unistd.h>

#include <keelson/api/core/v1.h>
#include <keelson/cache/cache.h>
#include <keelson/core/hash.h>
#include <keelson/core/text.h>

#include "recording.h"
#include "usage.h"

namespace keelson::bench {
namespace {

using core::v1::Pod;

double thread_cpu() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

double resident() { return usage_of(getpid()).value().resident; }

Object decode(const std::string& bytes) {
  return (bytes.front() == '{' ? Object::from_json_text(bytes)
                               : Object::from_protobuf("v1", "Pod", bytes))
      .value();
}

// Edits keep lengths, and so work on either encoding.
void overwrite(std::string& bytes, std::string_view from, std::string_view start) {
  if (from.empty()) return;
  for (auto at = bytes.find(from); at != bytes.npos; at = bytes.find(from, at + 1)) {
    start.copy(bytes.data() + at, std::min(start.size(), from.size()));
  }
}

// The same object in other namespaces, which sort later, and with another owner.
std::string copy_of(std::string bytes, int copy) {
  const Object object = decode(bytes);
  overwrite(bytes, object.ns(), fmt::format("t{:03}", copy));
  overwrite(bytes, object.uid(), fmt::format("{:03}", copy));
  overwrite(bytes, object.metadata().owner_references()[0].uid(), fmt::format("{:03}", copy));
  return bytes;
}

// The same object with a new resource version, and a new container or revision.
std::string restamped(std::string bytes, int turn) {
  const Object object = decode(bytes);
  const std::string old(object.resource_version());
  const bool json = object.encoding() == Encoding::json;
  const std::string label =
      json ? R"("resourceVersion":")" : fmt::format("\x32{:c}", static_cast<char>(old.size()));
  const std::string seed = std::to_string(turn);
  overwrite(bytes, label + old, label + short_hash(seed));
  const std::string_view before_digest = json ? R"("revision":")" : "containerd://";
  std::string digest;
  for (std::uint64_t part = 0; part < 4; ++part)
    digest += fmt::format("{:016x}", hash64(seed, part));
  return bytes.replace(bytes.find(before_digest) + before_digest.size(), digest.size(), digest);
}

// A cache whose watch sends what it is told to.
class Replay {
 public:
  explicit Replay(const std::string& path) : file_(path, std::ios::binary) {
    for (const bool list : {true, false}) {
      for (auto at = file_.tellg(); !read_recorded(file_).empty(); at = file_.tellg()) {
        places_.push_back(at);
      }
      if (list) listed_ = places_.size();
    }
    if (listed_ == 0) throw std::invalid_argument(path + " is no recording of cache-benchmark's");
    file_.clear();
    start_ = resident();

    std::promise<ListWatch::EachEvent> watching;
    ListWatch source;
    source.list = [](const ListWatch::EachItem&, const std::stop_token&) { return "1"; };
    source.watch = [&](const WatchOptions&, const ListWatch::EachEvent& each,
                       const std::stop_token& stop) {
      watching.set_value(each);
      Clock::system().sleep_for(Duration::max(), stop);
      return Result<>();
    };
    cache_.emplace(source, Pod::resource(), CacheOptions{.streaming_list = false});
    send_ = watching.get_future().get();
  }

  [[nodiscard]] Cache<>& cache() { return *cache_; }
  [[nodiscard]] double memory() const { return resident() - start_; }

  /// Adds the recorded list, and returns the CPU seconds that decoding and storing it took.
  double add_copy(int copy) {
    double cpu = 0;
    for (std::size_t i = 0; i < listed_; ++i) cpu += send(EventType::added, copy_of(read(i), copy));
    return cpu;
  }

  /// Sends recorded versions of objects at random, each as a new one. Returns the same.
  double update(int count) {
    int handled = 0;
    const auto subscription =
        cache_->subscribe({.updated = [&](const Object&, const Object&) { ++handled; }});
    // A handler that lags holds old versions, and that is no growth of the cache.
    const int most_behind = std::clamp(static_cast<int>(listed_ / 20), 50, 1000);
    std::mt19937 random(1);
    double cpu = 0;
    for (int turn = 0; turn < count; ++turn) {
      const std::string copy = copy_of(read(random() % places_.size()), 0);
      cpu += send(EventType::modified, restamped(copy, turn));
      if (turn % most_behind == 0) subscription.wait_caught_up();
    }
    subscription.wait_caught_up();
    // Short resource versions now and then come out the same.
    if (handled < count * 0.99) throw std::logic_error("the cache ignored updates");
    return cpu;
  }

 private:
  std::string read(std::size_t index) { return read_recorded(file_.seekg(places_[index])); }

  double send(EventType type, const std::string& bytes) const {
    const double start = thread_cpu();
    send_({type, decode(bytes)});
    return thread_cpu() - start;
  }

  std::ifstream file_;
  std::vector<std::streamoff> places_;
  std::size_t listed_ = 0;
  double start_ = 0;
  std::optional<Cache<>> cache_;
  ListWatch::EachEvent send_;
};

// `read` returns a size, so that it can't be optimised away, nor find nothing unnoticed.
void time_read(std::string_view title, const std::function<std::size_t(std::size_t)>& read) {
  const double start = thread_cpu();
  std::size_t done = 0;
  std::size_t found = 0;
  while (thread_cpu() - start < 0.1) {
    for (const std::size_t end = 2 * done + 1; done < end; ++done) found += read(done);
  }
  if (found == 0) throw std::logic_error(fmt::format("nothing was found by: {}", title));
  std::cout << fmt::format("| {} | {:.2f} µs |\n", title,
                           (thread_cpu() - start) * 1e6 / static_cast<double>(done));
}

void print_reads(const Cache<>& cache) {
  std::vector<Key> keys = cache.keys();
  std::ranges::shuffle(keys, std::mt19937(1));
  const auto key = [&](std::size_t i) -> const Key& { return keys[i % keys.size()]; };
  const Object held = cache.get(keys[0]);
  constexpr std::string_view app = "app.kubernetes.io/name";
  const Selector one_app = Selector::parse(fmt::format("{}={}", app, *held.label(app))).value();

  std::cout << "| Read | CPU |\n|---|---|\n";
  time_read("`get` of a random key", [&](std::size_t i) { return cache.get(key(i)) ? 1 : 0; });
  time_read("A label of a handle", [&](std::size_t) { return held.label(app)->size(); });
  if (held.encoding() == Encoding::protobuf) {
    const Pod pod(held);
    time_read("`spec().node_name()`", [&](std::size_t) { return pod.spec().node_name().size(); });
    time_read("`status().container_statuses()[0].image()`",
              [&](std::size_t) { return pod.status().container_statuses()[0].image().size(); });
  }
  time_read("`json()`", [&](std::size_t) { return held.json()->size(); });
  const std::string query =
      fmt::format("A label query that finds {}", cache.list("", one_app).size());
  time_read(query + ", in one namespace",
            [&](std::size_t) { return cache.list(held.ns(), one_app).size(); });
  time_read(query + ", in all", [&](std::size_t) { return cache.list("", one_app).size(); });
  std::cout << '\n';
}

void print_growth(const std::string& path, int copies) {
  Replay replay(path);
  std::cout << "| Replayed objects | CPU | For each | Resident memory | For each |\n"
               "|---|---|---|---|---|\n";
  double cpu = 0;
  for (int copy = 1; copy <= copies; ++copy) {
    cpu += replay.add_copy(copy);
    if (copy > 2 && copy != copies / 2 && copy != copies) continue;
    const auto size = static_cast<double>(replay.cache().size());
    std::cout << fmt::format("| {} | {:.2f} s | {:.1f} µs | {:.1f} MB | {:.0f} B |\n", size, cpu,
                             cpu * 1e6 / size, replay.memory() / 1e6, replay.memory() / size);
  }
  std::cout << '\n';
}

bool print_updates(const std::string& path, int updates) {
  Replay replay(path);
  const double list_cpu = replay.add_copy(0);
  const double before = replay.memory();
  const double cpu = replay.update(updates);
  const double after = replay.memory();
  std::cout << fmt::format(
      "Replayed: {:.1f} µs for each listed object, and {:.1f} µs for each of {} updates, which "
      "took "
      "memory from {:.1f} to {:.1f} MB ({:+.1f}%).\n\n",
      list_cpu * 1e6 / static_cast<double>(replay.cache().size()), cpu * 1e6 / std::max(updates, 1),
      updates, before / 1e6, after / 1e6, (after / before - 1) * 100);
  print_reads(replay.cache());
  constexpr double least_slack = 1e6;  // A handler's thread, and code that runs for the first time.
  return sanitized || after - before <= std::max(before / 10, least_slack);
}

}  // namespace
}  // namespace keelson::bench

int main(int argc, char** argv) try {
  const std::string_view mode = argc == 4 ? argv[2] : "";
  const auto count = static_cast<int>(
      std::clamp<std::int64_t>(argc == 4 ? keelson::parse_int(argv[3]).value_or(-1) : -1, -1, 1e9));
  if (mode == "--copies" && count >= 1 && count <= 999) {
    keelson::bench::print_growth(argv[1], count);
    return 0;
  }
  if (mode != "--updates" || count < 0) {
    std::cerr << "Usage: cache-replay RECORDING --copies N   list the fleet up to 999 times over\n"
                 "       cache-replay RECORDING --updates N  update it, then time reads\n";
    return 2;
  }
  if (keelson::bench::print_updates(argv[1], count)) return 0;
  std::cerr << "cache-replay: memory grew by more than 10%\n";
  return 1;
} catch (const std::exception& error) {
  std::cerr << "cache-replay: " << error.what() << '\n';
  return 1;
}
