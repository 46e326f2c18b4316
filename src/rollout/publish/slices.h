#pragma once

// EndpointSlices as values, and how to get from those that exist to those that should.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <keelson/api/discovery/v1.h>

#include "feed.h"

namespace keelson::rollout::publish {

inline constexpr std::string_view slice_manager_label = "endpointslice.kubernetes.io/managed-by";
inline constexpr std::string_view our_slice_manager = "publisher.keelson.dev";
inline constexpr std::string_view stock_slice_manager = "endpointslice-controller.k8s.io";
/// A label, to find a publisher's slices, and an annotation, which has room for its whole name.
inline constexpr std::string_view publisher_key = "keelson.dev/publisher";
inline constexpr std::size_t max_endpoints = 100;

struct Port {
  std::string name;
  std::string protocol;
  std::string app_protocol;
  std::int32_t number = 0;

  auto operator<=>(const Port&) const = default;
};

/// What the endpoints of one slice have in common.
struct Shape {
  std::string service;
  bool headless = false;
  std::string address_type;
  std::vector<Port> ports;

  auto operator<=>(const Shape&) const = default;
};

struct Endpoint {
  std::string uid;
  std::string pod;
  std::string ip;
  std::string node;
  std::string zone;
  std::string hostname;
  bool ready = false;

  bool operator==(const Endpoint&) const = default;
};

struct Slice : Stamp {
  Shape shape;
  std::vector<Endpoint> endpoints;

  static Slice of(const discovery::v1::EndpointSlice& slice);
};

std::string publisher_family(const Object& slice);

/// Whether traffic goes there because the pod is ready. A Service that publishes pods whether or
/// not they are ready never lets go of one, so there is no waiting for that.
bool takes_traffic(const discovery::v1::Endpoint& endpoint);

struct SliceChange {
  Shared<Slice> before;  ///< Null to create one.
  Shape shape;
  std::vector<Endpoint> endpoints;  ///< Empty to delete it.
};

using Layout = std::map<Shape, std::vector<Endpoint>>;

/// Changes few slices, and moves no endpoint from one to another of the same shape, since a proxy
/// that saw only half of that would drop it.
std::vector<SliceChange> arrange(const std::vector<Shared<Slice>>& existing, const Layout& wanted,
                                 std::string_view owner_uid);

/// The slice after the change, conditional on the one before.
Json slice_manifest(const Stamp& publisher, const SliceChange& change);

}  // namespace keelson::rollout::publish
