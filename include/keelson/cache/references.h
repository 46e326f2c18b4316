#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/key.h>

namespace keelson {

namespace core::v1 {
class PersistentVolume;
class Pod;
}  // namespace core::v1

/// Names an object that a node needs in order to run a pod. It need not exist.
struct Reference {
  enum class Kind : std::uint8_t {
    config_map,
    secret,
    claim,   ///< A PersistentVolumeClaim.
    volume,  ///< A PersistentVolume.
    resource_claim,
    service_account,
  };

  Kind kind = Kind::config_map;
  Key key;

  friend auto operator<=>(const Reference&, const Reference&) = default;
};

/// What a pod names, in any container or volume, sorted and distinct. A mirror pod names nothing:
/// its node wrote it, and must not gain anything by that.
[[nodiscard]] std::vector<Reference> references_of(const core::v1::Pod& pod);

/// The Secrets that a node needs to mount a volume, sorted and distinct. Those of a CSI controller
/// aren't among them.
[[nodiscard]] std::vector<Reference> references_of(const core::v1::PersistentVolume& volume);

/// Which node needs what, and who needs each object, from the pods and volumes that it is given.
///
///     for (const auto& change : index.put(pod)) send_or_withdraw(change.node, change.object);
///
/// Users are counted by pod UID, whether or not the object exists, so one that is deleted and made
/// again is still needed. A claim leads to the volumes whose `claimRef` names it, as in the API
/// server's node authorizer: anyone can write any volume's name into a claim. The order of calls
/// doesn't affect the result. It is as thread-safe as a standard container.
class ReferenceIndex {
 public:
  struct Change {
    std::string node;
    Reference object;
    bool needed = false;  ///< Whether its first user came. Otherwise its last one left.

    friend auto operator<=>(const Change&, const Change&) = default;
  };
  using Changes = std::vector<Change>;

  ReferenceIndex();
  ReferenceIndex(ReferenceIndex&&) noexcept;
  ReferenceIndex& operator=(ReferenceIndex&&) noexcept;
  ~ReferenceIndex();

  // Each of these returns the net changes. `put` adds or replaces.

  Changes put(const core::v1::Pod& pod);
  Changes put(const core::v1::PersistentVolume& volume);
  Changes remove_pod(std::string_view uid);
  Changes remove_volume(std::string_view name);

  [[nodiscard]] bool needs(std::string_view node, const Reference& object) const;

  // These are sorted, and go through claims and volumes.

  [[nodiscard]] std::vector<Reference> needed_by_node(std::string_view node) const;
  [[nodiscard]] std::vector<Reference> needed_by_pod(std::string_view uid) const;
  [[nodiscard]] std::vector<std::string> nodes_needing(const Reference& object) const;

  /// How many objects some node needs.
  [[nodiscard]] std::size_t size() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace keelson
