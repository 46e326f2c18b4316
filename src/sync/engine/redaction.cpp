#include <algorithm>
#include <array>

#include <keelson/core/text.h>
#include <keelson/sync/kubernetes.h>

namespace keelson::sync {
namespace {

constexpr std::string_view redacted_word = "REDACTED";

void blank_values(Json& secret, std::string_view field, std::string_view with) {
  if (secret.get(field).is_null()) return;
  if (!secret.get(field).is_object()) {
    secret[field] = with;
    return;
  }
  for (auto& [key, value] : secret[field].edit_members()) value = with;
}

// Where deployment tools keep what they last applied, some of them compressed.
bool names_a_copy(std::string_view key) {
  constexpr auto endings = std::to_array<std::string_view>(
      {"/applied", "/last-applied", "/last-applied-configuration", "kapp.k14s.io/original",
       "kapp.k14s.io/original-diff", "openshift.io/token-secret.value"});
  return std::ranges::any_of(endings, [&](std::string_view end) { return key.ends_with(end); });
}

bool quotes_secret(std::string_view text, const Json& data) {
  constexpr std::size_t shortest = 8;  // A shorter value may be there by chance.
  if (text.find("kind: Secret\n") != std::string_view::npos || text.ends_with("kind: Secret")) {
    return true;
  }
  return std::ranges::any_of(data.members(), [&](const auto& member) {
    const std::string_view value = member.second.string_or();
    return value.size() >= shortest && text.find(value) != std::string_view::npos;
  });
}

void redact_with_copies(Json& secret, int depth) {
  constexpr int deepest_copy = 4;
  const Json data = secret.get("data");
  blank_values(secret, "data", base64_encode(redacted_word));
  blank_values(secret, "stringData", redacted_word);
  if (secret.get("metadata")["annotations"].members().empty()) return;

  for (auto& [key, value] : secret["metadata"]["annotations"].edit_members()) {
    const bool applied = names_a_copy(key);
    Json copy = Json::parse(value.string_or()).value_or(Json());
    const bool is_copy = copy.is_object() && (applied || copy.get("kind").string_or() == "Secret");
    if (is_copy && depth < deepest_copy) {
      redact_with_copies(copy, depth + 1);
      value = copy.dump() + (value.string_or().ends_with('\n') ? "\n" : "");
    } else if (is_copy || applied || quotes_secret(value.string_or(), data)) {
      value = redacted_word;
    }
  }
}

}  // namespace

void redact_secret(Json& secret) { redact_with_copies(secret, 0); }

}  // namespace keelson::sync
