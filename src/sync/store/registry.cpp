#include <algorithm>
#include <map>
#include <mutex>

#include <fmt/format.h>

#include <keelson/core/text.h>
#include <keelson/sync/store.h>

#include "sql_store.h"

namespace keelson::sync {
namespace {

struct StoreRegistry {
  std::mutex mutex;
  std::map<std::string, StoreOpener, std::less<>> openers{
      {"postgres", sql::open_sql_store},
      {"postgresql", sql::open_sql_store},
      {"sqlite", sql::open_sql_store},
  };
};

StoreRegistry& store_registry() {
  static StoreRegistry registry;
  return registry;
}

// Empty if the text doesn't start with one.
std::string_view url_scheme(std::string_view url) {
  const std::size_t end = url.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+-.");
  return end != std::string_view::npos && url[end] == ':' ? url.substr(0, end) : "";
}

}  // namespace

Result<std::optional<Holder>> Store::holder(const std::string& /*cluster*/) { return std::nullopt; }

Result<std::vector<std::string>> Store::report(const Claim& /*claim*/, const Report& /*report*/) {
  return {};
}

Result<> Store::request_recheck(const std::string& /*cluster*/, const std::string& /*kind*/) {
  return fail(Code::invalid, "this store can't pass on a request for a re-check");
}

Result<bool> Store::trim(const Retention& /*retention*/) { return false; }

Result<> Store::remove_cluster(const std::string& /*cluster*/) {
  return fail(Code::invalid, "this store can't remove a cluster");
}

void register_store(const std::string& scheme, StoreOpener opener) {
  const std::lock_guard lock(store_registry().mutex);
  store_registry().openers[scheme] = std::move(opener);
}

Result<std::unique_ptr<Store>> open_store(const std::string& url, const StoreOptions& options) {
  StoreRegistry& registry = store_registry();
  std::unique_lock lock(registry.mutex);
  const auto found = registry.openers.find(url_scheme(url));
  if (found == registry.openers.end()) {
    std::string known;
    for (const auto& [scheme, opener] : registry.openers) known += " " + scheme + ":";
    // The text isn't repeated, since there is no telling which part of it is a password.
    return fail(
        Code::invalid,
        fmt::format("a store's URL, such as sqlite:mirror.db, starts with one of{}", known));
  }
  const StoreOpener opener = found->second;
  lock.unlock();
  return opener(url, options);
}

std::string printable_url(std::string_view url) {
  const std::string_view scheme = url_scheme(url);
  if (scheme == "sqlite") return printable(url);
  if (scheme.empty()) return "(not a URL)";
  std::string_view rest = url.substr(scheme.size() + 1);
  std::string shown = std::string(scheme) + ":";
  const bool has_host = rest.starts_with("//");
  if (has_host) {
    shown += "//";
    rest.remove_prefix(2);
  }
  if (const std::size_t at = rest.rfind('@'); at != std::string_view::npos) {
    // The password may be on either side of such an `@`.
    if (!has_host || rest.find('?') < at) return shown + "...";
    shown += rest.substr(0, std::min(rest.find(':'), at));
    rest.remove_prefix(at);
  }
  return printable(shown += rest.substr(0, rest.find('?')));
}

}  // namespace keelson::sync
