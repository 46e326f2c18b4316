#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include <keelson/scheduler/scheduler.h>

#include "backend.h"

namespace keelson::cli {

/// Any other backend, with the kinds of the neutral model.
class Neutral final : public Backend {
 public:
  /// `ns_given` says that the scheduler's namespace is from `-n`.
  Neutral(scheduler::Scheduler scheduler, bool ns_given, std::stop_token stop)
      : scheduler_(std::move(scheduler)), ns_given_(ns_given), stop_(std::move(stop)) {}

 private:
  Result<std::vector<Result<Scope>>> resolve(const Selection& selection) const override;
  [[nodiscard]] Result<Scope> place(const Json& manifest) const;
  [[nodiscard]] scheduler::Objects<Json> objects_in(const Scope& scope) const;

  Result<> read(const Scope& scope, Form form, const EachItem& each) const override;
  Result<> watch(const Scope& scope, Form form, const EachItem& each,
                 const std::function<Result<>()>& listed) const override;
  Result<scheduler::NodeDetail> node_detail(const Item& node) const override;
  Result<> read_pods_of(const Item& item, const EachItem& each) const override;
  Result<> logs(const Key& pod, const scheduler::LogOptions& options,
                const scheduler::EachPiece& each) const override;

  void submit(std::vector<Json> manifests, const SubmitOptions& options,
              const std::function<bool(Result<Submitted>)>& report) override;
  Result<> wait_until_ready(const Item& item, Duration timeout) const override;
  bool services_are_parts() const override { return true; }
  Result<Removed> remove(const Scope& object, const DeleteOptions& options) const override;
  Result<> wait_until_gone(const Removed& removed, Duration timeout) const override;

  // neutral_events.cpp. Only pods have events, so their scope says whose pods: `name` is
  // `KIND/NAME`, or empty for all.

  Result<Scope> events_scope(const Selection& selection) const override;
  Result<std::vector<Item>> events_about(const Item& item) const override;
  [[nodiscard]] Result<> read_events(const Scope& scope, const EachItem& each) const;
  [[nodiscard]] Result<> watch_events(const Scope& scope, const EachItem& each,
                                      const std::function<Result<>()>& listed) const;

  scheduler::Scheduler scheduler_;
  bool ns_given_;
  std::stop_token stop_;
};

/// In neutral_rows.cpp: the columns that kubectl shows, less those that not every backend can fill.
[[nodiscard]] std::vector<Cell> neutral_cells(scheduler::Kind kind, const Json& manifest, Time now);

}  // namespace keelson::cli
