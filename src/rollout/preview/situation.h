#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include <keelson/client/client.h>

#include "survey.h"

namespace keelson::rollout::previewing {

/// All that the survey reads, as it would be once the controller has accepted the spec and made its
/// sets. It points into itself, and so may be moved but not copied.
struct Situation {
  Spec spec;  ///< Followed by the shards that it retires.
  Ledger ledger;
  std::vector<Holdings> holdings;
  std::vector<Shared<RevisionFacts>> revisions;
  Surroundings around;  ///< Its templates are those on record.
  std::vector<std::string> notes;
};

/// `root` is the result of a dry run, and `spec` is its own.
Result<Situation> read_situation(const Client& client, const Target& target, const Document& root,
                                 Spec spec, const std::stop_token& stop);

}  // namespace keelson::rollout::previewing
