#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include <keelson/client/client.h>
#include <keelson/core/time.h>

namespace keelson {

struct LogOptions {
  std::string container;    ///< May be empty if the pod has only one.
  bool follow = false;      ///< Go on until the container ends.
  bool previous = false;    ///< The container's run before its last restart.
  bool timestamps = false;  ///< Start each line with its time and a space.
  std::optional<std::int64_t> tail_lines;
  std::optional<std::chrono::seconds> since;  ///< At most one of this and `since_time`.
  std::optional<Time> since_time;
  std::optional<std::int64_t> limit_bytes;
};

/// A container's log as it arrives: the container's own bytes, which may be unsafe for a terminal.
/// One thread uses it at a time. Dropping it ends the request.
///
/// A view lasts until the next call. A log that was cut short is an error, not an end. After
/// `Code::cancelled` it can be read on.
class LogStream {
 public:
  /// A longer line comes in pieces of this size.
  static constexpr std::size_t max_line_bytes = std::size_t{1} << 20;

  /// Waits for a line, and gives it without its newline. Gives nothing at the end.
  [[nodiscard]] Result<std::optional<std::string_view>> next_line(std::stop_token stop = {});
  /// Waits for any more bytes. They are empty at the end.
  [[nodiscard]] Result<std::string_view> read(std::stop_token stop = {});

 private:
  friend Result<LogStream> open_log(const Client&, const Key&, const LogOptions&, std::stop_token);
  LogStream(net::ResponseStream body, std::string operation, std::stop_token stop);

  Result<std::string_view> receive(const std::stop_token& stop);

  net::ResponseStream body_;
  std::string operation_;
  std::stop_token stop_;
  std::string buffer_;
  std::size_t taken_ = 0;
  bool ended_ = false;
};

/// Returns once the server has accepted the request. The stream has no time limit. `stop` also
/// serves the reads that are given no token.
[[nodiscard]] Result<LogStream> open_log(const Client& client, const Key& pod,
                                         const LogOptions& options = {}, std::stop_token stop = {});

/// The whole log, of at most 64 MiB, within the client's timeout.
[[nodiscard]] Result<std::string> read_log(const Client& client, const Key& pod,
                                           const LogOptions& options = {},
                                           std::stop_token stop = {});

}  // namespace keelson
