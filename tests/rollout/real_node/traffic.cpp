#include "traffic.h"

#include <algorithm>
#include <array>

#include <netdb.h>
#include <sys/socket.h>

#include <keelson/core/json.h>
#include <keelson/core/time.h>

#include "sandbox/descriptor.h"
#include "support/must.h"

namespace keelson::test {
namespace {

/// Leaves the node some CPU, and the kernel's table of connections some room.
constexpr std::chrono::milliseconds request_interval(10);

Result<sockaddr> resolve(const std::string& service) {
  const addrinfo wanted{.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(service.c_str(), "80", &wanted, &found); error != 0) {
    return fail(Code::not_found, ::gai_strerror(error));
  }
  const sockaddr address = *found->ai_addr;
  ::freeaddrinfo(found);
  return address;
}

Result<Json> ask(const sockaddr& address) {
  const Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval patience{.tv_sec = 20};
  for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO}) {
    ::setsockopt(socket.get(), SOL_SOCKET, option, &patience, sizeof patience);
  }
  if (::connect(socket.get(), &address, sizeof address) != 0) {
    return sandbox::system_failure("connect");
  }
  constexpr std::string_view request =
      "GET /query HTTP/1.1\r\nHost: shard\r\nConnection: close\r\n\r\n";
  if (::send(socket.get(), request.data(), request.size(), MSG_NOSIGNAL) < 0) {
    return sandbox::system_failure("send");
  }
  std::array<char, 4096> buffer;
  const auto size = ::recv(socket.get(), buffer.data(), buffer.size(), MSG_WAITALL);
  if (size < 0) return sandbox::system_failure("receive");
  const std::string reply(buffer.data(), size);
  const std::size_t body = reply.find("\r\n\r\n");
  if (!reply.starts_with("HTTP/1.1 200") || body == std::string::npos) {
    return fail(Code::unavailable, "the reply is " + reply.substr(0, reply.find('\r')));
  }
  return Json::parse(reply.substr(body));
}

}  // namespace

bool Answers::overlap(const std::vector<std::string>& services, const std::string& from,
                      const std::string& to) const {
  Moment all_new = Moment::min();
  Moment all_old = Moment::max();
  for (const std::string& service : services) {
    const auto& versions = spans.at(service);
    if (!versions.contains(from) || !versions.contains(to)) return false;
    all_new = std::max(all_new, versions.at(to).first);
    all_old = std::min(all_old, versions.at(from).last);
  }
  return all_new <= all_old;
}

Traffic::Traffic(const sandbox::RealNode& node, const std::map<std::string, std::string>& shards) {
  must(node.run([&] {
    for (const auto& route : shards) {
      clients_.emplace_back(
          [this, route](const std::stop_token& stop) { query(route.first, route.second, stop); });
    }
    return Result<>();
  }));
}

Answers Traffic::answers() const {
  const std::lock_guard lock(mutex_);
  return answers_;
}

Answers Traffic::take() {
  const std::lock_guard lock(mutex_);
  return std::exchange(answers_, {});
}

void Traffic::query(const std::string& service, const std::string& shard,
                    const std::stop_token& stop) {
  Result<sockaddr> address;
  for (int number = 0; !stop.stop_requested(); ++number) {
    std::this_thread::sleep_for(request_interval);
    if (!address || number % 100 == 0) address = resolve(service);
    Result<Json> answer = address.and_then(ask);
    if (answer && answer->get("shard") != shard) {
      answer = fail(Code::invalid, "another shard answered: " + answer->dump());
    }
    const std::lock_guard lock(mutex_);
    ++answers_.count;
    if (!answer) {
      answers_.failures.push_back(format_micro_time(std::chrono::system_clock::now()) + " " +
                                  service + ": " + answer.error().text());
      continue;
    }
    const std::string version = std::string(answer->get("version").string_or()) + "/" +
                                std::string(answer->get("signature").string_or());
    const Answers::Moment now = std::chrono::steady_clock::now();
    answers_.spans[service].try_emplace(version, Answers::Span{now}).first->second.last = now;
  }
}

}  // namespace keelson::test
