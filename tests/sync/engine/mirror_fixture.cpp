#include "mirror_fixture.h"

#include <filesystem>

#include <keelson/core/file.h>
#include <keelson/core/text.h>

namespace keelson::test {

const Resource& config_maps() { return *find_builtin_resource("v1", "ConfigMap"); }

int setting(const char* name, int fallback) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return text == nullptr ? fallback : std::stoi(text);
}

MirrorTest::MirrorTest()
    : folder(cluster().directory() + "/" + ns()), url("sqlite:" + folder + "/mirror.db") {
  std::filesystem::create_directory(folder);
}

MirrorTest::~MirrorTest() {
  if (HasFailure()) std::cerr << log();
}

std::string MirrorTest::log() const { return read_file(folder + "/log").value_or(""); }

Command MirrorTest::command(Words words) const {
  words.insert(words.begin(), "sync");
  words.push_back("--to=" + url);
  return program("keelson", std::move(words));
}

Output MirrorTest::run(Words words) const { return must(run_process(command(std::move(words)))); }

Process MirrorTest::start(Words words) const {
  words.insert(words.end(), {"--cluster=a", "--namespace=" + ns()});
  return must(Process::start(command(std::move(words)), folder + "/log"));
}

Object MirrorTest::put(const std::string& name, const std::string& value) const {
  Json object = Json::object({{"apiVersion", "v1"}, {"kind", "ConfigMap"}});
  object["metadata"]["name"] = name;
  object["data"]["value"] = value;
  return must(client().api(config_maps(), ns()).apply(object));
}

void MirrorTest::erase(const std::string& name) const {
  must(client().send(Write::remove(config_maps(), {ns(), name})));
}

MirrorTest::Contents MirrorTest::mirrored(const std::string& kind) const {
  const auto page = sync::open_reader(url).and_then([&](const auto& reader) {
    return reader->find({.filter = {.kinds = {kind}, .clusters = {"a"}}});
  });
  Contents contents;
  if (!page) return contents;
  for (const sync::Record& record : page->records) {
    contents[record.key.name] = must(Json::parse(record.json));
  }
  return contents;
}

std::optional<sync::ClusterStatus> MirrorTest::cluster_status() const {
  const auto catalog =
      sync::open_reader(url).and_then([](const auto& reader) { return reader->catalog(); });
  if (!catalog || catalog->clusters.empty()) return std::nullopt;
  return catalog->clusters.front();
}

std::string MirrorTest::state_of(const std::string& kind) const {
  const sync::ClusterStatus status = cluster_status().value_or(sync::ClusterStatus());
  for (const sync::KindStatus& each : status.kinds) {
    if (each.kind.resource.name() == kind) return each.progress.state;
  }
  return "";
}

MirrorTest::Contents MirrorTest::live(const Resource& resource) const {
  Contents contents;
  const List<> all = must(client().with_json().list(resource, ns()));
  for (const Object& object : all.items) contents[object.key().name] = must(object.json());
  return contents;
}

testing::AssertionResult MirrorTest::comes_to_watch(const std::string& kind) const {
  return eventually([&] { return state_of(kind) == "watching"; });
}

testing::AssertionResult MirrorTest::comes_to_equal() const {
  const Contents expected = live();
  return eventually([&] { return mirrored() == expected; });
}

std::vector<sync::Revision> MirrorTest::history() const {
  const auto reader = must(sync::open_reader(url));
  std::vector<sync::Revision> all;
  for (sync::HistoryQuery query;;) {
    sync::HistoryPage page = must(reader->history(query));
    std::ranges::move(page.revisions, std::back_inserter(all));
    if (!page.more) return all;
    query.after = page.reached;
  }
}

std::vector<sync::Gap> MirrorTest::gaps() const {
  return must(must(sync::open_reader(url))->gaps({}));
}

}  // namespace keelson::test
