#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include <gmock/gmock.h>

#include <keelson/core/file.h>
#include <keelson/core/hash.h>

#include "support/must.h"

namespace keelson::test {

/// Gives a test an empty configuration folder, and none of the machine's own Docker settings.
class DockerHome : public testing::Test {
 protected:
  DockerHome() {
    forget();
    std::filesystem::create_directories(home);
    ::setenv("DOCKER_CONFIG", home.c_str(), 1);
  }
  ~DockerHome() override {
    forget();
    std::filesystem::remove_all(home);
  }

  void put(const std::string& path, std::string_view content, unsigned mode = 0600) const {
    std::filesystem::create_directories(std::filesystem::path(home + "/" + path).parent_path());
    must(write_file(home + "/" + path, content, mode));
  }

  const std::string home = testing::TempDir() + "docker-home-" + random_suffix(8);

 private:
  static void forget() {
    for (const char* name : {"DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_TLS", "DOCKER_TLS_VERIFY",
                             "DOCKER_CERT_PATH", "DOCKER_API_VERSION", "COMPOSE_PROJECT_NAME"}) {
      ::unsetenv(name);
    }
  }
};

template <class T>
std::string error_text(const Result<T>& result) {
  return result ? "no error" : result.error().text();
}

}  // namespace keelson::test
