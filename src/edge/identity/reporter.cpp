#include "identity/reporter.h"

#include <array>

#include <unistd.h>

#include <keelson/core/clock.h>
#include <keelson/core/hash.h>
#include <keelson/core/log.h>

#include "identity/record.h"

namespace keelson::edge {
namespace {

std::string this_host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace

Reporter::Reporter(Client client, std::string ns)
    : client_(std::move(client)),
      ns_(std::move(ns)),
      hub_(this_host_name()),
      name_("hub-" + random_suffix(10)),
      thread_([this](std::stop_token stop) { serve(stop); }) {}

void Reporter::change(const std::string& node, const std::function<void(LinkState&)>& edit) {
  const std::lock_guard lock(mutex_);
  LinkState& state = links_[node];
  const LinkState before = state;
  edit(state);
  changed_ = changed_ || state != before;
}

void Reporter::forget(const std::string& node) {
  const std::lock_guard lock(mutex_);
  changed_ = links_.erase(node) != 0 || changed_;
}

void Reporter::serve(const std::stop_token& stop) {
  using namespace std::chrono_literals;
  Clock& clock = Clock::system();
  Instant refresh = clock.after(LinkReport::refresh);
  for (Duration pause = 1s; clock.sleep_for(pause, stop);) {
    const bool due = clock.now() >= refresh;
    write(client_, due, stop);
    if (due) {
      refresh = clock.after(LinkReport::refresh);
      const Result<> swept = sweep_reports(client_, ns_, clock.wall(), stop);
      if (!swept) log::debug("can't delete old reports", {{"error", swept.error().text()}});
    }
    const std::lock_guard lock(mutex_);
    pause = std::min<Duration>(2s + links_.size() * 2ms, 20s);
  }
  write(client_.with_timeout(2s), false, {});
}

void Reporter::write(const Client& client, bool even_unchanged, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!std::exchange(changed_, false) && (!even_unchanged || links_.empty())) return;
  const LinkReport report{hub_, Clock::system().wall(), links_};
  lock.unlock();
  const auto config_maps = client.api(builtin("v1", "ConfigMap"), ns_);
  const auto written = report.config_map(name_).and_then([&](const Json& object) {
    Result<Object> replaced = config_maps.replace(object, {}, stop);
    return failed_with(replaced, Code::not_found) ? config_maps.create(object, {}, stop) : replaced;
  });
  if (written) return;
  if (!stop.stop_requested()) {
    log::warn("can't report the links", {{"error", written.error().text()}});
  }
  lock.lock();
  changed_ = true;
}

}  // namespace keelson::edge
