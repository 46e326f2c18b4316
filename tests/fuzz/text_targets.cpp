// The parsers of what people write.

#include <algorithm>

#include <keelson/client/config.h>
#include <keelson/core/merge_patch.h>
#include <keelson/core/quantity.h>
#include <keelson/core/selector.h>
#include <keelson/core/time.h>
#include <keelson/core/yaml.h>
#include <keelson/net/http.h>

#include "targets.h"

namespace keelson::fuzz {
namespace {

std::size_t depth_of(const Json& value) {
  if (!value.is_array() && !value.is_object()) return 0;
  std::size_t deepest = 0;
  for (const Json& item : value.items()) deepest = std::max(deepest, depth_of(item));
  for (const auto& [key, member] : value.members()) deepest = std::max(deepest, depth_of(member));
  return deepest + 1;
}

// Small, so that an input which reaches them is quick too.
constexpr YamlLimits quick_limits{.depth = 32, .alias_bytes = 16 << 10};

}  // namespace

bool check_json(std::string_view input) {
  const auto value = Json::parse(input);
  if (!value) return refused(value.error());
  require(depth_of(*value) <= Json::max_depth);
  require(Json::parse(value->dump()).value() == *value);
  require(Json::parse(value->pretty()).value() == *value);
  if (value->is_null()) return true;  // YAML leaves out an empty document.
  require(parse_yaml_document(to_yaml(*value)).value() == *value);

  const Json& from = value->get("from");
  const Json to = apply_merge_patch(from, value->get("patch"));
  const Json again = apply_merge_patch(from, diff_merge_patch(from, to));
  if (to.is_object()) require(diff_merge_patch(again, to) == Json::object());
  return true;
}

bool check_yaml(std::string_view input) {
  const auto documents = parse_yaml(input, quick_limits);
  if (!documents) return refused(documents.error());
  for (const Json& document : *documents) {
    require(depth_of(document) <= quick_limits.depth);
    require(parse_yaml_document(to_yaml(document)).value() == document);
    require(Json::parse(document.dump()).value() == document);
  }
  for (const Json& object : parse_manifest(input, quick_limits).value_or(Json::Items())) {
    require(!object["apiVersion"].string_or().empty() && !object["kind"].string_or().empty());
  }
  return true;
}

bool check_kubeconfig(std::string_view input) {
  // The only file that loading reads is the authority's. No input may choose one.
  const auto file = parse_yaml_document(input, quick_limits);
  if (!file) return refused(file.error());
  for (const Json& entry : file->get("clusters").items()) {
    if (entry["cluster"].contains("certificate-authority")) return false;
  }

  const auto config = Config::from_text(input, "/base");
  if (!config) return refused(config.error());
  require(config->server.find("://") != std::string::npos && !config->ns.empty());
  require(!config->http.tls.insecure || config->http.tls.authority.empty());
  for (const std::string& path : {config->token_file, config->certificate_file, config->key_file}) {
    require(path.empty() || path.starts_with('/'));
  }
  if (config->server.starts_with("http://")) {
    require(config->token.empty() && config->password.empty() && !config->exec);
  }
  return true;
}

bool check_selector(std::string_view input) {
  const auto selector = Selector::parse(input);
  if (!selector) return refused(selector.error());
  require(Selector::parse(selector->text()).value() == *selector);
  require(std::ranges::is_sorted(selector->requirements(), {}, &Selector::Requirement::key));
  for (const Selector::Requirement& requirement : selector->requirements()) {
    require(is_label_key(requirement.key));
    for (const std::string& value : requirement.values) {
      require(is_label_value(value));
      require(requirement.matches(value) == (requirement.op == Selector::Operator::in));
    }
  }
  return true;
}

bool check_quantity(std::string_view input) {
  const auto amount = Quantity::parse(input);
  if (!amount) return refused(amount.error());
  require(Quantity::parse(amount->text()).value() == *amount);
  const Quantity negated = Quantity() - *amount;
  require(*amount + negated == Quantity());
  const Quantity size = std::max(*amount, negated);
  const Quantity rounded = Quantity::from_units(size.units());
  require(rounded >= size && rounded - size < Quantity::from_units(1));
  return true;
}

bool check_time(std::string_view input) {
  using std::chrono::floor;
  if (const auto duration = parse_duration(input)) {
    // The text is rounded toward zero.
    const Duration shown = parse_duration(format_duration(*duration)).value();
    require(std::chrono::abs(shown) <= std::chrono::abs(*duration));
    require(std::chrono::abs(*duration - shown) < std::chrono::minutes(1));
    return true;
  }
  const auto time = parse_time(input);
  if (!time) return refused(time.error());
  const Time whole = parse_time(format_time(*time)).value();
  const Time micro = parse_time(format_micro_time(*time)).value();
  require(floor<std::chrono::seconds>(whole) == floor<std::chrono::seconds>(*time));
  require(floor<std::chrono::microseconds>(micro) == floor<std::chrono::microseconds>(*time));
  return true;
}

bool check_url(std::string_view input) {
  require(net::percent_decode(net::percent_encode(input)) == input);
  const auto url = net::Url::parse(input);
  if (!url) return refused(url.error());
  const std::string text = url->origin() + url->target;
  require(text.find_first_of(std::string_view("\0\r\n ", 4)) == std::string::npos);
  const net::Url again = net::Url::parse(text).value();
  require(again.host == url->host && again.port == url->port && again.target == url->target);
  require(again.password.empty() && again.target.starts_with('/'));
  return true;
}

}  // namespace keelson::fuzz
