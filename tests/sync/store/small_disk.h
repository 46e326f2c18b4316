#pragma once

#include <cstddef>
#include <memory>
#include <string>

namespace keelson::test {

/// A small file system that only this program and its children see. Whatever goes wrong throws.
class SmallDisk {
 public:
  [[nodiscard]] static std::unique_ptr<SmallDisk> make(std::size_t bytes);

  SmallDisk(const SmallDisk&) = delete;
  SmallDisk& operator=(const SmallDisk&) = delete;
  ~SmallDisk();

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Takes all the room that is left, and gives it back.
  void fill();
  void free();

 private:
  explicit SmallDisk(std::string path) : path_(std::move(path)) {}

  std::string path_;
};

}  // namespace keelson::test
