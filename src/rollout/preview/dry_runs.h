#pragma once

// Asking the server what it would make of a manifest.

#include <keelson/rollout/preview.h>

#include "facts.h"
#include "members.h"
#include "spec.h"

namespace keelson::rollout::previewing {

/// The root as it would be stored. `live` is empty if there is none yet.
Result<Object> try_manifest(const Client& client, const Target& target, const Json& manifest,
                            const Object& live, const PreviewOptions& options,
                            const std::stop_token& stop);

/// Fails with `Code::invalid` if the server would refuse a pod of a template that isn't `known`.
/// Gives why some could not be checked, or nothing.
Result<std::string> try_templates(const Client& client, const Document& root, const Spec& spec,
                                  const Templates& known, const std::stop_token& stop);

}  // namespace keelson::rollout::previewing
