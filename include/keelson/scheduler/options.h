#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/log.h>
#include <keelson/core/result.h>
#include <keelson/scheduler/model.h>

/// What callers and adapters both speak of. It all means the same on every backend.
namespace keelson::scheduler {

/// Called on any thread, perhaps on several at once.
using Logger = std::function<void(const log::Record&)>;

/// How to reach a backend. What is empty comes from the backend's own settings, such as a
/// kubeconfig or `NOMAD_ADDR`. Once `server` is given, no credential does. Don't log it.
struct Settings {
  std::string server;
  std::uint16_t port = 0;  ///< Replaces the server's.
  std::string token;
  std::string user;
  std::string password;
  std::string authority;    ///< PEM text: the only roots to trust.
  std::string certificate;  ///< PEM text, like `key`.
  std::string key;
  std::string server_name;  ///< The name to verify, if not the server's.
  bool insecure = false;    ///< Accept any server's certificate.
  std::string ns;           ///< For calls and manifests that name none.
  StringMap extra;          ///< The adapter's own, such as `context`. An unknown one is an error.
  Logger logger;            ///< Empty: the process's log.
};

/// What the settings came to.
struct Connection {
  std::string server;  ///< Without credentials.
  std::string ns = "default";
};

/// The value of `Error::reason`, with `Code::invalid`, where a backend has no honest equivalent.
inline constexpr std::string_view reason_unsupported = "Unsupported";

/// In place of a namespace, for lists and watches.
inline constexpr std::string_view all_namespaces = "*";

/// A call ignores the options that don't concern it.
struct Options {
  std::string label_selector;  ///< As `kubectl -l` takes it.
  std::string field_selector;  ///< Such as `status.phase!=Running,spec.nodeName=a`.
  std::int64_t limit = 0;      ///< The most items in a page. 0: all.
  std::string continue_token;  ///< Of the page before.
  /// Get and list: a state at least this new. Watch: start after this list or bookmark, rather than
  /// with what exists. Delete: only if the object still has this version.
  std::string resource_version;
  /// After this a call fails with `Code::timeout`, and a watch or a followed log ends. Zero: a
  /// minute for a read, ten for a write, and no end for a watch, a log or a wait.
  std::chrono::milliseconds timeout{0};
  /// Deleting a Pod: the time between SIGTERM and SIGKILL, in place of the pod's own.
  std::optional<std::chrono::seconds> grace_period;
  bool dry_run = false;          ///< Check a write, and change nothing.
  bool bookmarks = false;        ///< Whether a watch yields them.
  std::size_t queue_size = 100;  ///< How far a watch runs ahead of its reader.
  std::stop_token stop;          ///< Ends the call with `Code::cancelled`, or ends the watch.
};

struct LogOptions {
  std::string container;  ///< May be empty if the pod has only one.
  bool follow = false;    ///< Go on until the container ends.
  bool previous = false;  ///< The run before the last restart.
  bool timestamps = false;
  std::optional<std::int64_t> tail_lines;
  std::optional<std::chrono::seconds> since;
};

/// Gets a log's bytes as they come, in pieces of any size. An error ends the reading.
using EachPiece = std::function<Result<>(std::string_view)>;

template <class T = Json>
struct Page {
  std::vector<T> items;          ///< By namespace and name.
  std::string resource_version;  ///< Where a watch can start.
  std::string continue_token;    ///< Empty on the last page.
};

enum class Outcome { created, configured, unchanged };

struct Written {
  Json object;  ///< The manifest as it now is or, in a dry run, as it would be.
  Outcome outcome = Outcome::created;
  Json native;  ///< In a dry run: what the backend would get, in its own terms.
};

enum class Change { added, modified, deleted, bookmark, error };

/// `ADDED`, `MODIFIED`, `DELETED`, `BOOKMARK` or `ERROR`.
[[nodiscard]] std::string_view to_string(Change change);
/// `created`, `configured` or `unchanged`.
[[nodiscard]] std::string_view to_string(Outcome outcome);

}  // namespace keelson::scheduler
