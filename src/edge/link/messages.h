#pragma once

#include <chrono>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include <keelson/api/object.h>
#include <keelson/core/result.h>

/// What a hub and an agent say to each other. On the wire each message is protobuf. Unknown fields
/// and unknown messages are skipped, so an addition needs no new version of the protocol.
///
///     agent                              hub
///     Hello(what I hold)      ->
///                             <-         Delivery 1, 2, ... (the last of the difference: in_step)
///     Ack 1, 2, ...           ->
///     Request, Heartbeat      ->
///                             <-         Response, Delivery
namespace keelson::edge {

/// The most that a message may take before compression. A larger one ends the connection.
inline constexpr std::size_t max_message_to_agent = std::size_t{64} << 20;
inline constexpr std::size_t max_message_to_hub = std::size_t{8} << 20;
/// The most entries in one list of a message.
inline constexpr std::size_t max_message_entries = 200000;

struct ObjectId {
  std::string resource;  ///< As `Resource::name()`: `pods`, `endpointslices.discovery.k8s.io`.
  std::string ns;
  std::string name;

  friend auto operator<=>(const ObjectId&, const ObjectId&) = default;
};

/// An object in a node's store.
struct Holding {
  ObjectId id;
  std::uint64_t digest = 0;  ///< As it was delivered. Only a hub computes these.

  friend bool operator==(const Holding&, const Holding&) = default;
};

/// The agent's first message on each connection.
struct Hello {
  std::vector<Holding> held;
  /// It serves kube-proxy and DNS too, and so needs every Service, EndpointSlice and Namespace.
  bool cluster_network = false;
};

struct Put {
  ObjectId id;
  std::uint64_t digest = 0;
  Object object;  ///< Travels as its `bytes()`, in its own encoding.
};

/// One transaction: a pod never comes in an earlier delivery than what it needs.
struct Delivery {
  std::uint64_t sequence = 0;  ///< From 1 on each connection. Many may be under way.
  std::vector<Put> puts;
  std::vector<ObjectId> removals;
  /// With this one the node holds all that it should, as far as the hub knew when it sent it. The
  /// first such delivery on a connection may be empty.
  bool in_step = false;
};

/// Every delivery up to `sequence` is committed.
struct Ack {
  std::uint64_t sequence = 0;
};

/// A hub starts a request within this time or never, and then gives the API server the second.
inline constexpr std::chrono::seconds longest_request_wait{10};
inline constexpr std::chrono::seconds longest_request_run{30};

/// A call to the Kubernetes API, to be made as the node. Never a watch. Answers come in any order.
struct Request {
  std::uint64_t id = 0;
  std::string method;
  std::string path;   ///< As sent, not decoded, without the query.
  std::string query;  ///< What follows the `?`.
  std::string content_type;
  std::string accept;
  std::string body;
  bool discard_body = false;  ///< If it succeeds, the status is enough.
};

struct Response {
  std::uint64_t id = 0;
  int status = 0;  ///< HTTP's. 503 if the hub got no answer.
  std::string content_type;
  std::string body;
};

/// The kubelet has just renewed its Lease with the agent, and the hub is to renew the real one.
/// It has no answer, and is never kept for later.
struct Heartbeat {
  int lease_seconds = 0;
};

/// What the agent has yet to send. It says so after Hello, and then when that has changed.
struct Backlog {
  std::uint64_t statuses = 0;
  std::uint64_t deletions = 0;
  std::uint64_t events = 0;

  friend bool operator==(const Backlog&, const Backlog&) = default;
};

// The rest is between the two ends of identity/. Hubs and agents never see it.

/// Asks for a certificate: with a token to enrol, or without one to renew.
struct CertificateWanted {
  std::string public_key;  ///< PEM
  std::string node;
  std::string token_secret;
};

struct CertificateIssued {
  std::string certificate;  ///< PEM
  std::string authority;
};

/// The hub decides when, since a node's clock may be wrong.
struct RenewalDue {};

/// The position of each is its number on the wire: only append.
using Message = std::variant<Hello, Delivery, Ack, Request, Response, Heartbeat, Backlog,
                             CertificateWanted, CertificateIssued, RenewalDue>;

}  // namespace keelson::edge
