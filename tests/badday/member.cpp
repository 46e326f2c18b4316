#include "member.h"

#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <keelson/core/clock.h>
#include <keelson/core/file.h>
#include <keelson/core/text.h>

#include "support/cluster.h"

namespace keelson::badday {

using test::must;

Member::Member(Launch launch, const std::string& server, const std::string& folder)
    : launch_(std::move(launch)),
      log_path_(folder + "/" + launch_.name + ".log"),
      command_{test::built_program("keelson"), launch_.arguments},
      http_(must(net::HttpClient::create())) {
  if (launch_.uses_cluster) {
    link_.emplace(server);
    std::string text = must(read_file(launch_.kubeconfig));
    text.replace(text.find(server), server.size(), link_->url());
    // Beside the original, so that the credentials go with the cluster and not with the logs.
    const std::string path = launch_.kubeconfig + "." + launch_.name;
    must(write_file(path, text));
    command_.environment["KUBECONFIG"] = path;
  }
  must(write_file(log_path_, ""));
  spawn();
}

void Member::spawn() {
  log_start_ = log_end();
  born_ = Clock::system().now();
  frozen_ = false;
  metrics_url_.clear();
  process_ = must(Process::start(command_, log_path_));
}

int Member::pid() const {
  const std::lock_guard lock(mutex_);
  return process_ ? process_->pid() : 0;
}

std::size_t Member::log_end() const { return std::filesystem::file_size(log_path_); }

std::string Member::log_from(std::size_t place) const {
  std::ifstream file(log_path_);
  file.seekg(static_cast<std::streamoff>(place));
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

std::string Member::log() const {
  const std::lock_guard lock(mutex_);
  return log_from(log_start_);
}

std::optional<std::string> Member::metrics() const {
  std::unique_lock lock(mutex_);
  if (!process_ || frozen_) return std::nullopt;
  if (metrics_url_.empty()) {
    const std::string text = log_from(log_start_);
    const std::size_t at = text.rfind("url=http://");
    if (at == std::string::npos) return std::nullopt;
    metrics_url_ = text.substr(at + 4, text.find_first_of(" \n", at) - at - 4);
  }
  const std::string url = metrics_url_ + "/metrics";
  lock.unlock();
  auto response =
      http_.send({.url = url, .deadline = Clock::system().after(std::chrono::seconds(5))});
  if (response && response->status == 200) return std::move(response->body);
  lock.lock();
  metrics_url_.clear();  // It may have moved.
  return std::nullopt;
}

std::optional<double> Member::metric(std::string_view series) const {
  const std::optional<std::string> text = metrics();
  if (!text) return std::nullopt;
  double sum = 0;
  for (const std::string_view line : split(*text, '\n')) {
    if (line.starts_with(series)) sum += std::stod(std::string(line.substr(line.rfind(' '))));
  }
  return sum;
}

void Member::kill() {
  const std::lock_guard lock(mutex_);
  process_.reset();
}

void Member::start(std::vector<std::string> arguments) {
  const std::lock_guard lock(mutex_);
  if (!arguments.empty()) command_.arguments = std::move(arguments);
  process_.reset();
  spawn();
}

void Member::freeze() {
  const std::lock_guard lock(mutex_);
  frozen_ = true;
  process_.value().signal(SIGSTOP);
}

void Member::thaw() {
  const std::lock_guard lock(mutex_);
  frozen_ = false;
  process_.value().signal(SIGCONT);
}

bool Member::awake() const {
  const std::lock_guard lock(mutex_);
  return process_ && !frozen_;
}

std::optional<Member::Ending> Member::revive() {
  const std::lock_guard lock(mutex_);
  const std::optional<ExitStatus> status = process_ ? process_->wait({}) : std::nullopt;
  if (!status) return std::nullopt;
  Ending ending{*status, born_, log_from(log_start_)};
  spawn();
  return ending;
}

}  // namespace keelson::badday
