#pragma once

#include <memory>
#include <optional>
#include <string>

#include <keelson/core/process.h>

namespace keelson::test {

/// A PostgreSQL server of a test's own, on a Unix socket in a temporary folder. It ends with this
/// object. Whatever goes wrong throws.
class PostgresServer {
 public:
  /// Unless it is `durable`, it never waits for the disk.
  [[nodiscard]] static std::unique_ptr<PostgresServer> start(bool durable = false);
  /// One server for the whole program, started on first use.
  [[nodiscard]] static PostgresServer& shared();

  PostgresServer(const PostgresServer&) = delete;
  PostgresServer& operator=(const PostgresServer&) = delete;
  ~PostgresServer();

  /// The URL of a new, empty database.
  [[nodiscard]] std::string url();
  /// The same, with its tables in `folder`, such as a `SmallDisk`. That must outlive the server.
  [[nodiscard]] std::string url_in(const std::string& folder);

  /// Ends it as a crash would, so that it has to recover.
  void stop();
  /// Starts it again, and waits until it answers.
  void resume();

  /// What psql prints for some SQL: a line for each row, with `|` between columns.
  static std::string psql(const std::string& url, const std::string& sql);

 private:
  PostgresServer() = default;
  [[nodiscard]] std::string url_of(const std::string& database) const;

  bool durable_ = false;
  std::string folder_;
  std::optional<Process> process_;
  int databases_ = 0;
};

}  // namespace keelson::test
