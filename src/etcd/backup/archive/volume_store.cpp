#include <cerrno>
#include <filesystem>

#include <unistd.h>

#include "store.h"

namespace keelson::etcd::backup {
namespace {

class VolumeStore final : public Store {
 public:
  explicit VolumeStore(std::string folder) : folder_(std::move(folder)) {}

  Result<> write(const std::string& name, const Source& source) override {
    std::error_code error;
    std::filesystem::create_directories(folder_, error);
    if (error) return file_error("create", folder_, error.value());
    return write_durably(path(name), source);
  }

  Result<> read(const std::string& name, const Sink& sink) override {
    const InputFile file = KEELSON_TRY(InputFile::open(path(name)));
    return file.stream(file.size(), sink);
  }

  Result<std::vector<std::string>> list() override {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder_, error), end; !error && entry != end;
         entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    if (error && error.value() != ENOENT) return file_error("list", folder_, error.value());
    return names;
  }

  Result<> remove(const std::string& name) override {
    const std::string file = path(name);
    if (::unlink(file.c_str()) != 0 && errno != ENOENT) return file_error("delete", file, errno);
    return {};
  }

 private:
  [[nodiscard]] std::string path(const std::string& name) const { return folder_ + "/" + name; }

  std::string folder_;
};

}  // namespace

std::unique_ptr<Store> volume_store(std::string folder) {
  return std::make_unique<VolumeStore>(std::move(folder));
}

}  // namespace keelson::etcd::backup
