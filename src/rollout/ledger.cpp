#include "ledger.h"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include <keelson/core/hash.h>

#include "facts.h"
#include "spec.h"

namespace keelson::rollout {
namespace {

int ordinal_in(const Json& entry) {
  return static_cast<int>(std::clamp<std::int64_t>(entry["ordinal"].int_or(-1), -1, 1'000'000));
}

constexpr std::size_t mark_digits = 16;

// One string costs the server far less than a list of thousands.
std::vector<std::uint64_t> marks_in(std::string_view text) {
  std::vector<std::uint64_t> marks(text.size() / mark_digits);
  for (std::uint64_t& mark : marks) {
    const std::string_view digits = text.substr(0, mark_digits);
    std::from_chars(digits.data(), digits.data() + digits.size(), mark, 16);
    text.remove_prefix(mark_digits);
  }
  std::ranges::sort(marks);
  return marks;
}

template <class T>
bool has_new(const std::vector<T>& ours, const std::vector<T>& theirs) {
  return std::ranges::any_of(
      ours, [&](const T& entry) { return std::ranges::find(theirs, entry) == theirs.end(); });
}

}  // namespace

Result<Ledger> Ledger::of(const Json& status) {
  const Json& json = status["ledger"];
  if (json["format"].int_or() > format) {
    return fail(Code::invalid, "a later release of Keelson wrote its status; run that release");
  }
  Ledger ledger{.sequence = json["sequence"].int_or(),
                .established = json["established"].bool_or()};
  for (const Json& version : json["versions"].items()) {
    if (ledger.lineage.versions.size() == max_versions) break;
    ledger.lineage.versions.push_back(version_from(version));
  }
  const auto latest = static_cast<std::size_t>(json["latest"].int_or());
  if (latest < ledger.lineage.versions.size()) ledger.lineage.latest = latest;
  for (const auto& [key, size] : json["sizes"].members()) {
    ledger.sizes[key] = static_cast<int>(std::clamp<std::int64_t>(size.int_or(), 0, 100'000));
  }
  for (const Json& key : json["counted"].items()) ledger.counted.emplace(key.string_or());
  if (const auto since = parse_time(json["headway"]["since"].string_or())) {
    ledger.headway = {std::string(json["headway"]["course"].string_or()),
                      json["headway"]["distance"].int_or(), *since};
  }
  for (const Json& intent : json["closing"].items()) {
    ledger.closing.push_back({std::string(intent["uid"].string_or()),
                              version_number(intent["resourceVersion"].string_or())});
  }
  ledger.reserved = marks_in(json["reserved"].string_or());
  for (const Json& intent : json["creating"].items()) {
    ledger.creating.push_back({std::string(intent["shard"].string_or()),
                               std::string(intent["worker"].string_or()),
                               std::string(intent["version"].string_or()), ordinal_in(intent),
                               std::string(intent["backupOfPod"]["name"].string_or()),
                               std::string(intent["backupOfPod"]["uid"].string_or()),
                               std::string(intent["avoid"].string_or())});
  }
  for (const Json& entry : json["recoveries"].items()) {
    ledger.recoveries.push_back(
        {std::string(entry["shard"].string_or()), std::string(entry["workerUid"].string_or()),
         std::string(entry["version"].string_or()), ordinal_in(entry),
         std::string(entry["node"].string_or()),
         parse_time(entry["time"].string_or()).value_or(Time()), entry["dead"].bool_or()});
  }
  for (const Json& uid : json["removing"].items()) ledger.removing.emplace(uid.string_or());
  return ledger;
}

Json Ledger::json() const {
  Json json = Json::object({{"format", reserved.empty() ? 1 : format},
                            {"sequence", sequence},
                            {"latest", lineage.latest}});
  for (const Version& version : lineage.versions) json["versions"].push_back(version_json(version));
  for (const auto& [key, size] : sizes) json["sizes"][key] = size;
  for (const std::string& key : counted) json["counted"].push_back(key);
  if (established) json["established"] = true;
  if (headway) {
    json["headway"] = Json::object({{"course", headway->course},
                                    {"distance", headway->distance},
                                    {"since", format_time(headway->since)}});
  }
  for (const Closing& intent : closing) {
    json["closing"].push_back(
        Json::object({{"uid", intent.uid}, {"resourceVersion", std::to_string(intent.version)}}));
  }
  if (!reserved.empty()) json["reserved"] = fmt::format("{:016x}", fmt::join(reserved, ""));
  for (const Creating& intent : creating) {
    Json& entry = json["creating"].push_back(Json::object(
        {{"shard", intent.shard}, {"worker", intent.worker}, {"version", intent.template_id}}));
    if (intent.ordinal >= 0) entry["ordinal"] = intent.ordinal;
    if (!intent.avoid.empty()) entry["avoid"] = intent.avoid;
    if (!intent.backs_up.empty()) {
      entry["backupOfPod"] =
          Json::object({{"name", intent.backs_up}, {"uid", intent.backs_up_uid}});
    }
  }
  for (const Recovery& entry : recoveries) {
    json["recoveries"].push_back(Json::object({{"shard", entry.shard},
                                               {"workerUid", entry.worker_uid},
                                               {"version", entry.template_id},
                                               {"ordinal", entry.ordinal},
                                               {"node", entry.node},
                                               {"time", format_time(entry.time)},
                                               {"dead", entry.dead}}));
  }
  for (const std::string& uid : removing) json["removing"].push_back(uid);
  return json;
}

std::uint64_t Ledger::mark(std::string_view uid, std::uint64_t version) {
  return hash64(uid) + version * 0x9e3779b97f4a7c15U;
}

bool Ledger::reserves(std::uint64_t gate) const {
  return std::ranges::binary_search(reserved, gate);
}

bool Ledger::must_replace(const Ledger& stored) const {
  return lineage != stored.lineage || sizes != stored.sizes || counted != stored.counted ||
         has_new(recoveries, stored.recoveries) ||
         !std::ranges::includes(stored.removing, removing);
}

bool Ledger::has_new_births(const Ledger& stored) const {
  return has_new(creating, stored.creating);
}

}  // namespace keelson::rollout
