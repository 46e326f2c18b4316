// A store of your own: copies the cluster in KUBECONFIG into a folder, a JSON file for each object.
//
//     folder-store FOLDER [KIND...]

#include <filesystem>
#include <iostream>

#include <keelson/core/file.h>
#include <keelson/core/hash.h>
#include <keelson/core/signals.h>
#include <keelson/sync/kubernetes.h>
#include <keelson/sync/mirror.h>

namespace fs = std::filesystem;
namespace mirror = keelson::sync;
using keelson::Result;

// CLUSTER/KIND/[NAMESPACE/]NAME.json. Kubernetes allows no name that could leave its folder.
// The mirror takes an exception for a failure, and tries again.
class FolderStore final : public mirror::Store {
 public:
  explicit FolderStore(fs::path root) : root_(std::move(root)) {}

  // Files can't fence a writer, so run only one.
  Result<mirror::Claim> claim(const std::string& cluster, const std::string& /*writer*/) override {
    return mirror::Claim{cluster};
  }

  Result<std::string> open_kind(const mirror::Claim& claim, const mirror::Kind& kind) override {
    const fs::path folder = root_ / claim.cluster / kind.resource.name();
    fs::create_directories(folder);
    return keelson::read_file(folder / "position").value_or("");
  }

  Result<> scan(const mirror::Claim& claim, const std::string& kind,
                const std::function<void(mirror::Stamp)>& visit) override {
    const fs::path folder = root_ / claim.cluster / kind;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      const fs::path& file = entry.path();
      if (file.extension() != ".json") continue;
      const std::string key = file.lexically_relative(folder).replace_extension();
      visit({.key = keelson::Key::parse(key),
             .hash = keelson::hash64(KEELSON_TRY(keelson::read_file(file)))});
    }
    return {};
  }

  Result<std::size_t> apply(const mirror::Claim& claim, const mirror::Batch& batch) override {
    const fs::path folder = root_ / claim.cluster / batch.kind;
    for (const mirror::Change& change : batch.changes) {
      const fs::path file = folder / (change.key.text() + ".json");
      if (change.removed) {
        fs::remove(file);
      } else {
        fs::create_directories(file.parent_path());
        KEELSON_TRY(keelson::write_file(file, change.json));
      }
    }
    // The position goes last, so that after a crash the changes come again.
    if (batch.position) KEELSON_TRY(keelson::write_file(folder / "position", *batch.position));
    return batch.changes.size();
  }

 private:
  fs::path root_;
};

Result<> copy_cluster(const std::string& url, const std::vector<std::string>& kinds,
                      const std::stop_token& stop) {
  const auto client = KEELSON_TRY(keelson::Client::from_environment());
  const auto store = KEELSON_TRY(mirror::open_store(url));
  mirror::KubernetesOptions source;
  if (!kinds.empty()) source.resources = kinds;
  mirror::Mirror copier(*store, {.once = true});
  copier.add("default", {mirror::kubernetes_source(client, source)});
  return copier.run(stop);
}

int main(int argc, char** argv) {
  if (argc < 2) {
    std::cerr << "Usage: folder-store FOLDER [KIND...]\n";
    return 2;
  }
  mirror::register_store("folder", [](const std::string& url, const mirror::StoreOptions&) {
    return std::make_unique<FolderStore>(url.substr(url.find(':') + 1));
  });
  const keelson::StopOnSignal signals;
  const auto outcome =
      copy_cluster(std::string("folder:") + argv[1], {argv + 2, argv + argc}, signals.token());
  if (outcome) return 0;
  std::cerr << "folder-store: " << outcome.error().text() << '\n';
  return 1;
}
