#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include <keelson/client/client.h>
#include <keelson/client/discovery.h>

#include "backend.h"

namespace keelson::cli {

/// A cluster, with every kind that it serves.
class Kubernetes final : public Backend {
 public:
  /// `ns_given` says that `config.ns` is from `-n`. All calls end when `stop` fires.
  [[nodiscard]] static Result<std::unique_ptr<Backend>> connect(Config config, bool ns_given,
                                                                std::stop_token stop);

  Kubernetes(Client client, Discovery discovery, bool ns_given, std::stop_token stop)
      : client_(std::move(client)),
        discovery_(std::move(discovery)),
        ns_given_(ns_given),
        stop_(std::move(stop)) {}

 private:
  [[nodiscard]] const std::string& ns() const { return client_.config().ns; }
  Result<std::vector<Result<Scope>>> resolve(const Selection& selection) const override;
  [[nodiscard]] Result<std::vector<Resource>> kinds_called(const std::string& name) const;
  /// Where a manifest belongs. The name is empty if it has none.
  [[nodiscard]] Result<Scope> place(const Json& manifest) const;

  // reading.cpp

  Result<> read(const Scope& scope, Form form, const EachItem& each) const override;
  Result<> watch(const Scope& scope, Form form, const EachItem& each,
                 const std::function<Result<>()>& listed) const override;
  Result<Scope> events_scope(const Selection& selection) const override;
  Result<std::vector<Item>> events_about(const Item& item) const override;
  Result<scheduler::NodeDetail> node_detail(const Item& node) const override;
  Result<> read_pods_of(const Item& item, const EachItem& each) const override;
  Result<> logs(const Key& pod, const scheduler::LogOptions& options,
                const scheduler::EachPiece& each) const override;

  // writing.cpp

  void submit(std::vector<Json> manifests, const SubmitOptions& options,
              const std::function<bool(Result<Submitted>)>& report) override;
  [[nodiscard]] Result<Submitted> submit_one(const Json& manifest,
                                             const SubmitOptions& options) const;
  void await_kind(const Json& manifest);
  Result<> wait_until_ready(const Item& item, Duration timeout) const override;
  bool services_are_parts() const override { return false; }
  Result<Removed> remove(const Scope& object, const DeleteOptions& options) const override;
  Result<> wait_until_gone(const Removed& removed, Duration timeout) const override;

  Client client_;
  Discovery discovery_;
  bool ns_given_;
  std::stop_token stop_;
};

}  // namespace keelson::cli
