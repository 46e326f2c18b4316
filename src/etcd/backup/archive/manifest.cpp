#include "manifest.h"

#include <keelson/net/crypto.h>

#include "bytes.h"

namespace keelson::etcd::backup {

Result<Manifest> Manifest::from_json(const Json& json) {
  if (json["format"].int_or() > format) {
    return fail(Code::invalid, "it has format " + json["format"].dump() +
                                   ", which a later Keelson wrote. Upgrade Keelson");
  }
  const auto text = [&](const char* name) { return std::string(json[name].string_or()); };
  const auto time = parse_time(text("time"));
  Manifest manifest{.id = text("id"),
                    .cluster = text("cluster"),
                    .cluster_uid = text("clusterUID"),
                    .schedule = text("schedule"),
                    .time = time.value_or(Time()),
                    .etcd_version = text("etcdVersion"),
                    .revision = json["revision"].int_or(),
                    .size = json["sizeBytes"].int_or(),
                    .sha256 = text("sha256"),
                    .key_id = text("keyID")};
  if (json["format"].int_or() != format || !time || !time_of_id(manifest.id) ||
      manifest.size <= 0 || manifest.sha256.size() != 2 * net::Sha256::size) {
    return fail(Code::malformed, "its manifest lacks a valid format, id, time, size or checksum");
  }
  return manifest;
}

Json Manifest::json() const {
  Json json = Json::object({{"format", format},
                            {"id", id},
                            {"cluster", cluster},
                            {"clusterUID", cluster_uid},
                            {"time", format_time(time)},
                            {"etcdVersion", etcd_version},
                            {"revision", revision},
                            {"sizeBytes", size},
                            {"sha256", sha256}});
  if (!schedule.empty()) json["schedule"] = schedule;
  if (!key_id.empty()) json["keyID"] = key_id;
  return json;
}

std::string backup_id(Time asked, std::string_view uid) {
  std::string id = format_time(asked);
  std::erase_if(id, [](char c) { return c == '-' || c == ':'; });
  return id + '-' + net::sha256_hex(uid).substr(0, 8);
}

std::optional<Time> time_of_id(std::string_view id) {
  if (id.size() != 25 || id[16] != '-' ||
      id.find_first_not_of("0123456789abcdef", 17) != std::string_view::npos) {
    return std::nullopt;
  }
  std::string text(id.substr(0, 16));
  text.insert(13, ":").insert(11, ":").insert(6, "-").insert(4, "-");
  const auto time = parse_time(text);
  return time ? std::optional(*time) : std::nullopt;
}

}  // namespace keelson::etcd::backup
