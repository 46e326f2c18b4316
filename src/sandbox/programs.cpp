#include <array>
#include <charconv>
#include <cstdlib>

#include <fmt/format.h>

#include <keelson/core/process.h>
#include <keelson/core/text.h>
#include <keelson/sandbox/programs.h>

namespace keelson::sandbox {
namespace {

using ProgramVersion = std::array<int, 3>;

// scripts/build asks for the same versions, and installs into the same folder.
constexpr ProgramVersion oldest_etcd{3, 4, 16};
constexpr ProgramVersion oldest_kubernetes{1, 34, 0};

bool is_for_real_node(std::string_view name) {
  return name == "kubelet" || name == "kube-proxy" || name == "coredns" || name == "containerd";
}

ProgramVersion oldest_version(std::string_view name) {
  if (name == "containerd") return {1, 6, 0};
  if (name == "coredns") return {1, 8, 4};
  return name == "etcd" ? oldest_etcd : oldest_kubernetes;
}

std::string installed_program(std::string_view name) {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const std::string root = cache != nullptr && *cache == '/'
                               ? cache
                               : std::string(home != nullptr ? home : "") + "/.cache";
  return fmt::format("{}/keelson/{}/bin/{}", root, is_for_real_node(name) ? "node" : "kubernetes",
                     name);
}

/// The first `X.Y.Z` in `text`, or zeros.
ProgramVersion first_version(std::string_view text) {
  ProgramVersion version{};
  for (int& part : version) {
    text.remove_prefix(std::min(text.size(), text.find_first_of("0123456789")));
    const char* end = std::from_chars(text.data(), text.data() + text.size(), part).ptr;
    text.remove_prefix(end - text.data());
  }
  return version;
}

Result<std::string> usable_program(std::string_view name, std::string_view location) {
  std::string path = KEELSON_TRY(find_program(location));
  Command command{path, {"--version"}, {{"ETCD_UNSUPPORTED_ARCH", "arm64"}}};
  if (name == "kubectl") command.arguments = {"version", "--client"};
  const Output output = KEELSON_TRY(run_process(command));
  if (!output.status.ok()) {
    return fail(Code::invalid, fmt::format("{} doesn't run ({})", path, output.status.text()));
  }
  const ProgramVersion oldest = oldest_version(name);
  if (first_version(output.out) < oldest) {
    return fail(Code::invalid,
                fmt::format("{} reports {}, but {} or later is needed", path,
                            quote(split(output.out, '\n').front()), fmt::join(oldest, ".")));
  }
  return path;
}

}  // namespace

Result<std::string> find_cluster_program(std::string_view name) {
  auto on_path = usable_program(name, name);
  if (on_path) return on_path;
  auto installed = usable_program(name, installed_program(name));
  if (installed) return installed;
  if (is_for_real_node(name)) {
    return fail(Code::not_found,
                fmt::format("{}. Run scripts/build --real-node, or put containerd, and "
                            "kubernetes-node and coredns from conda-forge, on PATH",
                            on_path.error().text()));
  }
  return fail(Code::not_found,
              fmt::format("{}. Run scripts/build, or install etcd, kubernetes-server and "
                          "kubernetes-client from conda-forge and put them on PATH",
                          on_path.error().text()));
}

}  // namespace keelson::sandbox
