#include "check_plan.h"

#include <algorithm>
#include <array>

#include <arpa/inet.h>
#include <fmt/format.h>

#include <keelson/core/hash.h>
#include <keelson/core/text.h>
#include <keelson/net/http.h>

#include "compressed.h"
#include "payloads.h"

namespace keelson::rollout {
namespace {

constexpr std::size_t max_check_path_bytes = 2048;

// What kube-sharding calls a VersionPlan.
constexpr auto version_plan_fields = std::to_array<std::string_view>({"brokenRecoverQuotaConfig",
                                                                      "bufferSelector",
                                                                      "cm2TopoInfo",
                                                                      "compressedCustomInfo",
                                                                      "customInfo",
                                                                      "delayDeleteBackupSeconds",
                                                                      "isDaemonSet",
                                                                      "minReadySeconds",
                                                                      "online",
                                                                      "preload",
                                                                      "processMatchTimeout",
                                                                      "recoverStrategy",
                                                                      "resourceMatchTimeout",
                                                                      "restartAfterResourceChange",
                                                                      "rowComplete",
                                                                      "shardGroupVersion",
                                                                      "signature",
                                                                      "template",
                                                                      "updatePlanTimestamp",
                                                                      "updatingGracefully",
                                                                      "userDefVersion",
                                                                      "warmupSeconds",
                                                                      "workerReadyTimeout"});

std::int64_t named_container_port(std::string_view name, const Json& pod_template) {
  for (const char* list : {"containers", "initContainers"}) {
    for (const Json& container : pod_template["spec"][list].items()) {
      for (const Json& port : container["ports"].items()) {
        if (port["name"].string_or() == name) return port["containerPort"].int_or();
      }
    }
  }
  return 0;
}

Result<std::uint16_t> check_port(const Json& port, const Json& pod_template) {
  const std::string_view text = port.string_or();
  std::int64_t number = port.int_or(parse_int(text).value_or(0));
  if (!text.empty() && !parse_int(text)) {
    number = named_container_port(text, pod_template);
    if (number == 0) {
      return fail(Code::invalid, fmt::format("lv7Config.port is {}, but no container has a port of "
                                             "that name; add one, or give the number",
                                             quote(text)));
    }
  }
  if (number < 1 || number > 65535) {
    return fail(Code::invalid,
                "lv7Config.port must be from 1 to 65535, or the name of a container's port");
  }
  return static_cast<std::uint16_t>(number);
}

Result<std::string> check_path(std::string_view written) {
  if (written.size() > max_check_path_bytes) {
    return fail(Code::invalid, "lv7Config.path is longer than 2,048 bytes; shorten it");
  }
  if (std::ranges::any_of(written, [](unsigned char c) { return c < ' ' || c == 0x7f; }) ||
      written.starts_with("http://") || written.starts_with("https://")) {
    return fail(Code::invalid,
                fmt::format("lv7Config.path is {}; give a path such as /health", quote(written)));
  }
  constexpr std::string_view kept = "/?%&=:@!$'()*+,;";
  std::string path = written.starts_with('/') ? "" : "/";
  for (const char& c : written) {
    path +=
        kept.find(c) == std::string_view::npos ? net::percent_encode({&c, 1}) : std::string(1, c);
  }
  return path;
}

Result<> validate_one_plan(const Json& plan) {
  if (auto checker = Checker::of(plan["healthCheckerConfig"], plan["template"]); !checker) {
    return fail(checker.error().during("healthCheckerConfig"));
  }
  KEELSON_TRY(custom_info_of(plan));
  return {};
}

// Whoever may write a pod's status picks this address. Link-local ones lead to a cloud's metadata.
bool can_be_pod_v4(const std::uint8_t* address) {
  return address[0] != 0 && address[0] < 224 && (address[0] != 169 || address[1] != 254);
}

bool can_be_pod_v6(const in6_addr& address) {
  return !IN6_IS_ADDR_UNSPECIFIED(&address) && !IN6_IS_ADDR_LINKLOCAL(&address) &&
         !IN6_IS_ADDR_MULTICAST(&address) && !IN6_IS_ADDR_V4MAPPED(&address);
}

}  // namespace

Result<Checker> Checker::of(const Json& config, const Json& pod_template) {
  const std::string_view type = config["type"].string_or();
  if (type.empty() || type == "DefaultHealth") return Checker();
  if (type != "Lv7Health" && type != "AdvanceLv7Health") {
    return fail(
        Code::invalid,
        fmt::format("type is {}; use DefaultHealth, Lv7Health or AdvanceLv7Health", quote(type)));
  }
  const Json& http = config["lv7Config"];
  if (http["port"].is_null()) {
    return fail(Code::invalid,
                fmt::format("{} needs a port; add `lv7Config: {{path: /health, port: 8080}}` with "
                            "your program's",
                            type));
  }
  Checker checker{.kind = type == "Lv7Health" ? Kind::lv7 : Kind::advanced,
                  .port = KEELSON_TRY(check_port(http["port"], pod_template)),
                  .path = KEELSON_TRY(check_path(http["path"].string_or()))};
  if (const std::int64_t count = http["lostCountThreshold"].int_or(); count > 0) {
    checker.lost_count = static_cast<int>(std::min<std::int64_t>(count, 1'000'000));
  }
  if (const std::int64_t seconds = http["lostTimeout"].int_or(); seconds > 0) {
    checker.lost_timeout = std::chrono::seconds(std::min<std::int64_t>(seconds, 31'536'000));
  }
  return checker;
}

Result<std::string> custom_info_of(const Json& plan) {
  const std::string_view plain = plan["customInfo"].string_or();
  const std::string_view compressed = plan["compressedCustomInfo"].string_or();
  if (!plain.empty() || compressed.empty()) return std::string(plain);
  auto text = decompress_field(compressed, max_custom_info_bytes);
  if (failed_with(text, Code::limit_exceeded)) {
    return fail(Code::invalid,
                "compressedCustomInfo holds more than 4 MiB; pass where the data is instead");
  }
  if (!text) return fail(text.error().during("compressedCustomInfo"));
  return text;
}

Result<> validate_checks(const Json& plan) {
  const Json& parts = plan["gangVersionPlan"];
  if (parts.empty()) return validate_one_plan(plan);
  for (const auto& [name, part] : parts.members()) {
    Json own = part;
    own["healthCheckerConfig"] = payload_of_part(plan, name).get("healthCheckerConfig");
    if (auto valid = validate_one_plan(own); !valid) {
      return fail(valid.error().during("part " + quote(name)));
    }
  }
  return {};
}

Result<std::shared_ptr<const CheckPlan>> CheckPlan::of(const Json& own, const Json& newest,
                                                       Context context) {
  CheckPlan plan{.checker = KEELSON_TRY(Checker::of(own["healthCheckerConfig"], own["template"])),
                 .context = std::move(context),
                 .signature = std::string(own["signature"].string_or())};
  if (plan.checker.kind == Checker::Kind::from_pod) return nullptr;
  if (plan.checker.kind == Checker::Kind::advanced) {
    Json global = Json::object();
    for (const std::string_view field : version_plan_fields) {
      if (!newest[field].is_null()) global[field] = newest[field];
    }
    const std::string custom_info = KEELSON_TRY(custom_info_of(own));
    plan.shared_body = Json::object({{"signature", plan.signature},
                                     {"customInfo", custom_info},
                                     {"globalCustomInfo", global.dump()},
                                     {"porcessVersion", plan.context.version},  // So on the wire.
                                     {"schedulerInfo", ""},
                                     {"preload", newest["preload"].bool_or() ? "true" : "false"}})
                           .dump();
    plan.shared_body.pop_back();
  }
  plan.fingerprint = hash64(plan.shared_body, hash64(plan.context.cluster));
  return std::make_shared<const CheckPlan>(std::move(plan));
}

Result<std::string> CheckPlan::url(const std::string& ip) const {
  std::array<std::uint8_t, 4> v4{};
  if (inet_pton(AF_INET, ip.c_str(), v4.data()) == 1 && can_be_pod_v4(v4.data())) {
    return fmt::format("http://{}:{}{}", ip.c_str(), checker.port, checker.path);
  }
  in6_addr v6{};
  if (inet_pton(AF_INET6, ip.c_str(), &v6) == 1 && can_be_pod_v6(v6)) {
    return fmt::format("http://[{}]:{}{}", ip.c_str(), checker.port, checker.path);
  }
  return fail(Code::invalid, fmt::format("{} is not an address that a pod can have", quote(ip)));
}

std::string CheckPlan::body(const Key& worker) const {
  if (checker.kind != Checker::Kind::advanced) return {};
  const Json identifier = fmt::format("{}:{}:{}", context.cluster, worker.ns, worker.name);
  return fmt::format(R"({},"identifier":{}}})", shared_body, identifier.dump());
}

}  // namespace keelson::rollout
