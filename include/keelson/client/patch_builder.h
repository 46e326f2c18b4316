#pragma once

#include <map>
#include <optional>
#include <stop_token>
#include <string>

#include <keelson/client/client.h>
#include <keelson/core/time.h>

namespace keelson {

struct PodCondition {
  std::string type;
  std::optional<bool> status;  ///< Nothing means `Unknown`.
  std::string reason;
  std::string message;
};

/// Builds a patch of one object's labels, annotations and finalizers, or of a pod's conditions,
/// that leaves everyone else's alone. Of two calls about the same name, the later wins. Each call
/// takes effect, or else building the patch fails with `Code::invalid` and says why.
///
///     PatchBuilder(pod).set_label("tier",
///     "front").remove_finalizer("example.com/dns").send(client)
class PatchBuilder {
 public:
  /// The patch applies only to the object that was read, not to a later one of its name.
  template <class T>
    requires requires { T::resource(); }
  explicit PatchBuilder(const T& read) : PatchBuilder(T::resource(), read) {}
  PatchBuilder(Resource resource, Object read);
  /// For whichever object has this name.
  PatchBuilder(Resource resource, Key key);

  PatchBuilder& set_label(const std::string& key, std::string value);
  PatchBuilder& remove_label(const std::string& key);
  PatchBuilder& set_annotation(const std::string& key, std::string value);
  PatchBuilder& remove_annotation(const std::string& key);
  PatchBuilder& add_finalizer(const std::string& name);
  PatchBuilder& remove_finalizer(const std::string& name);

  /// Conditions go to the `status` subresource, so they can't share a patch with the above.
  /// `lastTransitionTime` becomes `now`, unless the pod was read with the same status.
  PatchBuilder& set_pod_condition(const PodCondition& condition, Time now = Time::clock::now());
  PatchBuilder& remove_pod_condition(const std::string& type);

  /// Makes the patch fail with `Code::conflict` if the object has changed since it was read.
  PatchBuilder& if_unchanged();

  /// False if the object was read with all of this in place, so that there is no need to write.
  [[nodiscard]] bool changes_anything() const;

  /// For built-in kinds only.
  [[nodiscard]] Result<Write> strategic() const;
  /// For any kind. It can only replace a whole list, so finalizers and conditions need the object
  /// as read (conditions: as JSON), and imply `if_unchanged`.
  [[nodiscard]] Result<Write> merge() const;

  /// Sends `strategic()` if the kind takes it, and else `merge()`. Gives the object as written.
  [[nodiscard]] Result<Object> send(const Client& client, std::stop_token stop = {}) const;

 private:
  using Strings = std::map<std::string, std::optional<std::string>>;  // Nothing: remove.

  [[nodiscard]] Result<> check(Patch::Type type) const;
  [[nodiscard]] Result<Write> build(Patch::Type type) const;

  Resource resource_;
  Key key_;
  Object read_;
  Strings labels_;
  Strings annotations_;
  std::map<std::string, bool> finalizers_;  // Whether each is wanted.
  Json::Members conditions_;                // Null: remove.
  bool if_unchanged_ = false;
};

}  // namespace keelson
