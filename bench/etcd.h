#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <keelson/core/result.h>

namespace keelson::bench {

/// Writes straight to etcd, which is far cheaper than writing through the API server. It speaks
/// just enough gRPC for that. Each put gets a revision of its own.
class EtcdWriter {
 public:
  /// `socket` is the path of etcd's Unix socket.
  [[nodiscard]] static Result<EtcdWriter> connect(const std::string& socket);

  EtcdWriter(EtcdWriter&&) noexcept;
  ~EtcdWriter();

  /// Sends at once, and waits only while many puts are unanswered.
  [[nodiscard]] Result<> put(std::string_view key, std::string_view value);
  /// Waits for all answers.
  [[nodiscard]] Result<> finish();

 private:
  struct State;
  explicit EtcdWriter(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace keelson::bench
