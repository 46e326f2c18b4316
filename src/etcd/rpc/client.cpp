#include "rpc/client.h"

#include <array>
#include <mutex>

#include <keelson/core/clock.h>
#include <keelson/net/grpc.h>

#include "rpc/messages.h"

namespace keelson::etcd::rpc {
namespace {

constexpr std::uint64_t wire_true = 1;
constexpr std::string_view snapshot_method = "Maintenance/Snapshot";

// The first that matches counts.
constexpr auto refusal_texts = std::to_array<std::pair<std::string_view, Refusal>>({
    {"Peer URLs already exists", Refusal::already_added},
    {"member ID already exist", Refusal::already_added},  // If it was within the same second.
    {"which is in sync", Refusal::learner_behind},
    {"can only promote a learner member", Refusal::already_promoted},
    {"too many learner", Refusal::too_many_learners},
    {"member not found", Refusal::member_not_found},
    {"unhealthy cluster", Refusal::unhealthy},
    {"not enough started", Refusal::unhealthy},
    {"not leader", Refusal::not_leader},
    {"no leader", Refusal::no_leader},
    {"database space exceeded", Refusal::no_space},
    {"has been compacted", Refusal::compacted},
    {"user name is empty", Refusal::login},
    {"invalid auth token", Refusal::login},
    {"revision of auth store is old", Refusal::login},
    {"revision in header is old", Refusal::login},
    {"permission denied", Refusal::login},
    {"authentication failed", Refusal::login},
});

template <class T>
Result<T> attributed(Result<T> result, std::string_view url, std::string_view method) {
  if (result) return result;
  const std::string name(method.substr(method.find('/') + 1));
  return fail(result.error().during(name + " at " + std::string(url)));
}

Result<> without_answer(const Result<std::string>& answer) {
  if (!answer) return fail(answer.error());
  return {};
}

/// The first key after all that start with `prefix`. A zero byte means no end.
std::string end_of_prefix(std::string prefix) {
  while (prefix.ends_with('\xff')) prefix.pop_back();
  if (prefix.empty()) return {'\0'};
  prefix.back() = static_cast<char>(static_cast<unsigned char>(prefix.back()) + 1);
  return prefix;
}

}  // namespace

Refusal refusal_of(const Error& error) {
  if (error.reason.empty() || error.reason == net::reason_not_connected) return Refusal::other;
  for (const auto& [text, refusal] : refusal_texts) {
    if (error.message.find(text) != std::string::npos) return refusal;
  }
  return Refusal::other;
}

struct Client::Shared {
  Shared(Access given, net::GrpcClient made) : access(std::move(given)), grpc(std::move(made)) {}

  net::GrpcCall start(std::string_view url, std::string_view method, std::string message,
                      net::Deadline deadline) {
    net::GrpcRequest request{.url = std::string(url) + "/etcdserverpb." + std::string(method),
                             .message = std::move(message),
                             .deadline = deadline};
    // Without a leader these then fail at once, and don't wait out their timeout.
    if (method.starts_with("KV/")) request.metadata.push_back({"hasleader", "true"});
    if (const std::lock_guard lock(mutex); !token.empty()) {
      request.metadata.push_back({"token", token});
    }
    return grpc.start(std::move(request));
  }

  void set_token(std::string_view text) {
    const std::lock_guard lock(mutex);
    token = text;
  }

  template <class T>
  [[nodiscard]] bool wants_login(const Result<T>& result) const {
    return !result && !access.user.empty() && refusal_of(result.error()) == Refusal::login;
  }

  const Access access;
  const net::GrpcClient grpc;
  std::mutex mutex;
  std::string token;
};

Result<Client> Client::create(Access access) {
  // A gRPC server hangs up on a client that pings an idle connection, so those go first.
  net::GrpcClient grpc = KEELSON_TRY(net::GrpcClient::create({
      .tls = {access.authority, access.certificate, access.key, access.server_name},
      .connect_timeout = std::chrono::seconds(5),
      .ping_after = std::chrono::seconds(90),
      .idle_timeout = std::chrono::seconds(75),
  }));
  Client client;
  client.shared_ = std::make_shared<Shared>(std::move(access), std::move(grpc));
  return client;
}

const Access& Client::access() const { return shared_->access; }

Client Client::with_timeout(std::chrono::milliseconds timeout) const {
  Client copy = *this;
  copy.timeout_ = timeout;
  return copy;
}

Client Client::with_stop(std::stop_token stop) const {
  Client copy = *this;
  copy.stop_ = std::move(stop);
  return copy;
}

Result<> Client::log_in(std::string_view url) const {
  constexpr std::string_view method = "Auth/Authenticate";
  shared_->set_token({});
  const std::string request = encode({{1, access().user}, {2, access().password}});
  const auto answer =
      shared_->start(url, method, request, Clock::system().after(timeout_)).only(stop_);
  if (!answer && answer.error().message.ends_with("authentication is not enabled")) return {};
  const std::string message = KEELSON_TRY(attributed(answer, url, method));
  shared_->set_token(KEELSON_TRY(decode_bytes(message, 2)));
  return {};
}

Result<std::string> Client::call(std::string_view url, std::string_view method,
                                 const std::string& message) const {
  const net::Deadline deadline = Clock::system().after(timeout_);
  auto answer = shared_->start(url, method, message, deadline).only(stop_);
  if (shared_->wants_login(answer)) {
    KEELSON_TRY(log_in(url));
    answer = shared_->start(url, method, message, deadline).only(stop_);
  }
  return attributed(std::move(answer), url, method);
}

Result<Status> Client::status(std::string_view url) const {
  return decode_status(KEELSON_TRY(call(url, "Maintenance/Status", {})));
}

Result<> Client::check_quorum(std::string_view url) const {
  // Only the count is asked for, in case there is such a key.
  return without_answer(call(url, "KV/Range", encode({{1, "health"}, {9, wire_true}})));
}

Result<std::vector<Member>> Client::members(std::string_view url) const {
  return decode_members(KEELSON_TRY(call(url, "Cluster/MemberList", {})));
}

Result<Member> Client::add_learner(std::string_view url, std::string_view peer_url) const {
  const std::string request = encode({{1, peer_url}, {2, wire_true}});
  auto added = KEELSON_TRY(call(url, "Cluster/MemberAdd", request).and_then(decode_members));
  if (added.size() != 1) return fail(Code::malformed, "etcd didn't say which member it added");
  return std::move(added.front());
}

Result<> Client::promote(std::string_view url, std::uint64_t id) const {
  return without_answer(call(url, "Cluster/MemberPromote", encode({{1, id}})));
}

Result<> Client::remove(std::string_view url, std::uint64_t id) const {
  return without_answer(call(url, "Cluster/MemberRemove", encode({{1, id}})));
}

Result<> Client::set_peer_url(std::string_view url, std::uint64_t id,
                              std::string_view peer_url) const {
  return without_answer(call(url, "Cluster/MemberUpdate", encode({{1, id}, {2, peer_url}})));
}

Result<> Client::move_leader(std::string_view leader_url, std::uint64_t to) const {
  return without_answer(call(leader_url, "Maintenance/MoveLeader", encode({{1, to}})));
}

Result<std::vector<Alarm>> Client::alarms(std::string_view url) const {
  return decode_alarms(KEELSON_TRY(call(url, "Maintenance/Alarm", {})));
}

Result<> Client::disarm(std::string_view url, const Alarm& alarm) const {
  constexpr std::uint64_t deactivate = 2;
  const auto type = static_cast<std::uint64_t>(alarm.type);
  return without_answer(
      call(url, "Maintenance/Alarm", encode({{1, deactivate}, {2, alarm.member_id}, {3, type}})));
}

Result<> Client::compact(std::string_view url, std::int64_t revision) const {
  return without_answer(
      call(url, "KV/Compact", encode({{1, static_cast<std::uint64_t>(revision)}, {2, wire_true}})));
}

Result<> Client::defragment(std::string_view url) const {
  return without_answer(call(url, "Maintenance/Defragment", {}));
}

Result<> Client::snapshot(std::string_view url,
                          const std::function<Result<>(std::string_view)>& each) const {
  bool begun = false;
  const auto stream = [&]() -> Result<> {
    net::GrpcCall parts = shared_->start(url, snapshot_method, {}, net::no_deadline);
    while (true) {
      const auto part = KEELSON_TRY(
          attributed(parts.next(stop_, Clock::system().after(timeout_)), url, snapshot_method));
      if (!part) return {};
      begun = true;
      KEELSON_TRY(decode_bytes(*part, 3).and_then(each));
    }
  };
  Result<> streamed = stream();
  if (begun || !shared_->wants_login(streamed)) return streamed;
  return log_in(url).and_then(stream);
}

Result<std::int64_t> Client::put(std::string_view url, std::string_view key,
                                 std::string_view value) const {
  const std::string answer = KEELSON_TRY(call(url, "KV/Put", encode({{1, key}, {2, value}})));
  const Range header = KEELSON_TRY(decode_range(answer));
  return header.revision;
}

Result<Range> Client::list(std::string_view url, std::string_view prefix) const {
  const std::string end = end_of_prefix(std::string(prefix));
  return decode_range(KEELSON_TRY(call(url, "KV/Range", encode({{1, prefix}, {2, end}}))));
}

}  // namespace keelson::etcd::rpc
