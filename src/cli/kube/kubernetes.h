#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include <keelson/client/client.h>
#include <keelson/client/discovery.h>
#include <keelson/client/logs.h>

#include "model.h"

namespace keelson::cli {

/// What is asked for: whole objects, or the rows of the server's table.
enum class Form { object, row };

enum class DryRun { none, client, server };

struct SubmitOptions {
  bool apply = false;  ///< Else create.
  DryRun dry_run = DryRun::none;
  WriteOptions write;
};

struct Submitted {
  Item item;
  std::string outcome;  ///< `created`, `configured`, `unchanged`...
};

struct Removed {
  Scope scope;
  std::string uid;  ///< Empty if it is known to be gone.
};

/// All that the object commands ask of a cluster. It knows nothing of flags and prints nothing.
class Kubernetes {
 public:
  /// `warn` gets each of the server's warnings, perhaps on another thread. All calls end when
  /// `stop` fires.
  [[nodiscard]] static Result<Kubernetes> connect(const ConfigOverrides& overrides,
                                                  std::function<void(std::string_view)> warn,
                                                  std::stop_token stop);

  /// The namespace of `-n`, or else of the context.
  [[nodiscard]] const std::string& ns() const { return client_.config().ns; }

  /// A manifest that can't be placed gives an error at its position, and doesn't affect the rest.
  [[nodiscard]] Result<std::vector<Result<Scope>>> resolve(const Selection& selection) const;

  // reading.cpp

  [[nodiscard]] Result<> read(const Scope& scope, Form form, const EachItem& each) const;
  /// Hands over what exists, calls `listed`, and then hands over each change. It outlasts outages,
  /// and ends only in a failure: a refusal, an error of a function's, or the stop.
  [[nodiscard]] Result<> watch(const Scope& scope, Form form, const EachItem& each,
                               const std::function<Result<>()>& listed) const;

  /// Where the events are: all, or those about `KIND/NAME` if that is in `selection`.
  [[nodiscard]] Result<Scope> events_scope(const Selection& selection) const;
  /// Oldest first.
  [[nodiscard]] Result<std::vector<Item>> events_about(const Item& item) const;

  /// The pod that `scope` names, or the best of those that it selects.
  [[nodiscard]] Result<Item> pod_of(const Scope& scope) const;
  [[nodiscard]] Result<LogStream> logs(const Key& pod, const LogOptions& options) const;

  // writing.cpp

  /// Writes namespaces and CRDs, then the rest in order, for as long as `report` returns true.
  void submit(std::vector<Json> manifests, const SubmitOptions& options,
              const std::function<bool(Result<Submitted>)>& report);

  [[nodiscard]] Result<Removed> remove(const Scope& object, const DeleteOptions& options) const;
  [[nodiscard]] Result<> wait_until_gone(const Removed& removed, Duration timeout) const;

 private:
  Kubernetes(Client client, Discovery discovery, bool ns_given, std::stop_token stop)
      : client_(std::move(client)),
        discovery_(std::move(discovery)),
        ns_given_(ns_given),
        stop_(std::move(stop)) {}

  [[nodiscard]] Result<std::vector<Resource>> kinds_called(const std::string& name) const;
  /// Where a manifest belongs. The name is empty if it has none.
  [[nodiscard]] Result<Scope> place(const Json& manifest) const;
  [[nodiscard]] Result<Submitted> submit_one(const Json& manifest,
                                             const SubmitOptions& options) const;
  void await_kind(const Json& manifest);

  Client client_;
  Discovery discovery_;
  bool ns_given_;
  std::stop_token stop_;
};

}  // namespace keelson::cli
