#include "hub/session.h"

#include <algorithm>
#include <atomic>

#include <keelson/core/log.h>

#include "hub/access.h"
#include "hub/as_node.h"

namespace keelson::edge::hub {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_holdings = 200'000;
constexpr Duration least_between_renewals = 500ms;
constexpr Duration least_between_complaints = 1min;
// A node may send 200 requests a second, and ten seconds' worth at once: a whole backlog.
constexpr Duration cost_of_a_request = 5ms;
constexpr Duration request_credit = 10s;
constexpr std::size_t bytes_for_one_cost = 16 << 10;
constexpr std::size_t max_refusals_unread = 64;

// No kubelet reads `managedFields`. Of its own writes, an agent needs only the version.
std::string shortened(std::string body, bool version_only) {
  const Result<Object> object = Object::from_json_text(body);
  if (!object) return body;
  if (!version_only) return Transform::drop_managed_fields()(*object).bytes();
  Json rest;
  rest["metadata"]["resourceVersion"] = object->resource_version();
  return rest.dump();
}

class NodeSession final : public Receiver, public std::enable_shared_from_this<NodeSession> {
 public:
  NodeSession(const Facilities& facilities, std::string node, std::shared_ptr<Channel> channel)
      : hub_(facilities), audience_{.node = std::move(node)}, channel_(std::move(channel)) {}

  void receive(Message message) override {
    if (const auto* hello = std::get_if<Hello>(&message)) {
      greet(*hello);
    } else if (const auto* ack = std::get_if<Ack>(&message)) {
      hub_.courier.acknowledge(audience_.node, ack->sequence);
    } else if (const auto* heartbeat = std::get_if<Heartbeat>(&message)) {
      beat(*heartbeat);
    } else if (auto* request = std::get_if<Request>(&message)) {
      const std::uint64_t id = request->id;
      if (channel_->congested()) return shed(id);
      shed_in_a_row_ = 0;
      if (const Result<> taken = take(std::move(*request)); !taken) refuse(id, taken.error());
    }
  }

  void closed(const Error& /*why*/) override {
    open_ = false;
    hub_.courier.detach(audience_.node);
  }

 private:
  void greet(const Hello& hello) {
    if (std::exchange(greeted_, true)) {
      channel_->close({Code::invalid, "the agent said twice what it holds"});
    } else if (hello.held.size() > max_holdings) {
      channel_->close({Code::limit_exceeded, "a node may hold 200,000 objects"});
    } else if (hello.cluster_network && !hub_.watches.scope().cluster_network) {
      // Empty lists would make kube-proxy drop every rule.
      channel_->close({Code::forbidden,
                       "this hub runs with --no-cluster-network, so the agent can't serve "
                       "kube-proxy and DNS"});
    } else {
      audience_.cluster_network = hello.cluster_network;
      if (hub_.courier.attach(audience_, hello.held, channel_)) {
        hub_.examiner.examine(audience_.node);
      }
    }
  }

  void beat(const Heartbeat& heartbeat) {
    const Instant now = hub_.clock.now();
    if (now < next_renewal_) return;
    next_renewal_ = now + least_between_renewals;
    const int seconds = std::clamp(heartbeat.lease_seconds, 1, 3600);
    const auto job = [self = shared_from_this(), seconds, at = hub_.clock.wall()](
                         const std::stop_token& stop) { self->renew(seconds, at, stop); };
    if (!hub_.leases.add(audience_.node, 0, job)) hub_.instruments.leases_failed.add();
  }

  void renew(int seconds, Time at, const std::stop_token& stop) {
    // Without a Node to own it, a Lease would never be collected.
    const Object node = hub_.watches.get({Kind::node, {{}, audience_.node}});
    if (!open_ || !node) return;
    const Result<> renewed = renew_lease(hub_.client, node, seconds, at, stop);
    (renewed ? hub_.instruments.leases_renewed : hub_.instruments.leases_failed).add();
    if (!renewed && !stop.stop_requested()) complain("a Lease wasn't renewed", renewed.error());
  }

  static Error congestion() {
    return {Code::too_many_requests, "too much waits to be sent to the node"};
  }

  // Refusals pile up too, so a node that asks on without reading soon gets none.
  void shed(std::uint64_t id) {
    if (++shed_in_a_row_ <= max_refusals_unread) return refuse(id, congestion());
    hub_.instruments.throttled.add();
  }

  // Before it is parsed, which takes time from all other links.
  Result<> charge(const Request& request) {
    const Instant now = hub_.clock.now();
    if (paid_until_ >= now + request_credit) {
      return fail(Code::too_many_requests, "a node may send 200 requests a second");
    }
    const auto units = static_cast<int>(1 + request.body.size() / bytes_for_one_cost);
    paid_until_ = std::max(paid_until_, now) + cost_of_a_request * units;
    return {};
  }

  Result<> take(Request request) {
    KEELSON_TRY(charge(request));
    const std::uint64_t id = request.id;
    const bool discard_body = request.discard_body;
    auto call = std::make_shared<ApiCall>(KEELSON_TRY(parse_call(std::move(request))));
    KEELSON_TRY(allow(*call));
    call->object = {};
    const auto job = [self = shared_from_this(), id, discard_body, call,
                      arrived = hub_.clock.now()](const std::stop_token& stop) {
      // By now the node may have sent a newer write, which this one must not follow.
      if (self->hub_.clock.now() - arrived > longest_request_wait) {
        return self->refuse(id, {Code::unavailable, "the request waited too long in the hub"});
      }
      if (self->channel_->congested()) return self->refuse(id, congestion());
      self->forward(id, *call, discard_body, stop);
      self->hub_.instruments.forwarding_seconds.observe(
          std::chrono::duration<double>(self->hub_.clock.now() - arrived).count());
    };
    if (hub_.requests.add(audience_.node, call->request.body.size(), job)) return {};
    return fail(Code::too_many_requests, "too many requests wait for the API server");
  }

  Result<> allow(const ApiCall& call) const {
    // An agent drops what is refused, and here the catalog may be the one that is behind.
    const bool current = hub_.courier.is_current(audience_.node);
    Result<> allowed;
    hub_.courier.read([&](const Catalog& catalog) {
      allowed = check_access(catalog, hub_.watches.scope(), audience_, call);
    });
    if (allowed || current) return allowed;
    return fail(Code::unavailable, "the node and the hub aren't in step yet");
  }

  void forward(std::uint64_t id, const ApiCall& call, bool discard_body,
               const std::stop_token& stop) {
    if (!open_) return;  // The node will ask again, unless it has been revoked.
    Result<net::Response> answer = request_as_node(hub_.client, audience_.node, call.request, stop);
    // A 401 is about the hub's own credential, and no verdict on the request.
    if (!answer || answer->status == 401) {
      refuse(id, {Code::unavailable, "the API server can't be reached"});
      return;
    }
    const bool succeeded = answer->status / 100 == 2;
    if (const auto visible = check_answer(audience_.node, call, answer->body);
        succeeded && !visible) {
      refuse(id, visible.error());
      return;
    }
    if (answer->status == 403 && answer->body.find("cannot impersonate") != std::string::npos) {
      const Error why{Code::unavailable,
                      "the hub may not act as this node; check that it runs as the service "
                      "account keelson-edge-hub, to which `keelson edge enrol` gives that right"};
      complain("a request wasn't forwarded", why);
      refuse(id, why);
      return;
    }
    hub_.instruments.answered.add();
    channel_->send(Response{
        id, answer->status, std::string(net::find_header(answer->headers, "content-type")),
        succeeded ? shortened(std::move(answer->body), discard_body) : std::move(answer->body)});
  }

  void refuse(std::uint64_t id, const Error& why) {
    const Instruments& counts = hub_.instruments;
    if (why.code == Code::too_many_requests) {
      counts.throttled.add();
    } else {
      (why.code == Code::unavailable ? counts.unanswered : counts.denied).add();
    }
    if (why.code == Code::forbidden) complain("a node's request was denied", why);
    channel_->send(refusal(id, why));
  }

  // A node must not be able to fill the log.
  void complain(std::string_view what, const Error& why) {
    const Instant now = hub_.clock.now();
    if (now < next_complaint_.load()) return;
    next_complaint_ = now + least_between_complaints;
    log::warn(what, {{"node", audience_.node}, {"reason", why.text()}});
  }

  const Facilities& hub_;
  Audience audience_;
  const std::shared_ptr<Channel> channel_;
  bool greeted_ = false;
  std::size_t shed_in_a_row_ = 0;
  Instant paid_until_ = Instant::min();
  Instant next_renewal_ = Instant::min();
  std::atomic<Instant> next_complaint_{Instant::min()};
  std::atomic<bool> open_{true};
};

}  // namespace

std::shared_ptr<Receiver> open_session(const Facilities& facilities, std::string node,
                                       std::shared_ptr<Channel> channel) {
  return std::make_shared<NodeSession>(facilities, std::move(node), std::move(channel));
}

}  // namespace keelson::edge::hub
