#pragma once

#include <functional>
#include <string>
#include <vector>

#include <keelson/client/write.h>
#include <keelson/scheduler/options.h>

#include "model.h"

namespace keelson::cli {

/// What is asked for: whole objects, or the rows of a table.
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
  Json native;          ///< In a dry run: what the backend would get, if that isn't the object.
};

struct Removed {
  Scope scope;
  std::string uid;  ///< Empty if it is known to be gone.
};

/// All that the object commands ask of a backend. It knows nothing of flags and prints nothing.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// A manifest that can't be placed gives an error at its position, and doesn't affect the rest.
  [[nodiscard]] virtual Result<std::vector<Result<Scope>>> resolve(
      const Selection& selection) const = 0;

  [[nodiscard]] virtual Result<> read(const Scope& scope, Form form,
                                      const EachItem& each) const = 0;
  /// Hands over what exists, calls `listed`, and then hands over each change. It outlasts outages,
  /// and ends only in a failure: a refusal, an error of a function's, or the stop.
  [[nodiscard]] virtual Result<> watch(const Scope& scope, Form form, const EachItem& each,
                                       const std::function<Result<>()>& listed) const = 0;

  /// Where the events are: all, or those about `KIND/NAME` if that is in `selection`.
  [[nodiscard]] virtual Result<Scope> events_scope(const Selection& selection) const = 0;
  /// Oldest first.
  [[nodiscard]] virtual Result<std::vector<Item>> events_about(const Item& item) const = 0;

  /// What the pods on a node ask for.
  [[nodiscard]] virtual Result<scheduler::NodeDetail> node_detail(const Item& node) const = 0;
  /// The pods of a workload or a Service.
  [[nodiscard]] virtual Result<> read_pods_of(const Item& item, const EachItem& each) const = 0;
  [[nodiscard]] virtual Result<> logs(const Key& pod, const scheduler::LogOptions& options,
                                      const scheduler::EachPiece& each) const = 0;

  /// Writes what others need first, then the rest, for as long as `report` returns true.
  virtual void submit(std::vector<Json> manifests, const SubmitOptions& options,
                      const std::function<bool(Result<Submitted>)>& report) = 0;
  /// Only for the scheduler's kinds.
  [[nodiscard]] virtual Result<> wait_until_ready(const Item& item, Duration timeout) const = 0;

  /// Whether deleting a workload may take its Services along.
  [[nodiscard]] virtual bool services_are_parts() const = 0;
  [[nodiscard]] virtual Result<Removed> remove(const Scope& object,
                                               const DeleteOptions& options) const = 0;
  [[nodiscard]] virtual Result<> wait_until_gone(const Removed& removed,
                                                 Duration timeout) const = 0;
};

}  // namespace keelson::cli
