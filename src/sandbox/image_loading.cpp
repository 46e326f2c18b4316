#include <algorithm>
#include <filesystem>
#include <fstream>

#include <elf.h>
#include <fmt/format.h>

#include <keelson/core/clock.h>
#include <keelson/core/file.h>
#include <keelson/core/hash.h>
#include <keelson/core/json.h>
#include <keelson/core/text.h>
#include <keelson/sandbox/real_node.h>

#include "images.h"
#include "node_host.h"

namespace keelson::sandbox {
namespace {

namespace fs = std::filesystem;

/// From a path in the image to one here.
using ImageContents = std::map<std::string, std::string>;

#ifdef __aarch64__
constexpr std::string_view image_architecture = "arm64";
#else
constexpr std::string_view image_architecture = "amd64";
#endif

Result<> check_image_name(std::string_view name) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("._-/:").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!name.empty() && name.size() <= 255 && std::ranges::all_of(name, is_plain)) return {};
  return fail(Code::invalid, "that is no image name. Write one such as index:2");
}

/// The dynamic loader that a program names, or nothing. ldd leaves it out if there is no library.
std::string loader_of(const std::string& program) {
  std::ifstream file(program, std::ios::binary);
  Elf64_Ehdr header{};
  file.read(reinterpret_cast<char*>(&header), sizeof header);
  if (header.e_ident[EI_CLASS] != ELFCLASS64) return {};
  file.seekg(static_cast<std::streamoff>(header.e_phoff));
  for (int i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr segment{};
    file.read(reinterpret_cast<char*>(&segment), sizeof segment);
    if (segment.p_type != PT_INTERP) continue;
    std::string path;
    std::getline(file.seekg(static_cast<std::streamoff>(segment.p_offset)), path, '\0');
    return path;
  }
  return {};
}

Result<> add_libraries(const std::string& program, ImageContents& contents,
                       const std::stop_token& stop) {
  const std::string loader = loader_of(program);
  if (loader.empty()) return {};
  contents[fs::path(loader).lexically_normal()] = loader;
  const Output listed = KEELSON_TRY(run_process({"ldd", {program}, {{"LC_ALL", "C"}}}, {}, stop));
  for (std::string_view line : split(listed.out, '\n')) {
    line = trim(line.substr(0, line.rfind(" (0x")));
    const std::size_t arrow = line.find(" => ");
    const std::string name(line.substr(0, arrow));
    const std::string path(arrow == std::string_view::npos ? line : line.substr(arrow + 4));
    if (path == "not found") {
      return fail(Code::not_found, fmt::format("{} needs the library {}, which isn't installed",
                                               quote(program), quote(name)));
    }
    if (path.starts_with('/')) contents[name.starts_with('/') ? name : "/lib/" + name] = path;
  }
  return {};
}

Result<ImageContents> contents_of(const Image& image, const std::stop_token& stop) {
  if (image.programs.empty()) return fail(Code::invalid, "an image needs a program");
  ImageContents contents;
  for (const std::string& name : image.programs) {
    const std::string program = KEELSON_TRY(find_program(name));
    contents[fs::path("/bin") / fs::path(program).filename()] = program;
    KEELSON_TRY(add_libraries(program, contents, stop));
  }
  for (const auto& [inside, here] : image.files) {
    if (!inside.starts_with('/')) {
      return fail(Code::invalid, "the path " + quote(inside) + " in the image must start with /");
    }
    contents[fs::path(inside).lexically_normal()] = here;
  }
  return contents;
}

Result<> copy_contents(const ImageContents& contents, const fs::path& root) {
  std::error_code error;
  fs::create_directories(root / "tmp", error);
  fs::permissions(root / "tmp", fs::perms::all | fs::perms::sticky_bit, error);
  for (const auto& [inside, here] : contents) {
    const fs::path target = root / fs::path(inside).relative_path();
    fs::create_directories(target.parent_path(), error);
    if (!error) {
      fs::copy(here, target, fs::copy_options::recursive | fs::copy_options::overwrite_existing,
               error);
    }
    if (error) return fail(Code::invalid, "can't copy " + quote(here) + ": " + error.message());
  }
  return {};
}

Json image_config(const Image& image, std::string_view layer_digest) {
  Json config = Json::object({{"architecture", image_architecture}, {"os", "linux"}});
  config["rootfs"]["type"] = "layers";
  config["rootfs"]["diff_ids"].push_back(fmt::format("sha256:{}", layer_digest));
  Json& process = config["config"];
  process["Entrypoint"].push_back("/bin/" + fs::path(image.programs.front()).filename().string());
  for (const std::string& argument : image.arguments) process["Cmd"].push_back(argument);
  auto environment = image.environment;
  environment.insert({{"PATH", "/bin"}, {"LD_LIBRARY_PATH", "/lib"}});
  for (const auto& [name, value] : environment) {
    process["Env"].push_back(fmt::format("{}={}", name, value));
  }
  return config;
}

/// Writes `image.tar` in `work`, in the format of `docker save`. The same files give the same ID.
Result<> write_image_archive(const Image& image, const std::string& work,
                             const std::stop_token& stop) {
  KEELSON_TRY(copy_contents(KEELSON_TRY(contents_of(image, stop)), work + "/root"));
  const auto run = [&](const char* program, std::vector<std::string> arguments) {
    return output_of({program, std::move(arguments), {{"TAR_OPTIONS", ""}}, true, work}, stop);
  };
  KEELSON_TRY(run("tar", {"--create", "--file=layer.tar", "--sort=name", "--mtime=@0", "--owner=0",
                          "--group=0", "--mode=a+rX", "--directory=root", "."}));
  const std::string digest = KEELSON_TRY(run("sha256sum", {"layer.tar"})).substr(0, 64);
  KEELSON_TRY(write_file(work + "/config.json", image_config(image, digest).dump()));
  const Json manifest = Json::object({{"Config", "config.json"},
                                      {"RepoTags", Json::array({normalize_image(image.name)})},
                                      {"Layers", Json::array({"layer.tar"})}});
  KEELSON_TRY(write_file(work + "/manifest.json", Json::array({manifest}).dump()));
  KEELSON_TRY(
      run("tar", {"--create", "--file=image.tar", "manifest.json", "config.json", "layer.tar"}));
  return {};
}

Result<> import_image(const std::string& name, const std::string& archive, int node,
                      const std::stop_token& stop) {
  const auto images = [&](const char* verb, const std::string& argument) {
    return output_of(ctr_command(node, {"images", verb, argument}), stop);
  };
  KEELSON_TRY(images("import", archive));
  // The part of containerd that a kubelet talks to learns of it a moment later, and labels it.
  const std::string filter = fmt::format("name==\"{}\"", normalize_image(name));
  Clock& clock = Clock::system();
  const Instant deadline = clock.after(std::chrono::minutes(1));
  while (KEELSON_TRY(images("list", filter)).find("image=managed") == std::string::npos) {
    if (clock.now() > deadline) return fail(Code::timeout, "containerd doesn't offer it to pods");
    clock.sleep_for(std::chrono::milliseconds(50), stop);
  }
  return {};
}

}  // namespace

Result<> RealNode::load(const Image& image, std::stop_token stop) const {
  const std::string work = directory_ + "/real-node/image-" + random_suffix(8);
  const Result<> loaded =
      require_root()
          .and_then([&] { return check_image_name(image.name); })
          .and_then([&] { return write_image_archive(image, work, stop); })
          .and_then([&] { return import_image(image.name, work + "/image.tar", pid_, stop); });
  std::error_code ignored;
  fs::remove_all(work, ignored);
  if (!loaded) return fail(loaded.error().during("load the image " + quote(image.name)));
  return {};
}

}  // namespace keelson::sandbox
