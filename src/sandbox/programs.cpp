#include <algorithm>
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

/// Where a program is looked for after PATH: the value of `variable`, followed by `path`.
struct CondaPrefix {
  const char* variable;
  std::string path;
};

CondaPrefix conda_prefix(std::string_view name) {
  const std::string path = is_for_real_node(name) ? "/keelson/node" : "/keelson/kubernetes";
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache == '/') return {"XDG_CACHE_HOME", path};
  return {"HOME", "/.cache" + path};
}

std::string installed_program(std::string_view name) {
  const auto [variable, path] = conda_prefix(name);
  const char* root = std::getenv(variable);
  return fmt::format("{}{}/bin/{}", root != nullptr ? root : "", path, name);
}

std::string how_to_install(std::string_view name) {
  if (name == "containerd") return "On Debian:\n  apt-get install containerd";
  constexpr std::array clients{"micromamba", "mamba", "conda"};
  const auto* client = std::ranges::find_if(
      clients, [](const char* each) { return find_program(each).has_value(); });
  const bool has_client = client != clients.end();
  const auto [variable, path] = conda_prefix(name);
  return fmt::format(
      "{} what is needed, where Keelson looks for it:\n"
      "  {} create --yes --prefix \"${}{}\" --override-channels --channel conda-forge {}\n"
      "Or put those programs on PATH, in these versions or later.",
      has_client ? "This installs" : "With micromamba, mamba or conda, this installs",
      has_client ? *client : clients.front(), variable, path,
      is_for_real_node(name) ? "kubernetes-node=1.34 coredns=1.8.4"
                             : "etcd=3.4 kubernetes-server=1.34 kubernetes-client=1.34");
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
  return fail(Code::not_found, on_path.error().text() + ".\n" + how_to_install(name));
}

}  // namespace keelson::sandbox
