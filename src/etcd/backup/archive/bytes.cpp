#include "bytes.h"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <keelson/core/folder.h>
#include <keelson/core/text.h>

namespace keelson::etcd::backup {
namespace {

Result<Descriptor> open_descriptor(const std::string& path, int flags) {
  Descriptor file(::open(path.c_str(), flags | O_CLOEXEC, 0640));
  if (!file) return file_error("open", path, errno);
  return file;
}

Result<> write_and_sync(const std::string& path, const Source& source) {
  const auto file = KEELSON_TRY(open_descriptor(path, O_WRONLY | O_CREAT | O_EXCL));
  KEELSON_TRY(source([&](std::string_view piece) -> Result<> {
    while (!piece.empty()) {
      const ssize_t written = ::write(file.get(), piece.data(), piece.size());
      if (written >= 0) {
        piece.remove_prefix(static_cast<std::size_t>(written));
      } else if (errno != EINTR) {
        return file_error("write", path, errno);
      }
    }
    return {};
  }));
  if (::fsync(file.get()) != 0) return file_error("write", path, errno);
  return {};
}

}  // namespace

Failure file_error(std::string_view verb, const std::string& path, int number) {
  return fail(number == ENOENT ? Code::not_found : Code::unavailable,
              "can't " + std::string(verb) + " " + printable(path) + ": " +
                  std::generic_category().message(number));
}

Result<InputFile> InputFile::open(const std::string& path) {
  InputFile file;
  file.path_ = path;
  file.descriptor_ = KEELSON_TRY(open_descriptor(path, O_RDONLY));
  struct stat facts{};
  if (::fstat(file.descriptor_.get(), &facts) != 0) return file_error("read", path, errno);
  file.size_ = static_cast<std::uint64_t>(facts.st_size);
  return file;
}

Result<std::string> InputFile::read(std::uint64_t offset, std::size_t count) const {
  std::string bytes(count, '\0');
  for (std::size_t done = 0; done < count;) {
    const ssize_t got = ::pread(descriptor_.get(), bytes.data() + done, count - done,
                                static_cast<off_t>(offset + done));
    if (got == 0) return fail(Code::malformed, printable(path_) + " ends too soon");
    if (got > 0) {
      done += static_cast<std::size_t>(got);
    } else if (errno != EINTR) {
      return file_error("read", path_, errno);
    }
  }
  return bytes;
}

Result<> InputFile::stream(std::uint64_t count, const Sink& sink) const {
  constexpr std::uint64_t piece = 1 << 20;
  for (std::uint64_t offset = 0; offset < count; offset += piece) {
    const std::string bytes = KEELSON_TRY(read(offset, std::min(piece, count - offset)));
    KEELSON_TRY(sink(bytes));
  }
  return {};
}

Result<> write_durably(const std::string& path, const Source& source) {
  const std::string draft = path + std::string(partial_suffix);
  ::unlink(draft.c_str());
  Result<> written = write_and_sync(draft, source);
  if (written && ::rename(draft.c_str(), path.c_str()) != 0) {
    written = file_error("write", path, errno);
  }
  if (!written) {
    ::unlink(draft.c_str());
    return written;
  }
  const std::size_t slash = path.rfind('/');
  return sync_folder(slash == std::string::npos ? "." : path.substr(0, slash + 1));
}

}  // namespace keelson::etcd::backup
