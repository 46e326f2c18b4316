#include "credentials.h"

#include <keelson/core/file.h>
#include <keelson/core/log.h>
#include <keelson/core/text.h>

namespace keelson::detail {
namespace {

// A plugin that fails, or whose credential stays refused, is not run again for every request.
constexpr auto refresh_pause = std::chrono::seconds(1);

Result<std::string> file_or(const std::string& path, const std::string& fallback) {
  if (path.empty()) return fallback;
  std::string text = KEELSON_TRY(read_text_file(path, std::size_t{1} << 20));
  if (trim(text).empty()) return fail(Code::invalid, printable(path) + " is empty");
  return text;
}

}  // namespace

Credentials::Credentials(const Config& config, const net::HttpClient& http)
    : config_(config),
      http_(http),
      uses_plugin_(config.exec && config.token.empty() && config.token_file.empty() &&
                   config.username.empty() && config.certificate_file.empty() &&
                   config.http.tls.certificate.empty()) {}

Result<Credential> Credentials::read_files() const {
  const std::string token = KEELSON_TRY(file_or(config_.token_file, config_.token));
  Credential credential{.token = std::string(trim(token))};
  credential.certificate =
      KEELSON_TRY(file_or(config_.certificate_file, config_.http.tls.certificate));
  credential.key = KEELSON_TRY(file_or(config_.key_file, config_.http.tls.key));
  return credential;
}

Result<> Credentials::load_files() {
  if (uses_plugin_) return check_exec_plugin(*config_.exec);
  if (!config_.username.empty() && !(config_.token.empty() && config_.token_file.empty())) {
    return fail(Code::invalid, "there is both a token and a username; remove one");
  }
  std::unique_lock lock(mutex_);
  refresh(lock, {});
  return state_;
}

Result<> Credentials::install_certificate(const Credential& fresh) const {
  if (fresh.certificate == credential_.certificate && fresh.key == credential_.key) return {};
  net::TlsOptions tls = config_.http.tls;
  tls.certificate = fresh.certificate;
  tls.key = fresh.key;
  return http_.set_tls(tls);
}

bool Credentials::stale() const {
  // The monotonic clock stands still while a laptop sleeps, so expiry goes by the calendar.
  return Instant::clock::now() >= good_until_ ||
         (state_ && credential_.expiry && Time::clock::now() >= *credential_.expiry);
}

void Credentials::refresh(std::unique_lock<std::mutex>& lock, const std::stop_token& stop) {
  refreshing_ = true;
  lock.unlock();
  Result<Credential> fresh = uses_plugin_ ? run_exec_plugin(config_, stop) : read_files();
  if (fresh) {
    if (auto installed = install_certificate(*fresh); !installed) fresh = fail(installed.error());
  }
  lock.lock();
  refreshing_ = false;
  refreshed_.notify_all();

  const Instant now = Instant::clock::now();
  if (failed_with(fresh, Code::cancelled)) return;
  if (!fresh) {
    good_until_ = now + refresh_pause;
    if (uses_plugin_ || generation_ == 0) {
      state_ = fail(fresh.error());
      return;
    }
    // A file may be missing, or half of a pair be new, while it is being replaced.
    log::warn("can't reread credentials; keeping the old ones", {{"error", fresh.error().text()}});
    return;
  }
  if (generation_ == 0 || fresh->token != credential_.token ||
      fresh->certificate != credential_.certificate) {
    ++generation_;
  } else if (uses_plugin_) {
    refreshed_in_vain_ = now;
  }
  credential_ = *std::move(fresh);
  good_until_ = uses_plugin_ ? Instant::max() : now + config_.reread_after;
  state_ = {};
}

Result<Credentials::Current> Credentials::get(const std::stop_token& stop, net::Deadline deadline) {
  std::unique_lock lock(mutex_);
  const bool free = refreshed_.wait_until(lock, stop, deadline, [this] { return !refreshing_; });
  if (free && stale() && !stop.stop_requested()) refresh(lock, stop);
  if (stop.stop_requested()) return fail(Code::cancelled, "cancelled");
  if (!free) return fail(Code::timeout, "timed out waiting for credentials");
  KEELSON_TRY(state_);

  Current current{.generation = generation_};
  if (!credential_.token.empty()) {
    current.authorization = "Bearer " + credential_.token;
  } else if (!config_.username.empty()) {
    current.authorization = "Basic " + base64_encode(config_.username + ":" + config_.password);
  }
  return current;
}

void Credentials::refused(std::uint64_t generation) {
  const std::lock_guard lock(mutex_);
  if (generation == generation_ && state_) {
    good_until_ = std::min(good_until_, refreshed_in_vain_ + refresh_pause);
  }
}

}  // namespace keelson::detail
