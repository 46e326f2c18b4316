#pragma once

#include <memory>
#include <string>

#include <keelson/scheduler/scheduler.h>
#include <keelson/sync/kubernetes.h>

/// Nomad, Docker Compose and any other backend of the scheduler, as sources. Their objects are
/// mirrored as the Kubernetes kinds that they stand for, so that one query covers them all.
namespace keelson::sync {

/// A Config on Nomad is a variable, and so is redacted unless `options.secret_values` is set. These
/// backends keep no history: what came and went while nobody watched is missed.
[[nodiscard]] std::shared_ptr<Source> backend_source(scheduler::Scheduler backend,
                                                     KubernetesOptions options = {});

/// Offers `exportservices`, from `ns` or, if that is empty, from every namespace.
[[nodiscard]] std::shared_ptr<Source> export_service_source(scheduler::Scheduler backend,
                                                            std::string cluster,
                                                            std::string ns = {});

}  // namespace keelson::sync
