#include "identity/record.h"

#include <keelson/core/names.h>
#include <keelson/net/crypto.h>

#include "identity/token.h"

namespace keelson::edge {
namespace {

Failure turn_away(Code code, const std::string& why, const std::string& node) {
  return fail(code, why + ". Get a new token with `keelson edge enrol --again " + node +
                        "`, and join with that");
}

}  // namespace

const Resource& builtin(std::string_view api_version, std::string_view kind) {
  return *find_builtin_resource(api_version, kind);
}

std::string Record::name_for(std::string_view node) {
  return dns_subdomain("node-" + std::string(node));
}

Result<Record> Record::read(const Object& config_map) {
  const Json data = KEELSON_TRY(config_map.json()).get("data");
  const auto text = [&](std::string_view key) { return std::string(data[key].string_or()); };
  if (data["format"] != "1" || name_for(text("node")) != config_map.name()) {
    return fail(Code::invalid, "the config map " + config_map.key().text() +
                                   " is no enrolment of format 1. Upgrade Keelson, or delete it");
  }
  return Record{.node = text("node"),
                .token_hash = text("tokenHash"),
                .token_expiry = parse_time(text("tokenExpiry")).value_or(Time()),
                .token_used_by = text("tokenUsedBy"),
                .identity = text("identity"),
                .revoked = data["revoked"] == "true"};
}

void Record::write(Json& config_map) const {
  config_map["metadata"]["name"] = name_for(node);
  config_map["metadata"]["labels"][edge_label] = "node";
  config_map["data"] = Json::object({{"format", "1"},
                                     {"node", node},
                                     {"tokenHash", token_hash},
                                     {"tokenExpiry", format_time(token_expiry)},
                                     {"tokenUsedBy", token_used_by},
                                     {"identity", identity},
                                     {"revoked", revoked ? "true" : "false"}});
}

bool Record::has_open_token(Time now) const {
  return !revoked && !token_hash.empty() && token_used_by.empty() && now < token_expiry;
}

Failure unknown_token() {
  return fail(Code::unauthorized,
              "the token is unknown, replaced or revoked. Get a new one with `keelson edge enrol`");
}

Result<Record> redeem(Record record, std::string_view secret, std::string_view public_key,
                      std::string fresh_identity, Time now) {
  // The time that comparing hashes takes says nothing of the secret.
  if (record.revoked || net::sha256_hex(secret) != record.token_hash) return unknown_token();
  const std::string key_hash = net::sha256_hex(public_key);
  if (!record.token_used_by.empty() && record.token_used_by != key_hash) {
    return turn_away(Code::unauthorized, "the token has been used", record.node);
  }
  if (now >= record.token_expiry) {
    return turn_away(Code::unauthorized, "the token expired at " + format_time(record.token_expiry),
                     record.node);
  }
  if (record.token_used_by.empty()) {
    record.token_used_by = key_hash;
    record.identity = std::move(fresh_identity);
  }
  return record;
}

Result<> check_standing(const Record* record, const Subject& subject, Time now) {
  const auto refuse = [&](const std::string& why) {
    return turn_away(Code::forbidden, why, subject.node);
  };
  if (record == nullptr) return refuse("the node is not enrolled");
  if (record->revoked) return refuse("the node is revoked");
  if (record->identity.empty() || record->identity != subject.identity) {
    return refuse("the node's certificate is revoked, or another machine has joined in its name");
  }
  if (now >= subject.not_after) {
    return refuse("the node's certificate expired at " + format_time(subject.not_after));
  }
  return {};
}

bool is_renewal_due(const Subject& subject, Time now) {
  return now >= subject.not_before + (subject.not_after - subject.not_before) / 2;
}

}  // namespace keelson::edge
