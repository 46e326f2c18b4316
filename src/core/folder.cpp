#include <cerrno>
#include <filesystem>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>

#include <keelson/core/descriptor.h>
#include <keelson/core/folder.h>
#include <keelson/core/text.h>

namespace keelson {
namespace {

Failure folder_failure(std::string_view verb, const std::string& path, int number) {
  return fail(number == ENOENT ? Code::not_found : Code::unavailable,
              "can't " + std::string(verb) + " the folder " + printable(path) + ": " +
                  std::generic_category().message(number));
}

}  // namespace

Result<> make_private_folder(const std::string& path) {
  std::error_code error;
  if (std::filesystem::create_directories(path, error)) {
    std::filesystem::permissions(path, std::filesystem::perms::owner_all, error);
  }
  if (error) return folder_failure("make", path, error.value());
  return {};
}

Result<> sync_folder(const std::string& path) {
  const Descriptor folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder) return folder_failure("open", path, errno);
  // Some network file systems can't sync a folder, and say so with EINVAL.
  if (::fsync(folder.get()) != 0 && errno != EINVAL) return folder_failure("sync", path, errno);
  return {};
}

}  // namespace keelson
