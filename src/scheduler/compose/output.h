#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "compose/engine.h"

// What an engine streams.
namespace keelson::scheduler::compose {

/// Takes the frames off the log of a container without a TTY. Pieces may end anywhere, and nothing
/// is held back but a header or the engine's own complaint.
class LogFrames {
 public:
  [[nodiscard]] Result<> feed(std::string_view bytes, const EachPiece& each);
  /// Fails within a frame.
  [[nodiscard]] Result<> finish() const;

 private:
  std::string header_;
  std::string complaint_;
  std::size_t remaining_ = 0;
  char stream_ = 0;
};

/// Reads a body of JSON values, one on each line of at most 1 MiB, to its end.
[[nodiscard]] Result<> read_json_lines(net::ResponseStream& stream, const Call& call,
                                       const std::function<Result<>(const Json&)>& each);

[[nodiscard]] Result<> read_container_log(Engine& engine, const Json& id, const LogOptions& options,
                                          const EachPiece& each, const Call& call);

/// What the engine still remembers of these containers, as a list gave them.
[[nodiscard]] Result<std::vector<Event>> read_container_events(Engine& engine,
                                                               const std::vector<Json>& containers,
                                                               const Call& call);

}  // namespace keelson::scheduler::compose
