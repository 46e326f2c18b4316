#include "support/fault_proxy.h"

#include <climits>

namespace keelson::test {

FaultProxy::FaultProxy(const std::string& upstream)
    : scheme_(upstream.substr(0, upstream.find(':'))),
      upstream_port_(std::stoi(upstream.substr(upstream.rfind(':') + 1))),
      server_([this](const Tcp& client, int number) { serve(client, number); }) {}

FaultProxy::~FaultProxy() {
  change([this] { cut_below_ = INT_MAX; });
}

void FaultProxy::serve(const Tcp& client, int number) {
  if (const std::lock_guard lock(mutex_); faults_.refuse) return;
  relay(client, Tcp::connect(upstream_port_),
        [&](std::string& piece, bool from_server) { return pass(number, piece, from_server); });
}

bool FaultProxy::pass(int number, std::string& piece, bool from_server) {
  std::unique_lock lock(mutex_);
  const auto is_cut = [&] { return number < cut_below_; };
  const auto delay = faults_.delay;
  changed_.wait_for(lock, delay, is_cut);
  changed_.wait(lock, [&] {
    return is_cut() ||
           number >= (from_server ? faults_.stall_responses_below : faults_.stall_requests_below);
  });
  bool open = !is_cut();
  if (!open) {
    piece.clear();
  } else if (from_server && faults_.cut_after && piece.size() > *faults_.cut_after) {
    piece.resize(*faults_.cut_after);
    faults_.cut_after.reset();
    open = false;
  } else if (from_server && faults_.cut_after) {
    *faults_.cut_after -= piece.size();
  }
  if (from_server) bytes_down_ += piece.size();
  return open;
}

void FaultProxy::change(const std::function<void()>& edit) {
  const std::lock_guard lock(mutex_);
  edit();
  changed_.notify_all();
}

std::size_t FaultProxy::bytes_down() const {
  const std::lock_guard lock(mutex_);
  return bytes_down_;
}

void FaultProxy::cut() {
  change([this] {
    cut_below_ = connections();
    server_.cut();
  });
}

void FaultProxy::cut_after(std::size_t bytes) {
  change([&] { faults_.cut_after = bytes; });
}

void FaultProxy::refuse() {
  change([this] { faults_.refuse = true; });
  cut();
}

void FaultProxy::stall() {
  change([this] { faults_.stall_requests_below = faults_.stall_responses_below = INT_MAX; });
}

void FaultProxy::stall_open() {
  change([this] { faults_.stall_requests_below = faults_.stall_responses_below = connections(); });
}

void FaultProxy::stall_responses() {
  change([this] { faults_.stall_responses_below = INT_MAX; });
}

void FaultProxy::delay(std::chrono::milliseconds time) {
  change([&] { faults_.delay = time; });
}

void FaultProxy::heal() {
  change([this] { faults_ = {}; });
}

}  // namespace keelson::test
