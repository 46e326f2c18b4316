#include "publisher.h"

#include <algorithm>

#include <fmt/format.h>

#include <keelson/core/names.h>
#include <keelson/core/text.h>
#include <keelson/runtime/conditions.h>

namespace keelson::rollout::publish {
namespace {

// Keeps the object well within what etcd stores.
constexpr std::size_t max_reported_ips = 10'000;
constexpr std::string_view reason_write_failed = "WriteFailed";

std::optional<Problem> spec_problem(const Json& spec, const Result<Selector>& selector) {
  const std::string_view type = spec["registryType"].string_or();
  if (!type.empty() && type != slice_registry_type) {
    return Problem{"UnsupportedRegistry",
                   fmt::format("there is no registry of type {}; set registryType to {}, and "
                               "serviceName to a Service without a selector",
                               quote(type), slice_registry_type)};
  }
  if (spec["selector"].empty()) {
    return Problem{"InvalidSelector", "selector is empty; name the labels of the pods to publish"};
  }
  if (!selector) return Problem{"InvalidSelector", "selector: " + selector.error().message};
  if (const std::string_view name = spec["serviceName"].string_or(); !is_dns_label(name)) {
    return Problem{"InvalidServiceName",
                   fmt::format("serviceName {} can't be the name of a Service", quote(name))};
  }
  return std::nullopt;
}

std::vector<std::string_view> ignored_fields(const Json& spec) {
  std::vector<std::string_view> fields;
  for (const std::string_view field : {"cluster", "disable", "hasBackup", "metaStr", "mirror",
                                       "newVersionRatio", "registryConf"}) {
    const Json& value = spec[field];
    if (!value.empty() || value.bool_or() || value.int_or() != 0 || !value.string_or().empty()) {
      fields.push_back(field);
    }
  }
  return fields;
}

Condition readiness(const Publisher& publisher, const Outcome& outcome) {
  if (!outcome.failure.empty()) {
    return {"Ready", false, std::string(reason_write_failed), outcome.failure};
  }
  if (outcome.problem) return {"Ready", false, outcome.problem->reason, outcome.problem->message};
  std::string message =
      fmt::format("{} ready in Service {}", outcome.ips.size(), publisher.service);
  if (outcome.warming > 0) message += fmt::format(", {} warming up", outcome.warming);
  if (outcome.unlistable > 0) {
    message += fmt::format(", {} without an address that it can use", outcome.unlistable);
  }
  if (!outcome.caveat.empty()) message += "; " + outcome.caveat;
  return {"Ready", true, publisher.soft_delete ? "SoftDeleted" : "Published", message};
}

}  // namespace

Publisher Publisher::of(const Object& object) {
  Publisher publisher{Document::of(object)};
  const Json& spec = publisher.spec();
  const Result<Selector> parsed = Selector::from_labels(spec["selector"]);
  publisher.selector = parsed.value_or(Selector());
  publisher.service = spec["serviceName"].string_or();
  publisher.soft_delete = spec["softDelete"].bool_or();
  publisher.problem = spec_problem(spec, parsed);
  return publisher;
}

bool Publisher::seems_to_add() const {
  if (problem || soft_delete || terminating) return false;
  const Json& ready = find_condition(status(), "Ready");
  return ready["observedGeneration"].int_or() != generation || ready["status"] == "True" ||
         ready["reason"] == reason_write_failed;
}

Json publisher_status(const Publisher& publisher, Outcome outcome, Time now) {
  Condition ready = readiness(publisher, outcome);
  ready.observed_generation = publisher.generation;
  Json status = Json::object({{"observedGeneration", publisher.generation},
                              {"published", outcome.ips.size()},
                              {"reason", ready.reason},
                              {"message", ready.message},
                              {"conditions", publisher.status()["conditions"]}});
  std::ranges::sort(outcome.ips);
  outcome.ips.resize(std::min(outcome.ips.size(), max_reported_ips));
  for (std::string& ip : outcome.ips) status["ips"].push_back(std::move(ip));
  set_condition(status, ready, now);

  if (const auto ignored = ignored_fields(publisher.spec()); ignored.empty()) {
    remove_condition(status, "FieldsIgnored");
  } else {
    set_condition(
        status,
        {"FieldsIgnored", true, "NoEffect",
         fmt::format("these fields are kept but not acted on: {}", fmt::join(ignored, ", ")),
         publisher.generation},
        now);
  }
  return status;
}

}  // namespace keelson::rollout::publish
