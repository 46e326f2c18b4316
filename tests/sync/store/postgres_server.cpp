#include "postgres_server.h"

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <keelson/core/clock.h>
#include <keelson/core/file.h>
#include <keelson/core/text.h>

#include "support/must.h"

namespace keelson::test {
namespace {

// Debian keeps the server's programs off the PATH.
std::string postgres_program(const std::string& name) {
  for (int version = 30; version >= 14; --version) {
    const std::string path = fmt::format("/usr/lib/postgresql/{}/bin/{}", version, name);
    if (std::filesystem::exists(path)) return path;
  }
  if (const Result<std::string> found = find_program(name)) return *found;
  throw std::runtime_error("these tests need PostgreSQL 14 or later: apt-get install postgresql");
}

// The server refuses to run as root.
const passwd* server_user() {
  if (::geteuid() != 0) return nullptr;
  const passwd* user = ::getpwnam("nobody");
  if (user == nullptr) throw std::runtime_error("as root, these tests need the user nobody");
  return user;
}

void hand_to_server(const std::string& folder) {
  const passwd* user = server_user();
  if (user != nullptr && ::chown(folder.c_str(), user->pw_uid, user->pw_gid) != 0) {
    throw std::runtime_error("can't give " + folder + " to the user nobody");
  }
}

Command server_command(const std::string& name, std::vector<std::string> arguments) {
  Command command{postgres_program(name), std::move(arguments), {}, true, "/"};
  if (const passwd* user = server_user()) {
    command.arguments.insert(
        command.arguments.begin(),
        {fmt::format("--reuid={}", user->pw_uid), fmt::format("--regid={}", user->pw_gid),
         "--clear-groups", "--pdeathsig=keep", command.program});
    command.program = "setpriv";
  }
  return command;
}

std::string output_of_success(const Command& command, std::string input = {}) {
  const Output output =
      must(run_process(command, {.input = std::move(input), .timeout = std::chrono::minutes(3)}));
  if (!output.status.ok()) throw std::runtime_error(command.program + " failed: " + output.err);
  return std::string(trim(output.out));
}

}  // namespace

std::unique_ptr<PostgresServer> PostgresServer::start(bool durable) {
  std::unique_ptr<PostgresServer> server(new PostgresServer);
  server->durable_ = durable;
  // Not TMPDIR, which may be closed to the server's user, or too long for a socket's name.
  std::string folder = "/tmp/keelson-postgres-XXXXXX";
  if (::mkdtemp(folder.data()) == nullptr) throw std::runtime_error("can't create " + folder);
  server->folder_ = folder;
  hand_to_server(folder);
  output_of_success(server_command("initdb", {"--no-sync", "--auth=trust", "--username=keelson",
                                              "--encoding=UTF8", "--locale=C", folder + "/data"}));
  server->resume();
  return server;
}

PostgresServer& PostgresServer::shared() {
  static const std::unique_ptr<PostgresServer> server = start();
  return *server;
}

PostgresServer::~PostgresServer() {
  stop();
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string PostgresServer::url_of(const std::string& database) const {
  return fmt::format("postgres://keelson@/{}?host={}", database, folder_);
}

std::string PostgresServer::url() {
  const std::string name = fmt::format("mirror{}", ++databases_);
  psql(url_of("postgres"), "CREATE DATABASE " + name);
  return url_of(name);
}

std::string PostgresServer::url_in(const std::string& folder) {
  const std::string name = fmt::format("mirror{}", ++databases_);
  const std::string place = folder + "/" + name;
  std::filesystem::create_directory(place);
  hand_to_server(place);
  psql(url_of("postgres"), fmt::format("CREATE TABLESPACE {0} LOCATION '{1}'; CREATE DATABASE {0}; "
                                       "ALTER DATABASE {0} SET default_tablespace = {0}",
                                       name, place));
  return url_of(name);
}

void PostgresServer::stop() {
  if (!process_) return;
  process_->signal(SIGQUIT);
  std::ignore = process_->wait(std::chrono::minutes(1));
  process_.reset();
}

void PostgresServer::resume() {
  const std::string log = folder_ + "/log";
  std::vector<std::string> arguments{"-D", folder_ + "/data", "-k", folder_, "-h", ""};
  if (!durable_) arguments.emplace_back("-F");
  process_ = must(Process::start(server_command("postgres", arguments), log));
  const Command ready{postgres_program("pg_isready"), {"-q", "-d", url_of("postgres")}};
  const Instant deadline = Clock::system().after(std::chrono::minutes(2));
  while (!must(run_process(ready)).status.ok()) {
    if (process_->wait(std::chrono::milliseconds(50)) || Clock::system().now() > deadline) {
      throw std::runtime_error("PostgreSQL didn't start: " + read_file(log).value_or(""));
    }
  }
}

std::string PostgresServer::psql(const std::string& url, const std::string& sql) {
  return output_of_success({postgres_program("psql"),
                            {"-qAtX", "-v", "ON_ERROR_STOP=1", url},
                            {{"PGCLIENTENCODING", "UTF8"}}},
                           sql);
}

}  // namespace keelson::test
