#include "stored.h"

#include <algorithm>
#include <array>
#include <charconv>

#include <keelson/core/names.h>

namespace keelson::etcd {
namespace {

constexpr int stored_format = 1;

// In the order of the enumerators.
constexpr std::array<std::string_view, 5> activity_names{"None", "Creating", "Scaling", "Upgrading",
                                                         "Recovering"};
constexpr std::array<std::string_view, 3> stage_names{"Stopping", "Running", "Succeeded"};
constexpr std::array<std::string_view, 4> outcome_names{"Stopping", "Seeding", "Succeeded",
                                                        "Failed"};

template <class Enum, std::size_t count>
Enum enumerator_of(const std::array<std::string_view, count>& names, const Json& name) {
  const auto found = std::ranges::find(names, name.string_or());
  return found == names.end() ? Enum{} : static_cast<Enum>(found - names.begin());
}

std::string stored_text(const Json& value) { return std::string(value.string_or()); }

int stored_int(const Json& value) {
  return static_cast<int>(std::clamp<std::int64_t>(value.int_or(), -1, 1'000'000'000));
}

plan::MemberId stored_id(const Json& value) {
  const std::string_view text = value.string_or();
  plan::MemberId id = 0;
  std::from_chars(text.data(), text.data() + text.size(), id, 16);
  return id;
}

std::optional<Time> stored_time(const Json& value) {
  const auto time = parse_time(value.string_or());
  return time ? std::optional(*time) : std::nullopt;
}

Version stored_version(const Json& value) {
  return Version::parse(value.string_or()).value_or(Version{});
}

// Others' JSON is kept as text, which the API server neither prunes nor defaults.
Result<Json> stored_json(const Json& value) { return Json::parse(value.string_or("null")); }

void store_time(Json& object, std::string_view key, const std::optional<Time>& time) {
  if (time) object[key] = format_time(*time);
}

plan::Outcome stored_outcome(const Json& fields) {
  return {stored_text(fields["id"]),
          enumerator_of<plan::Outcome::Phase>(outcome_names, fields["phase"]),
          stored_text(fields["message"])};
}

void store_outcome(Json& object, std::string_view key, const plan::Outcome& outcome) {
  if (outcome.id.empty()) return;
  object[key] = Json::object(
      {{"id", outcome.id}, {"phase", phase_name(outcome.phase)}, {"message", outcome.message}});
}

Result<> check_format(const Json& fields, const std::string& what) {
  if (fields["format"] == stored_format) return {};
  return fail(Code::invalid, what +
                                 " is not of format 1. If a later release of Keelson wrote it, "
                                 "run that release");
}

Result<plan::Seeding> stored_seeding(const Json& fields) {
  plan::Seeding seeding{.source = {stored_text(fields["id"]), stored_text(fields["description"]),
                                   KEELSON_TRY(stored_json(fields["location"]))},
                        .rebuild = fields["rebuild"].bool_or(),
                        .ordinal = stored_int(fields["ordinal"]),
                        .epoch = stored_int(fields["epoch"]),
                        .peer_tls = fields["peerTLS"].bool_or(),
                        .stage = enumerator_of<plan::Seeding::Stage>(stage_names, fields["stage"]),
                        .note = stored_text(fields["note"])};
  if (seeding.ordinal < 0 || seeding.ordinal >= plan::max_members ||
      !is_dns_label(seeding.source.id)) {
    return fail(Code::invalid, "status.record.seeding is damaged. Remove it");
  }
  return seeding;
}

}  // namespace

Result<Stored> read_stored(const Json& status) {
  const Json& fields = status["record"];
  if (fields.is_null()) return Stored{};
  KEELSON_TRY(check_format(fields, "status.record"));
  plan::Record record{.epoch = stored_int(fields["epoch"]),
                      .version = stored_version(fields["version"]),
                      .activity = enumerator_of<plan::Activity>(activity_names, fields["activity"]),
                      .quorum_lost = stored_time(fields["quorumLost"]),
                      .hopeless_since = stored_time(fields["hopelessSince"]),
                      .spent_job = stored_text(fields["spentJob"]),
                      .restore = stored_outcome(fields["restore"]),
                      .rebuild = stored_outcome(fields["rebuild"])};
  for (const Json& entry : fields["members"].items()) {
    const int ordinal = stored_int(entry["ordinal"]);
    record.members.push_back({{.ordinal = ordinal < plan::max_members ? ordinal : -1,
                               .id = stored_id(entry["id"]),
                               .learner = entry["learner"].bool_or(),
                               .started = entry["started"].bool_or(),
                               .peer_tls = entry["peerTLS"].bool_or()},
                              stored_version(entry["version"]),
                              stored_time(entry["downSince"]),
                              entry["leaving"].bool_or(),
                              entry["promoting"].bool_or()});
  }
  if (fields.contains("seeding")) record.seeding = KEELSON_TRY(stored_seeding(fields["seeding"]));
  if (const Json& clearing = fields["clearing"]; !clearing.is_null()) {
    record.clearing = {.began = stored_time(clearing["began"]).value_or(Time{}),
                       .revision = clearing["revision"].int_or()};
    for (const Json& ordinal : clearing["defragmented"].items()) {
      record.clearing->defragmented.push_back(stored_int(ordinal));
    }
  }
  Json accepted = KEELSON_TRY(stored_json(fields["accepted"]));
  return Stored{std::move(record), std::move(accepted)};
}

Json write_stored(const Stored& stored) {
  const plan::Record& record = stored.record;
  Json fields =
      Json::object({{"format", stored_format},
                    {"epoch", record.epoch},
                    {"activity", activity_names.at(static_cast<std::size_t>(record.activity))}});
  if (!stored.accepted.is_null()) fields["accepted"] = stored.accepted.dump();
  if (record.version) fields["version"] = record.version.text();
  if (!record.spent_job.empty()) fields["spentJob"] = record.spent_job;
  store_time(fields, "quorumLost", record.quorum_lost);
  store_time(fields, "hopelessSince", record.hopeless_since);
  store_outcome(fields, "restore", record.restore);
  store_outcome(fields, "rebuild", record.rebuild);
  for (const plan::KnownMember& member : record.members) {
    Json& entry = fields["members"].push_back(Json::object({{"ordinal", member.ordinal},
                                                            {"id", hex_id(member.id)},
                                                            {"learner", member.learner},
                                                            {"started", member.started},
                                                            {"peerTLS", member.peer_tls}}));
    if (member.version) entry["version"] = member.version.text();
    if (member.leaving) entry["leaving"] = true;
    if (member.promoting) entry["promoting"] = true;
    store_time(entry, "downSince", member.down_since);
  }
  if (const auto& seeding = record.seeding) {
    fields["seeding"] =
        Json::object({{"id", seeding->source.id},
                      {"description", seeding->source.description},
                      {"location", seeding->source.location.dump()},
                      {"rebuild", seeding->rebuild},
                      {"ordinal", seeding->ordinal},
                      {"epoch", seeding->epoch},
                      {"peerTLS", seeding->peer_tls},
                      {"stage", stage_names.at(static_cast<std::size_t>(seeding->stage))},
                      {"note", seeding->note}});
  }
  if (const auto& clearing = record.clearing) {
    fields["clearing"] =
        Json::object({{"began", format_time(clearing->began)},
                      {"revision", clearing->revision},
                      {"defragmented",
                       Json::Items(clearing->defragmented.begin(), clearing->defragmented.end())}});
  }
  return fields;
}

Result<plan::Mark> read_mark(const Json& claim) {
  const Json& text = claim["metadata"]["annotations"][mark_annotation];
  if (text.is_null()) return plan::Mark{};
  const std::string what = "the annotation " + std::string(mark_annotation) + " of claim " +
                           stored_text(claim["metadata"]["name"]);
  const Json fields = stored_json(text).value_or(Json());
  KEELSON_TRY(check_format(fields, what));
  plan::Mark mark{stored_int(fields["epoch"]), stored_id(fields["member"]),
                  stored_text(fields["folder"])};
  if (mark.epoch < 1 || (!mark.folder.empty() && !is_dns_label(mark.folder))) {
    return fail(Code::invalid, what + " is damaged. Put back what it was");
  }
  return mark;
}

std::string write_mark(const plan::Mark& mark) {
  Json fields = Json::object({{"format", stored_format}, {"epoch", mark.epoch}});
  if (mark.member != 0) fields["member"] = hex_id(mark.member);
  if (!mark.folder.empty()) fields["folder"] = mark.folder;
  return fields.dump();
}

std::string hex_id(plan::MemberId id) {
  std::array<char, 16> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), id, 16).ptr};
}

std::string_view phase_name(plan::Outcome::Phase phase) {
  return outcome_names.at(static_cast<std::size_t>(phase));
}

}  // namespace keelson::etcd
