#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include <keelson/core/descriptor.h>
#include <keelson/core/result.h>

/// A snapshot may be many times larger than a Job's memory, so it only ever moves in pieces.
namespace keelson::etcd::backup {

/// Takes the next piece. Its error ends the transfer.
using Sink = std::function<Result<>(std::string_view)>;
/// Gives all its pieces to a sink.
using Source = std::function<Result<>(const Sink&)>;

/// Fails with the text of `errno`, and `Code::not_found` for a missing file.
[[nodiscard]] Failure file_error(std::string_view verb, const std::string& path, int number);

/// A file that is open for reading.
class InputFile {
 public:
  [[nodiscard]] static Result<InputFile> open(const std::string& path);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  /// Exactly `count` bytes.
  [[nodiscard]] Result<std::string> read(std::uint64_t offset, std::size_t count) const;
  /// The first `count` bytes.
  [[nodiscard]] Result<> stream(std::uint64_t count, const Sink& sink) const;

 private:
  InputFile() = default;

  std::string path_;
  Descriptor descriptor_;
  std::uint64_t size_ = 0;
};

/// What a file is called until it is whole.
inline constexpr std::string_view partial_suffix = ".partial";

/// The file appears whole and on disk, or not at all. Only its owner and group may read it.
[[nodiscard]] Result<> write_durably(const std::string& path, const Source& source);

}  // namespace keelson::etcd::backup
