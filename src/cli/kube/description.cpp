#include "description.h"

#include <algorithm>

#include <keelson/core/quantity.h>
#include <keelson/core/text.h>
#include <keelson/core/yaml.h>

#include "../table.h"
#include "event_rows.h"
#include "printer.h"

namespace keelson::cli {
namespace {

using TextRows = std::vector<std::vector<std::string>>;

std::string text_of(const Json& value) {
  return value.is_string() || value.is_null() ? std::string(value.string_or()) : value.dump();
}

std::string age_of(const Json& time, Time now) {
  const auto then = parse_time(time.string_or());
  return then && *then > Time() ? format_age(now - *then) : "";
}

std::string section(const std::string& heading, std::string_view body) {
  std::string text = printable(heading) + ":\n";
  if (body.ends_with('\n')) body.remove_suffix(1);
  for (const std::string_view line : split(body, '\n')) {
    text.append(line.empty() ? "" : "  ").append(printable_lines(line)).append("\n");
  }
  return text;
}

std::string size_text(std::size_t bytes) { return std::to_string(bytes) + " bytes"; }

void reduce_to_sizes(Json& values) {
  for (auto& [key, value] : values.edit_members()) {
    value = size_text(base64_decode(value.string_or()).value_or("").size());
  }
}

// Deployment tools keep copies of a manifest in annotations, earlier versions of it too.
void conceal_secret(Json& secret) {
  constexpr std::size_t shortest_telling = 4;
  std::vector<std::string> telling{"\"data\"", "stringData", "data:"};
  for (const auto& [key, value] : secret.get("data").members()) {
    const std::string plain = base64_decode(value.string_or()).value_or("");
    if (!plain.empty()) telling.emplace_back(value.string_or());
    if (trim(plain).size() >= shortest_telling) telling.emplace_back(trim(plain));
  }
  for (auto& [key, value] : secret["metadata"]["annotations"].edit_members()) {
    const std::string_view text = value.string_or();
    const auto within = [&](const std::string& part) {
      return text.find(part) != std::string::npos;
    };
    if (std::ranges::any_of(telling, within)) value = "<hidden, " + size_text(text.size()) + ">";
  }
  reduce_to_sizes(secret["data"]);
}

void add_lines(TextRows& rows, const std::string& heading, const std::vector<std::string>& lines) {
  for (const std::string& line : lines)
    rows.push_back({&line == lines.data() ? heading + ":" : "", line});
}

std::vector<std::string> pairs_of(const Json& map, const std::string& between) {
  constexpr std::size_t longest = 200;
  std::vector<std::string> lines;
  for (const auto& [key, value] : map.members()) {
    const std::string_view shown = truncate(value.string_or(), longest);
    lines.push_back(key + between);
    lines.back().append(shown).append(shown.size() < value.string_or().size() ? "..." : "");
  }
  if (lines.empty()) lines.emplace_back("<none>");
  return lines;
}

TextRows identity_rows(const Json& object, Time now) {
  const Json& metadata = object["metadata"];
  TextRows rows{{"Name:", text_of(metadata["name"])}};
  if (metadata.contains("namespace"))
    rows.push_back({"Namespace:", text_of(metadata["namespace"])});
  rows.push_back({"Kind:", text_of(object["kind"]) + " (" + text_of(object["apiVersion"]) + ")"});
  if (const Json& created = metadata["creationTimestamp"]; created.is_string()) {
    rows.push_back({"Created:", text_of(created) + " (" + age_of(created, now) + " ago)"});
  }
  if (const Json& due = metadata["deletionTimestamp"]; due.is_string()) {
    rows.push_back({"Terminating:", "due to be gone by " + text_of(due)});
  }
  if (metadata.contains("generation"))
    rows.push_back({"Generation:", text_of(metadata["generation"])});
  add_lines(rows, "Labels", pairs_of(metadata["labels"], "="));
  add_lines(rows, "Annotations", pairs_of(metadata["annotations"], ": "));
  for (const Json& owner : metadata["ownerReferences"].items()) {
    rows.push_back({owner["controller"].bool_or() ? "Controlled By:" : "Owned By:",
                    text_of(owner["kind"]) + "/" + text_of(owner["name"])});
  }
  std::vector<std::string> finalizers;
  for (const Json& each : metadata["finalizers"].items()) finalizers.push_back(text_of(each));
  add_lines(rows, "Finalizers", finalizers);
  return rows;
}

// Takes them out of `object`, if they have the usual form.
std::string take_conditions(Json& object, Time now) {
  const Json::Items& conditions = object.get("status")["conditions"].items();
  const auto usual = [](const Json& each) {
    return each.contains("type") && each.contains("status");
  };
  if (conditions.empty() || !std::ranges::all_of(conditions, usual)) return {};
  TextRows rows{{"TYPE", "STATUS", "AGE", "REASON", "MESSAGE"}};
  for (const Json& each : conditions) {
    rows.push_back({text_of(each["type"]), text_of(each["status"]),
                    age_of(each["lastTransitionTime"], now), text_of(each["reason"]),
                    text_of(each["message"])});
  }
  object["status"].erase("conditions");
  return section("Conditions", format_table(std::move(rows)));
}

std::string events_section(const Result<std::vector<Item>>& events, Time now) {
  if (!events) return "Events: <unknown> (" + printable(events.error().message) + ")\n";
  if (events->empty()) return "Events: <none>\n";
  TextRows rows{{"TYPE", "REASON", "AGE", "FROM", "MESSAGE"}};
  for (const Item& event : *events) {
    const EventRow row = EventRow::of(event.object, now).value_or(EventRow());
    rows.push_back({row.type, row.reason, row.age, row.source, row.message});
  }
  return section("Events", format_table(std::move(rows)));
}

std::string with_share(const std::string& text, std::int64_t amount,
                       std::optional<std::int64_t> whole) {
  if (whole.value_or(0) <= 0) return text;
  const double percent = 100 * static_cast<double>(amount) / static_cast<double>(*whole);
  return text + " (" + std::to_string(static_cast<std::int64_t>(std::min(percent, 1e9))) + "%)";
}

std::vector<std::string> usage_row(const Key& pod, const scheduler::Usage& usage,
                                   const scheduler::Resources& whole) {
  std::vector<std::string> row{pod.ns, pod.name};
  for (const std::int64_t millis : {usage.cpu_request_millis, usage.cpu_limit_millis}) {
    row.push_back(with_share(Quantity::from_millis(millis).text(), millis, whole.cpu_millis));
  }
  for (const std::int64_t bytes : {usage.memory_request_bytes, usage.memory_limit_bytes}) {
    constexpr std::int64_t mebibyte = 1 << 20;
    const std::string text = bytes != 0 && bytes % mebibyte == 0
                                 ? std::to_string(bytes / mebibyte) + "Mi"
                                 : Quantity::from_units(bytes).text();
    row.push_back(with_share(text, bytes, whole.memory_bytes));
  }
  return row;
}

}  // namespace

std::string format_node_usage(const Result<scheduler::NodeDetail>& detail) {
  if (!detail) return "Pods: <unknown> (" + printable(detail.error().message) + ")\n";
  const scheduler::Resources& whole = detail->node.status.allocatable;
  TextRows rows{
      {"NAMESPACE", "NAME", "CPU REQUESTS", "CPU LIMITS", "MEMORY REQUESTS", "MEMORY LIMITS"}};
  for (const auto& [pod, usage] : detail->pods) rows.push_back(usage_row(pod, usage, whole));
  rows.push_back(usage_row({"Total", ""}, detail->total, whole));
  return section("Pods", format_table(std::move(rows)));
}

std::string format_description(const Item& item, const Result<std::vector<Item>>& events,
                               Time now) {
  Json object = item.object;
  object["metadata"]["annotations"].erase("kubectl.kubernetes.io/last-applied-configuration");
  if (item.resource.name() == "secrets") conceal_secret(object);
  if (item.resource.name() == "configmaps") reduce_to_sizes(object["binaryData"]);

  TextRows rows = identity_rows(object, now);
  const std::string conditions = take_conditions(object, now);
  for (const char* shown : {"apiVersion", "kind", "metadata"}) object.erase(shown);
  std::string sections;
  for (const auto& [field, value] : object.members()) {
    std::string heading = field;
    if (heading[0] >= 'a' && heading[0] <= 'z')
      heading[0] = static_cast<char>(heading[0] - 'a' + 'A');
    if (!value.empty()) {
      sections += section(heading, to_yaml(value));
    } else if (!value.is_object() && !value.is_array() && !value.is_null()) {
      rows.push_back({heading + ":", text_of(value)});
    }
  }
  return format_table(std::move(rows)) + sections + conditions + events_section(events, now);
}

}  // namespace keelson::cli
