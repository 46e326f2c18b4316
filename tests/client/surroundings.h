#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include <keelson/api/resource.h>
#include <keelson/core/file.h>
#include <keelson/core/json.h>

#include "support/must.h"

namespace keelson::test {

inline const Resource config_maps{"", "v1", "ConfigMap", "configmaps"};
inline const Resource widgets{"test.keelson.dev", "v1", "Widget", "widgets"};

inline Json json(std::string_view text) { return must(Json::parse(text)); }

inline Json named(const std::string& name, std::string_view rest = "{}") {
  Json object = json(rest);
  object["metadata"]["name"] = name;
  return object;
}

template <class T>
std::string error_of(const Result<T>& result) {
  return result ? "no error" : result.error().text();
}

/// A temporary folder.
class Folder {
 public:
  Folder() {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("can't make " + path_);
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { std::filesystem::remove_all(path_); }

  [[nodiscard]] const std::string& path() const { return path_; }

  /// Gives the file's path.
  std::string write(const std::string& name, std::string_view content, unsigned mode = 0600) const {
    const std::filesystem::path file = path_ + "/" + name;
    std::filesystem::create_directories(file.parent_path());
    must(write_file(file, content, mode));
    return file;
  }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "keelson-client-XXXXXX";
};

/// Sets an environment variable while it lasts. An empty value unsets it.
class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    set(value);
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { set(before_); }

  void set(const std::string& value) const {
    value.empty() ? unsetenv(name_) : setenv(name_, value.c_str(), 1);
  }

 private:
  const char* name_;
  std::string before_;
};

}  // namespace keelson::test
