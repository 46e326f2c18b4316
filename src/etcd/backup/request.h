#pragma once

#include <functional>
#include <optional>
#include <string>

#include <keelson/runtime/manager.h>

#include "job_control.h"

namespace keelson::etcd::backup {

/// What the reconciles share.
struct Workshop {
  Client client;
  Clock& clock;
  EventRecorder& events;
  Cache<>& jobs;  ///< Only the metadata of ours.
  std::string job_image;
};

/// An EtcdBackup or an EtcdRestore during one reconcile: something that is asked for once, goes
/// through phases, and ends. Each write is conditional on the version that was last seen.
class Request {
 public:
  /// From the server, so that a lagging cache never repeats a step. Nothing if it has gone.
  [[nodiscard]] static Result<std::optional<Request>> read(const Workshop& shop,
                                                           const Resource& resource,
                                                           const Key& key);

  [[nodiscard]] const Object& object() const { return object_; }
  [[nodiscard]] const Json& json() const { return json_; }
  [[nodiscard]] const Json& spec() const { return json_["spec"]; }
  [[nodiscard]] const Json& status() const { return json_["status"]; }
  [[nodiscard]] JobIdentity job_identity(std::string task) const;
  /// For a Job that it owns, and that ends by its deadline.
  [[nodiscard]] JobFrame job_frame(std::string task) const;

  /// The EtcdCluster that it names, from the server. Null if there is none, or if another has taken
  /// the name since `status.clusterUID` was set.
  [[nodiscard]] Result<Json> cluster() const;

  /// Each writes only if it changes something.
  [[nodiscard]] Result<> edit(const std::function<void(Json&)>& change);
  [[nodiscard]] Result<> set_finalizer(const std::string& name, bool wanted);
  /// Also sets `fields` in the status. A new phase is an event.
  [[nodiscard]] Result<> report(const std::string& phase, const std::string& message,
                                const Json& fields = {});

  /// Reports Failed.
  [[nodiscard]] Result<Next> give_up(const std::string& why);
  /// Reports what it waits for, and gives up once past its deadline.
  [[nodiscard]] Result<Next> wait(const std::string& phase, const std::string& why);

  /// Runs `job`, and gives its answer. Until there is one, it reports the Job's progress in `phase`
  /// or its failure, and gives null.
  [[nodiscard]] Result<Json> await_answer(const std::string& phase, const std::string& task,
                                          const Json& job);

 private:
  Request(const Workshop& shop, const Resource& resource) : shop_(&shop), resource_(&resource) {}
  Result<> take(Result<Object> object);

  const Workshop* shop_;
  const Resource* resource_;
  Object object_;
  Json json_;
};

/// How soon an unfinished request is looked at again. No event tells that a pod is stuck.
inline constexpr std::chrono::seconds request_poll{10};

[[nodiscard]] Result<Next> reconcile_backup(const Workshop& shop, Request& backup);
[[nodiscard]] Result<Next> reconcile_restore(const Workshop& shop, Request& restore);

}  // namespace keelson::etcd::backup
