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

void redact_with_copies(Json& secret, int depth) {
  constexpr int deepest_copy = 4;
  blank_values(secret, "data", base64_encode(redacted_word));
  blank_values(secret, "stringData", redacted_word);
  if (secret.get("metadata")["annotations"].members().empty()) return;

  for (auto& [key, value] : secret["metadata"]["annotations"].edit_members()) {
    const bool applied = key == "kubectl.kubernetes.io/last-applied-configuration";
    Json copy = Json::parse(value.string_or()).value_or(Json());
    const bool is_copy = copy.is_object() && (applied || copy.get("kind").string_or() == "Secret");
    if (is_copy && depth < deepest_copy) {
      redact_with_copies(copy, depth + 1);
      value = copy.dump() + (value.string_or().ends_with('\n') ? "\n" : "");
    } else if (is_copy || applied || key == "openshift.io/token-secret.value") {
      value = redacted_word;
    }
  }
}

}  // namespace

void redact_secret(Json& secret) { redact_with_copies(secret, 0); }

}  // namespace keelson::sync
