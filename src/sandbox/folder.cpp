#include "folder.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <keelson/core/text.h>

#include "node_host.h"

namespace keelson::sandbox {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view marker_name = ".keelson-sandbox";
constexpr std::string_view temporary_prefix = "keelson-sandbox-";

constexpr std::string_view kept_prefix = "keelson-kept-";

Failure folder_failure(const std::string& what) {
  return fail(Code::invalid, "can't " + what + ": " + std::generic_category().message(errno));
}

std::vector<fs::path> folder_entries(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator at(folder, error); !error && at != end(at); at.increment(error)) {
    entries.push_back(at->path());
  }
  return entries;
}

/// In a folder that the user named, they may since have put files of their own.
bool is_clusters_file(const fs::path& entry) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"audit-policy.yaml", "audit.log",          "ca.crt",
       "containerd.log",    "coredns.log",        "etcd-client:0",
       "etcd-data",         "etcd-peer:0",        "etcd.log",
       "failure.txt",       "kube-apiserver.log", "kube-controller-manager.log",
       "kube-proxy.log",    "kube-scheduler.log", "kubeconfig",
       "kubectl-cache",     "kubelet.log",        "nodes.log",
       "real-node",         "ready.json",         "serving.crt",
       "serving.key",       "tokens.key",         "tokens.pub",
       "volume-plugins"});
  return std::ranges::find(names, entry.filename().string()) != names.end() ||
         entry.extension() == ".kubeconfig";
}

bool is_temporary(const fs::path& folder) {
  return folder.filename().string().starts_with(temporary_prefix);
}

std::error_code remove_clusters_files(const fs::path& folder) {
  std::error_code error;
  for (const fs::path& entry : folder_entries(folder)) {
    if (entry.filename() == marker_name || !(is_temporary(folder) || is_clusters_file(entry)))
      continue;
    if (fs::remove_all(entry, error); error) break;
  }
  return error;
}

/// Also removes the temporary folders of clusters that were killed, at over 100 MB each.
Result<std::string> new_temporary_folder(bool keep) {
  const fs::path root = temporary_root();
  for (const fs::path& entry : folder_entries(root)) {
    std::error_code ignored;
    if (is_temporary(entry) && !fs::is_symlink(entry, ignored) && Folder::is_sandbox(entry)) {
      [[maybe_unused]] const auto removed_unless_in_use = Folder::claim(entry, false);
    }
  }
  std::string path = (root / (keep ? kept_prefix : temporary_prefix)).string() + "XXXXXX";
  if (::mkdtemp(path.data()) == nullptr) return folder_failure("make a folder in " + root.string());
  return path;
}

struct flock whole_file_lock() { return {.l_type = F_WRLCK, .l_whence = SEEK_SET}; }

}  // namespace

Result<std::unique_ptr<Folder>> Folder::claim(const std::string& path, bool keep) {
  const std::string chosen = path.empty() ? KEELSON_TRY(new_temporary_folder(keep)) : path;
  std::error_code error;
  fs::create_directories(chosen, error);
  std::unique_ptr<Folder> folder(new Folder);
  if (!error) folder->path_ = fs::canonical(chosen, error);
  if (error) return fail(Code::invalid, "can't make the folder " + chosen + ": " + error.message());

  folder->directory_ = ::open(folder->path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  struct stat about{};
  if (folder->directory_ < 0 || ::fstat(folder->directory_, &about) != 0) {
    return folder_failure("open " + chosen);
  }
  if (about.st_uid != ::geteuid()) return fail(Code::invalid, chosen + " belongs to another user");
  if (::flock(folder->directory_, LOCK_EX | LOCK_NB) != 0) {
    return fail(Code::already_exists, "a sandbox is already running in " + chosen);
  }
  if (!is_sandbox(folder->path_) && !folder_entries(folder->path_).empty()) {
    return fail(Code::invalid, chosen + " holds other files. Name an empty or missing folder");
  }
  if (::fchmod(folder->directory_, 0700) != 0) return folder_failure("protect " + chosen);

  folder->marker_ = ::openat(folder->directory_, std::string(marker_name).c_str(),
                             O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
  auto lock = whole_file_lock();
  if (folder->marker_ < 0 || ::fcntl(folder->marker_, F_SETLK, &lock) != 0) {
    return folder_failure("lock " + chosen);
  }
  KEELSON_TRY(NodeHost::sweep(folder->path_));
  error = remove_clusters_files(folder->path_);
  if (error) return fail(Code::invalid, "can't empty " + chosen + ": " + error.message());
  folder->remove_ = !keep;
  return folder;
}

bool Folder::is_sandbox(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(fs::path(path) / marker_name, ignored);
}

int Folder::holder(const std::string& path) {
  const int marker = ::open((fs::path(path) / marker_name).c_str(), O_RDONLY | O_CLOEXEC);
  if (marker < 0) return 0;
  auto lock = whole_file_lock();
  const bool held = ::fcntl(marker, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
  ::close(marker);
  return held ? std::max(lock.l_pid, 0) : 0;
}

Folder::~Folder() {
  std::error_code ignored;
  if (remove_ && !remove_clusters_files(path_)) {
    fs::remove(file(marker_name), ignored);
    fs::remove(path_, ignored);  // Only if it is empty.
  }
  if (directory_ >= 0) ::close(directory_);
  if (marker_ >= 0) ::close(marker_);
}

std::string Folder::file(std::string_view name) const { return fs::path(path_) / name; }

std::string temporary_root() {
  const char* variable = std::getenv("TMPDIR");
  return variable != nullptr && *variable == '/' ? variable : "/tmp";
}

std::string log_tail(const std::string& path) {
  constexpr std::streamoff window = 8192;
  constexpr std::size_t most_lines = 12;
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  file.seekg(std::max<std::streamoff>(0, file.tellg() - window));
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) {
    if (!trim(line).empty()) lines.push_back(std::move(line));
  }
  std::string tail;
  for (std::size_t i = lines.size() - std::min(lines.size(), most_lines); i < lines.size(); ++i) {
    tail.append("\n  ").append(printable(truncate(lines[i], 400)));
  }
  return tail;
}

}  // namespace keelson::sandbox
