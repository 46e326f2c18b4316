#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <keelson/core/file.h>
#include <keelson/core/text.h>

namespace keelson {
namespace {

Failure file_failure(int number) {
  Code code = Code::unknown;
  if (number == ENOENT || number == ENOTDIR) code = Code::not_found;
  if (number == EACCES || number == EPERM) code = Code::forbidden;
  if (number == EISDIR) code = Code::invalid;
  return fail(code, std::generic_category().message(number));
}

Result<std::string> read_to_end(int file, std::size_t max_bytes) {
  std::string content;
  std::array<char, 16384> buffer{};
  while (true) {
    const ssize_t count = ::read(file, buffer.data(), buffer.size());
    if (count == 0) return content;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return file_failure(errno);
    content.append(buffer.data(), count);
    if (content.size() > max_bytes) {
      return fail(Code::limit_exceeded,
                  "the file is longer than the limit of " + std::to_string(max_bytes) + " bytes");
    }
  }
}

Result<> fill_file(int file, std::string_view content, unsigned mode) {
  while (!content.empty()) {
    const ssize_t count = ::write(file, content.data(), content.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return file_failure(errno);
    content.remove_prefix(count);
  }
  if (::fchmod(file, mode) != 0 || ::fsync(file) != 0) return file_failure(errno);
  return {};
}

template <class T>
Result<T> on_path(Result<T> result, std::string_view verb, const std::string& path) {
  if (result) return result;
  return fail(result.error().during(std::string(verb) + ' ' + printable(path)));
}

}  // namespace

Result<std::string> read_file(const std::string& path, std::size_t max_bytes) {
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return on_path<std::string>(file_failure(errno), "read", path);
  auto content = read_to_end(file, max_bytes);
  ::close(file);
  return on_path(std::move(content), "read", path);
}

Result<std::string> read_text_file(const std::string& path, std::size_t max_bytes) {
  return on_path(decode_text(KEELSON_TRY(read_file(path, max_bytes))), "read", path);
}

Result<> write_file(const std::string& path, std::string_view content, unsigned mode) {
  std::string draft = path + ".XXXXXX";
  const int file = ::mkostemp(draft.data(), O_CLOEXEC);
  if (file < 0) return on_path<void>(file_failure(errno), "write", path);
  Result<> done = fill_file(file, content, mode);
  ::close(file);
  if (done && std::rename(draft.c_str(), path.c_str()) != 0) done = file_failure(errno);
  if (!done) ::unlink(draft.c_str());
  return on_path(std::move(done), "write", path);
}

}  // namespace keelson
