#pragma once

#include <cstdint>
#include <istream>
#include <ostream>
#include <string>

// A recording holds objects as the server sent them, each after its size: a list, an empty one,
// then those of watch events.
namespace keelson::bench {

inline void write_recorded(std::ostream& out, const std::string& bytes) {
  const auto size = static_cast<std::uint32_t>(bytes.size());
  out.write(reinterpret_cast<const char*>(&size), sizeof size) << bytes;
}

/// Empty at the end of the list, and of the file.
inline std::string read_recorded(std::istream& in) {
  std::uint32_t size = 0;
  in.read(reinterpret_cast<char*>(&size), sizeof size);
  std::string bytes(size, '\0');
  return in.read(bytes.data(), size) ? bytes : std::string();
}

}  // namespace keelson::bench
