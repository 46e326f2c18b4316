#include "advice.h"

#include <algorithm>
#include <filesystem>
#include <initializer_list>

#include <unistd.h>

#include <keelson/core/text.h>

// A cause is told by its words, since a command that joins the errors of several objects or
// clusters keeps nothing else of them. tests/cli/mistakes_test.cpp provokes each for real.
namespace keelson::cli {
namespace {

bool mentions(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) {
    return text.find(phrase) != std::string_view::npos;
  });
}

/// `host:port`, or as much of it as the URL has.
std::string_view server_address(std::string_view url) {
  if (const std::size_t scheme = url.find("://"); scheme != std::string_view::npos) {
    url.remove_prefix(scheme + 3);
  }
  return url.substr(0, url.find('/'));
}

std::string dead_server_advice(std::string_view text, const ConfigOverrides& flags) {
  // The server may as well be a store, a hub or another backend.
  const Result<Config> config = Config::load(flags);
  if (!flags.server.empty() || !config || config->context.empty() ||
      !mentions(text, {to_lower(server_address(config->server))})) {
    return "check that the server is running, and that this is its address";
  }
  return "check that the cluster is running, and that " + quote(config->context) +
         " is the right context";
}

std::string rights_advice(std::string_view command) {
  std::string_view components;
  if (command == "keelson sync") components = " --components sync";
  if (command == "keelson edge hub") components = " --components hub";
  if (components.empty() && command != "keelson run") {
    return "ask an administrator for a role that allows this, or choose another --context";
  }
  return "`keelson doctor" + std::string(components) + "` lists the rights that are missing";
}

std::string path_advice() {
  std::error_code failed;
  const std::string here = std::filesystem::current_path(failed);
  return failed ? "check the path" : "check the path; a relative one starts from " + here;
}

}  // namespace

std::string advice_for(const Error& error, const ConfigOverrides& flags, std::string_view command) {
  const std::string text = to_lower(error.text());
  // It has its own: after a semicolon, as a question, or from a `keelson` that this one started.
  if (mentions(text, {"; ", "?", "\nhint: "})) return {};

  if (mentions(text, {" is forbidden: user "})) return rights_advice(command);
  if (error.status == 404 && text.ends_with("\" not found")) {
    return mentions(text, {": namespaces \""})
               ? "check the namespace, or make it with `keelson create namespace NAME`"
               : "check the name, and the namespace (-n)";
  }
  if (mentions(text, {"no preferred addresses found"})) {
    return "the API server can't reach that node. A sandbox's simulated nodes serve no logs";
  }
  if (error.status != 0) return {};

  if (mentions(text, {"listen on "})) {
    if (mentions(text, {"already in use"})) return "stop what listens there, or name another port";
    if (mentions(text, {"permission denied"})) return "name a port above 1023";
    return {};
  }
  if (mentions(text,
               {"connection refused", "took too long", "timed out waiting for ", "timeout expired",
                "can't look up the name", "no route to host", "network is unreachable",
                "the peer closed the connection", "connection reset"})) {
    return dead_server_advice(text, flags);
  }
  if (mentions(text, {"no such file or directory"})) return path_advice();
  if (mentions(text, {"permission denied", "this user may not read"}) &&
      !mentions(text, {"permission denied for "})) {  // That one is PostgreSQL's.
    return "this runs as user " + std::to_string(::geteuid()) +
           "; give it access to the path, name another, or run as its owner";
  }
  return {};
}

void print_advice(const Terminal& err, std::string_view advice) {
  if (advice.empty()) return;
  err.write(err.paint(Style::yellow, "hint:") + " " + printable(advice) + "\n");
}

}  // namespace keelson::cli
