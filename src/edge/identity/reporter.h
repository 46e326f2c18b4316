#pragma once

#include <functional>
#include <mutex>
#include <thread>

#include "identity/link_report.h"

namespace keelson::edge {

/// Writes a hub's LinkReport from a thread of its own: soon after a change, less often the more
/// links there are, and a last time as it is destroyed. Thread-safe.
class Reporter {
 public:
  Reporter(Client client, std::string ns);

  void change(const std::string& node, const std::function<void(LinkState&)>& edit);
  void forget(const std::string& node);

 private:
  void serve(const std::stop_token& stop);
  void write(const Client& client, bool even_unchanged, const std::stop_token& stop);

  Client client_;
  std::string ns_;
  std::string hub_;
  std::string name_;
  std::mutex mutex_;
  LinkStates links_;
  bool changed_ = false;
  std::jthread thread_;
};

}  // namespace keelson::edge
