#include "patterns.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <random>

#include <fmt/format.h>

#include <keelson/core/hash.h>
#include <keelson/core/time.h>

namespace keelson::bench {
namespace {

// Marks whose values must have a certain form. Any other, `@A_B@`, becomes `zqa-bqz`.
constexpr std::array<std::pair<std::string_view, std::string_view>, 3> formal_stand_ins = {
    {{"NODE_IP", "10.254.254.1"}, {"POD_IP", "10.254.254.2"}, {"TIME", "2001-01-01T00:00:00Z"}}};

template <class Value>
std::string replace_marks(std::string_view pattern, const Value& value_of) {
  std::string text;
  for (std::size_t at = pattern.find('@'); at != pattern.npos; at = pattern.find('@')) {
    text.append(pattern.substr(0, at));
    pattern.remove_prefix(at + 1);
    // `@APP@@sha256:` holds an `@` that marks nothing.
    if (std::isupper(pattern.front()) == 0) {
      text += '@';
      continue;
    }
    const std::string_view name = pattern.substr(0, pattern.find('@'));
    text += value_of(name);
    pattern.remove_prefix(name.size() + 1);
  }
  return text.append(pattern);
}

std::string uuid(const std::string& seed) {
  return digest(seed).substr(0, 32).insert(20, "-").insert(16, "-").insert(12, "-").insert(8, "-");
}

// From 6 to 13 letters that no other object has.
std::string word(std::string_view name, int app, char first_letter) {
  std::uint64_t bits = hash64(name, static_cast<std::uint64_t>(app));
  std::string text(6 + bits % 8, ' ');
  for (char& letter : text) letter = static_cast<char>(first_letter + (bits /= 26) % 26);
  return text;
}

std::string value_of_mark(std::string_view name, const Identity& who) {
  std::string app = fmt::format("service-{}", who.app);
  const std::string self = fmt::format("pod-{}", who.number);
  const int node = who.number % who.nodes;  // The pods of an app are spread over the nodes.
  if (name == "APP") return app;
  if (name == "APP_SHA") return digest(app);
  if (name == "APP_UID") return uuid("owner of " + app);
  if (name == "UID") return uuid(self);
  if (name == "CONTAINER_1") return digest(self + "/app");
  if (name == "CONTAINER_2") return digest(self + "/proxy");
  if (name == "ID") return short_hash(self, 5);
  if (name == "HASH") return short_hash(app, 10);
  if (name == "NAMESPACE") return namespace_name(who.app % fleet_namespaces);
  if (name == "NODE") return fmt::format("node-{}", node);
  if (name == "NODE_IP") return fmt::format("10.0.{}.{}", node / 250, node % 250 + 1);
  if (name == "POD_IP") {
    return fmt::format("10.{}.{}.{}", 64 + node / 256, node % 256, who.number / who.nodes + 2);
  }
  if (name == "TIME") {
    return format_time(Time(std::chrono::seconds(1'700'000'000 + hash64(self) % 1'000'000)));
  }
  return word(name, who.app, name.starts_with("KEY") ? 'A' : 'a');
}

void replace_all(std::string& text, std::string_view from, const std::string& to) {
  for (auto at = text.find(from); at != text.npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
}

}  // namespace

std::string namespace_name(int number) { return fmt::format("team-{:02}", number); }

std::string digest(const std::string& seed) {
  return fmt::format("{:016x}{:016x}{:016x}{:016x}", hash64(seed, 1), hash64(seed, 2),
                     hash64(seed, 3), hash64(seed, 4));
}

std::string fill(std::string_view pattern, const Identity& who) {
  return replace_marks(pattern, [&](std::string_view name) { return value_of_mark(name, who); });
}

std::string fill_with_stand_ins(std::string_view pattern) {
  return replace_marks(pattern, [](std::string_view name) {
    for (const auto& [mark, stand_in] : formal_stand_ins) {
      if (name == mark) return std::string(stand_in);
    }
    std::string text = "zq";
    for (const char c : name) text += static_cast<char>(c == '_' ? '-' : std::tolower(c));
    return text + "qz";
  });
}

std::string restore_marks(std::string text) {
  for (const auto& [mark, stand_in] : formal_stand_ins) {
    replace_all(text, stand_in, fmt::format("@{}@", mark));
  }
  for (auto at = text.find("zq"); at != text.npos; at = text.find("zq", at)) {
    std::string name = text.substr(at + 2, text.find("qz", at + 2) - at - 2);
    for (char& c : name) c = static_cast<char>(c == '-' ? '_' : std::toupper(c));
    text.replace(at, name.size() + 4, fmt::format("@{}@", name));
  }
  return text;
}

Json reshaped(Json pod, int shape) {
  std::mt19937 random(static_cast<unsigned>(shape));
  const auto below = [&](unsigned limit) { return static_cast<int>(random() % limit); };
  int marks = 0;
  const auto mark = [&](std::string_view sort) { return fmt::format("@{}_{}@", sort, ++marks); };

  Json& metadata = pod["metadata"];
  metadata["labels"]["app.kubernetes.io/part-of"] = mark("WORD");
  for (int i = below(3); i > 0; --i) metadata["labels"][mark("WORD")] = mark("WORD");
  for (int i = below(3); i > 0; --i) metadata["annotations"][mark("WORD")] = mark("WORD");
  if (below(2) == 0) metadata["annotations"].erase("prometheus.io/scrape");

  Json& spec = pod["spec"];
  Json& app = spec["containers"][0];
  app["env"].edit_items().resize(static_cast<std::size_t>(below(6)));
  for (int i = 1 + below(8); i > 0; --i) {
    app["env"].push_back(Json::object({{"name", mark("KEY")}, {"value", mark("WORD")}}));
  }
  app["args"].edit_items().resize(static_cast<std::size_t>(below(3)));
  for (int i = 1 + below(3); i > 0; --i) {
    const std::string flag = mark("WORD");
    app["args"].push_back(fmt::format("--{}={}", flag, mark("WORD")));
  }
  app["ports"][0]["containerPort"] = 1024 + below(8000);
  app["resources"]["requests"]["cpu"] = fmt::format("{}m", 10 * (1 + below(99)));
  app["resources"]["requests"]["memory"] = fmt::format("{}Mi", 16 * (1 + below(60)));
  app["readinessProbe"]["httpGet"]["path"] = "/" + mark("WORD");
  if (below(2) == 0) app.erase("livenessProbe");
  if (below(2) == 0) spec["nodeSelector"]["pool"] = mark("WORD");
  spec["securityContext"]["runAsUser"] = 1000 + below(60000);
  if (below(3) == 0) {
    spec["containers"].edit_items().pop_back();
    pod["status"]["containerStatuses"].edit_items().pop_back();
  }

  std::string text = pod.dump();
  replace_all(text, "7c9f8d6b54", "@HASH@");
  replace_all(text, "/storefront/", "/" + mark("WORD") + "/");
  replace_all(text, "2.14.3", fmt::format("{}.{}.{}", shape % 7, shape, shape % 11));
  return Json::parse(text).value();
}

Json workload_around(const Json& pod) {
  const Json& labels = pod["metadata"]["labels"];
  Json workload = Json::object({{"apiVersion", "bench.keelson.dev/v1"}, {"kind", "Workload"}});
  workload["metadata"] =
      Json::object({{"name", "@APP@"}, {"namespace", "@NAMESPACE@"}, {"labels", labels}});
  Json& spec = workload["spec"];
  spec["replicas"] = 3;
  spec["selector"]["matchLabels"]["app.kubernetes.io/name"] = "@APP@";
  spec["template"]["metadata"] =
      Json::object({{"labels", labels}, {"annotations", pod["metadata"]["annotations"]}});
  spec["template"]["spec"] = pod["spec"];
  spec["template"]["spec"].erase("nodeName");
  workload["status"] = Json::object({{"observedGeneration", 1},
                                     {"readyReplicas", 3},
                                     {"revision", "@CONTAINER_1@"},
                                     {"conditions", pod["status"]["conditions"]}});
  return workload;
}

}  // namespace keelson::bench
