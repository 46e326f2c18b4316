#include "programs.h"

#include "support/must.h"

namespace keelson::rollout {

using core::v1::Pod;

PodPrograms::PodPrograms(Client client, std::string ns)
    : client_(std::move(client)),
      ns_(std::move(ns)),
      reservation_(test::must(
          net::HttpServer::start({}, [](const auto&) { return net::ServerResponse(); }))),
      pods_(client_, CacheOptions{.ns = ns_}),
      subscription_(pods_.subscribe({.added = [this](const Pod& pod) { listen(pod); },
                                     .updated = [this](const Pod&, const Pod& pod) { listen(pod); },
                                     .deleted = [this](const Pod& pod) { close(pod); }})) {}

void PodPrograms::listen(const Pod& pod) {
  const std::string name(pod.name());
  const std::string ip(pod.status().pod_ip());
  if (!ip.starts_with("127.") || servers_.contains(name)) return;
  servers_.emplace(name, test::must(net::HttpServer::start(
                             {.address = ip, .port = reservation_.port()},
                             [this, name](const auto& request) { return serve(name, request); })));
}

void PodPrograms::close(const Pod& pod) {
  servers_.erase(std::string(pod.name()));
  const std::scoped_lock lock(mutex_);
  loaded_.erase(std::string(pod.name()));
}

net::ServerResponse PodPrograms::serve(const std::string& pod, const net::ServerRequest& request) {
  const Json body = Json::parse(request.body).value_or(Json());
  Heard heard{pod, request.method, body};
  const std::scoped_lock lock(mutex_);
  if (const auto before = loaded_.find(pod);
      before != loaded_.end() && before->second.get("signature") != body["signature"]) {
    if (const auto live = client_.api<Pod>(ns_).get(pod)) {
      for (const auto condition : live->status().conditions()) {
        if (condition.type() == "Ready") heard.switched_while_routed = condition.status() == "True";
      }
    }
  }
  heard_.push_back(heard);
  if (auto answer = fault_ ? fault_(heard) : std::nullopt) return *answer;
  loaded_[pod] = body;
  return {.body = Json::object({{"signature", body["signature"]}, {"rows", "7"}}).dump()};
}

void PodPrograms::set_fault(Fault fault) {
  const std::scoped_lock lock(mutex_);
  fault_ = std::move(fault);
}

std::vector<PodPrograms::Heard> PodPrograms::heard() const {
  const std::scoped_lock lock(mutex_);
  return heard_;
}

std::map<std::string, int> PodPrograms::loaded() const {
  const std::scoped_lock lock(mutex_);
  std::map<std::string, int> counts;
  for (const auto& [pod, data] : loaded_) {
    ++counts[std::string(data["signature"].string_or()) + " " +
             std::string(data["customInfo"].string_or())];
  }
  return counts;
}

}  // namespace keelson::rollout
