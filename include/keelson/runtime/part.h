#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/cache/informer.h>
#include <keelson/client/client.h>
#include <keelson/core/selector.h>

namespace keelson {

/// The objects that one process looks after, where several split a cluster by label. An object is
/// in it if its labels match the selector or, if it has a parent, if that is in it.
///
/// The caches are not narrowed, so an object that moves to another part never looks deleted, nor
/// its children orphaned. Call `inherit` before the manager runs. The rest is thread-safe.
class Part {
 public:
  /// The name of an object's parent, which is in its namespace. Empty if it has none.
  using ParentOf = std::function<std::string(const Object& child)>;

  Part(Client client, Selector selector);

  /// Whether it has everything. Then no call here costs anything.
  [[nodiscard]] bool is_whole() const { return selector_.empty(); }
  [[nodiscard]] const Selector& selector() const { return selector_; }

  /// Objects of the kind of `children` go with their parent, whatever their own labels say, for as
  /// long as it exists. One that is being deleted after that is in every part. By default the
  /// parent is the controlling owner. A kind may have parents of several kinds, but must not be its
  /// own ancestor.
  void inherit(Informer& children, Informer& parents, ParentOf parent_of = {});

  /// Asks the server only for a parent that its cache lacks.
  [[nodiscard]] Result<bool> has(const Object& object, const std::stop_token& stop = {}) const;
  /// The same from the caches alone, as for metrics.
  [[nodiscard]] bool seems_to_have(const Object& object) const;

  /// Calls `moved`, on threads of the subscriptions, for each object of `cache` that may have
  /// entered or left.
  [[nodiscard]] std::vector<Subscription> follow(
      Informer& cache, const std::function<void(const Key&)>& moved) const;

 private:
  struct Descent {
    Informer* children;
    Informer* parents;
    ParentOf parent_of;
    Index by_parent;
  };

  [[nodiscard]] bool matches(const Object& object) const;
  [[nodiscard]] bool may_have_moved(const Object& before, const Object& after) const;
  [[nodiscard]] Result<bool> decide(const Object& object, const std::stop_token* ask) const;

  Client client_;
  Selector selector_;
  std::vector<Descent> descents_;
};

/// The Lease for the processes of one part, so that two different parts don't share one. It is in
/// the first of the namespaces, or in `kube-system` if there are none. With a selector or several
/// namespaces, `name` gets a hash of them, which is the same in every release.
[[nodiscard]] Key lease_of_part(std::string_view name, std::vector<std::string> namespaces,
                                const Selector& selector);

}  // namespace keelson
