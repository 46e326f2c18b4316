#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "agent/agent.h"
#include "edge/agent/objects.h"

/// An agent between a hub and a kubelet that the test plays, without sockets or threads.
namespace keelson::test::agent {

using namespace edge;
using namespace edge::agent;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct Wire final : Channel {
  std::vector<Message> sent;
  std::optional<Error> closed;

  bool send(const Message& message) override {
    sent.push_back(message);
    return true;
  }
  void close(Error why) override { closed = why; }

  /// Takes those of one type off it.
  template <class T>
  std::vector<T> take() {
    std::vector<T> taken;
    std::erase_if(sent, [&](const Message& message) {
      if (const T* wanted = std::get_if<T>(&message)) taken.push_back(*wanted);
      return std::holds_alternative<T>(message);
    });
    return taken;
  }
};

struct Answer final : net::Reply {
  int status = 0;
  std::string body;
  bool finished = false;
  bool reader_left = false;

  void begin(int code, std::string_view /*content_type*/) override { status = code; }
  void write(std::string piece) override { body += piece; }
  void finish() override { finished = true; }
  [[nodiscard]] bool wanted() const override { return !reader_left; }

  [[nodiscard]] Json json() const { return test::json(body); }
  [[nodiscard]] std::vector<std::string> item_names() const;
  /// Takes what a watch has sent, as `ADDED name`, `BOOKMARK end` or `ERROR 410`.
  std::vector<std::string> events();
  std::string last_version;  ///< Of the last of those events.
};

/// Fails every commit while `full`, and every read while `damaged`.
struct FaultyStore final : Store {
  std::shared_ptr<Store> inner = memory_store();
  bool full = false;
  bool damaged = false;
  int commits = 0;

  Result<> scan(const std::string& prefix, const Visit& visit) override {
    return inner->scan(prefix, visit);
  }
  Result<std::string> get(const std::string& key) override;
  Result<> commit(std::span<const StoreWrite> writes, Durability durability) override;
};

struct Rig : testing::Test {
  ManualClock clock;
  AgentOptions options{.node = "edge", .cluster_network = true, .max_events = 5, .clock = &clock};
  std::shared_ptr<FaultyStore> store = std::make_shared<FaultyStore>();
  Agent agent = must(Agent::open(store, options));
  std::shared_ptr<Wire> wire;
  std::shared_ptr<Receiver> receiver;
  std::uint64_t sequence = 0;

  void connect();
  void cut();
  /// As after `kill -9`: nothing is left but the store.
  void restart();
  void deliver(const std::vector<Json>& objects, std::vector<ObjectId> removals = {},
               bool in_step = true);
  /// Connects, and delivers.
  void sync(const std::vector<Json>& objects = {});
  void pass(Duration time);

  std::shared_ptr<Answer> call(const std::string& method, const std::string& target,
                               const std::string& body = {}, Caller caller = Caller::kubelet) const;
  std::shared_ptr<Answer> get(const std::string& target, Caller caller = Caller::kubelet) const {
    return call("GET", target, {}, caller);
  }
  int patch_status(const std::string& pod_name, const Json& patch) const;
  int renew_lease() const;
  [[nodiscard]] Json held(const Json& like) const { return must(agent.find(id_of(like))); }

  /// Throws unless exactly one has been sent since the last.
  [[nodiscard]] Request only_request() const;
  void respond(const Request& request, int status, const Json& body = Json::object()) const;
};

}  // namespace keelson::test::agent
