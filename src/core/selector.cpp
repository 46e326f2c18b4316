#include <algorithm>
#include <tuple>

#include <keelson/core/selector.h>
#include <keelson/core/text.h>

namespace keelson {
namespace {

using Operator = Selector::Operator;
using Requirement = Selector::Requirement;

bool is_lower_or_digit(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }
bool is_letter_or_digit(char c) { return is_lower_or_digit(c) || (c >= 'A' && c <= 'Z'); }

// Starts and ends with an `edge` character, and has only those and `inner` ones between.
bool is_word(std::string_view text, bool (*edge)(char), std::string_view inner) {
  return !text.empty() && edge(text.front()) && edge(text.back()) &&
         std::ranges::all_of(
             text, [&](char c) { return edge(c) || inner.find(c) != std::string_view::npos; });
}

class SelectorParser {
 public:
  explicit SelectorParser(std::string_view text) : rest_(trim(text)) {}

  Result<std::vector<Requirement>> requirements() {
    std::vector<Requirement> all;
    if (rest_.empty()) return all;
    do {
      all.push_back(KEELSON_TRY(requirement()));
    } while (accept(","));
    if (!rest_.empty()) return expected("a comma");
    return all;
  }

 private:
  Result<Requirement> requirement() {
    const bool negated = accept("!");
    std::string key = word();
    if (key.empty()) return expected("a label key");
    if (negated) return Requirement{key, Operator::does_not_exist};
    if (rest_.empty() || rest_.starts_with(',')) return Requirement{key, Operator::exists};
    if (accept("==") || accept("=")) return Requirement{key, Operator::in, {word()}};
    if (accept("!=")) return Requirement{key, Operator::not_in, {word()}};
    if (accept(">")) return Requirement{key, Operator::greater_than, {word()}};
    if (accept("<")) return Requirement{key, Operator::less_than, {word()}};

    const bool in = accept("in");
    if (!in && !accept("notin")) return expected("=, !=, in or notin");
    if (!accept("(")) return expected("(");
    Requirement set{key, in ? Operator::in : Operator::not_in};
    do {
      set.values.push_back(word());
    } while (accept(","));
    if (!accept(")")) return expected("a comma or )");
    return set;
  }

  bool accept(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_ = trim(rest_.substr(token.size()));
    return true;
  }

  std::string word() {
    std::string text(rest_.substr(0, rest_.find_first_of(" \t\r\n=!(),<>")));
    accept(text);
    return text;
  }

  [[nodiscard]] Failure expected(const std::string& what) const {
    return fail(Code::invalid,
                "expected " + what + " at " + (rest_.empty() ? "the end" : quote(rest_)));
  }

  std::string_view rest_;
};

Result<> check_requirement(const Requirement& requirement) {
  const auto& [key, op, values] = requirement;
  if (!is_label_key(key)) {
    return fail(Code::invalid, quote(key) +
                                   " is not a label key: an optional DNS name and /, then up to 63 "
                                   "letters and digits, with - _ . between them");
  }
  const bool takes_values = op != Operator::exists && op != Operator::does_not_exist;
  if (takes_values == values.empty()) {
    return fail(Code::invalid, "the operator for " + quote(key) +
                                   (takes_values ? " needs values" : " takes no values"));
  }
  for (const std::string& value : values) {
    if ((op == Operator::greater_than || op == Operator::less_than) && !parse_int(value)) {
      return fail(Code::invalid, "< and > need an integer, not " + quote(value));
    }
    if (!is_label_value(value)) {
      return fail(Code::invalid, quote(value) +
                                     " is not a label value: up to 63 letters and digits, with "
                                     "- _ . between them");
    }
  }
  return {};
}

Result<std::string> label_value_of(const std::string& key, const Json& value) {
  if (value.is_string()) return std::string(value.string_or());
  return fail(Code::invalid,
              "a value of label " + quote(key) + " is not a string; put it in quotes");
}

Result<Requirement> read_expression(const Json& expression) {
  Requirement requirement{std::string(expression["key"].string_or())};
  const std::string_view op = expression["operator"].string_or();
  if (op == "In") {
    requirement.op = Operator::in;
  } else if (op == "NotIn") {
    requirement.op = Operator::not_in;
  } else if (op == "DoesNotExist") {
    requirement.op = Operator::does_not_exist;
  } else if (op != "Exists") {
    return fail(Code::invalid,
                quote(op) + " is not an operator; use In, NotIn, Exists or DoesNotExist");
  }
  for (const Json& value : expression["values"].items()) {
    requirement.values.push_back(KEELSON_TRY(label_value_of(requirement.key, value)));
  }
  return requirement;
}

std::string requirement_text(const Requirement& requirement) {
  const auto& [key, op, values] = requirement;
  if (op == Operator::exists) return key;
  if (op == Operator::does_not_exist) return '!' + key;
  if (op == Operator::greater_than) return key + '>' + values[0];
  if (op == Operator::less_than) return key + '<' + values[0];
  if (values.size() == 1) return key + (op == Operator::in ? "=" : "!=") + values[0];
  std::string text = key + (op == Operator::in ? " in (" : " notin (");
  for (const std::string& value : values) text += value + ',';
  text.back() = ')';
  return text;
}

}  // namespace

bool is_label_value(std::string_view text) {
  return text.empty() || (text.size() <= 63 && is_word(text, is_letter_or_digit, "-_."));
}

bool is_label_key(std::string_view text) {
  if (const auto slash = text.find('/'); slash != std::string_view::npos) {
    if (slash > 253) return false;
    for (const std::string_view part : split(text.substr(0, slash), '.')) {
      if (!is_word(part, is_lower_or_digit, "-")) return false;
    }
    text.remove_prefix(slash + 1);
  }
  return !text.empty() && is_label_value(text);
}

bool Requirement::matches(std::optional<std::string_view> value) const {
  if (!value) return op == Operator::not_in || op == Operator::does_not_exist;
  if (op == Operator::exists || op == Operator::does_not_exist) return op == Operator::exists;
  if (op == Operator::in || op == Operator::not_in) {
    return std::binary_search(values.begin(), values.end(), *value) == (op == Operator::in);
  }
  const auto number = parse_int(*value);
  const auto bound = values.empty() ? std::nullopt : parse_int(values[0]);
  return number && bound && (op == Operator::greater_than ? *number > *bound : *number < *bound);
}

Result<Selector> Selector::checked(std::vector<Requirement> requirements) {
  for (Requirement& requirement : requirements) {
    KEELSON_TRY(check_requirement(requirement));
    auto& values = requirement.values;
    std::sort(values.begin(), values.end());
    values.erase(std::unique(values.begin(), values.end()), values.end());
  }
  std::sort(requirements.begin(), requirements.end(), [](const auto& a, const auto& b) {
    return std::tie(a.key, a.op, a.values) < std::tie(b.key, b.op, b.values);
  });
  Selector selector;
  selector.requirements_ = std::move(requirements);
  return selector;
}

Result<Selector> Selector::parse(std::string_view text) {
  if (text.size() > max_bytes) {
    return fail(Code::limit_exceeded,
                "a selector is longer than " + std::to_string(max_bytes) + " bytes");
  }
  auto selector = SelectorParser(text).requirements().and_then(checked);
  if (!selector) return fail(selector.error().during("selector " + quote(text)));
  return selector;
}

Result<Selector> Selector::from_labels(const Json& labels) {
  if (!labels.is_object() && !labels.is_null()) {
    return fail(Code::invalid, "labels must be a map from keys to values");
  }
  std::vector<Requirement> all;
  for (const auto& [key, value] : labels.members()) {
    std::string text = KEELSON_TRY(label_value_of(key, value));
    all.push_back({key, Operator::in, {std::move(text)}});
  }
  return checked(std::move(all));
}

Result<Selector> Selector::from_json(const Json& label_selector) {
  const Json& expressions = label_selector["matchExpressions"];
  if (!label_selector.is_object() || !(expressions.is_array() || expressions.is_null())) {
    return fail(Code::invalid, "a selector needs a map matchLabels or a list matchExpressions");
  }
  // Ignoring a misspelt field would select everything.
  for (const auto& [key, value] : label_selector.members()) {
    if (key != "matchLabels" && key != "matchExpressions") {
      return fail(Code::invalid,
                  "a selector has no field " + quote(key) + "; put labels under matchLabels");
    }
  }
  Selector selector = KEELSON_TRY(from_labels(label_selector["matchLabels"]));
  for (const Json& expression : expressions.items()) {
    selector.requirements_.push_back(KEELSON_TRY(read_expression(expression)));
  }
  return checked(std::move(selector.requirements_));
}

bool Selector::matches(const Json& labels) const {
  return matches([&](std::string_view key) -> std::optional<std::string_view> {
    if (const Json& value = labels[key]; value.is_string()) return value.string_or();
    return std::nullopt;
  });
}

std::string Selector::text() const {
  std::string text;
  for (const Requirement& requirement : requirements_) {
    if (!text.empty()) text += ',';
    text += requirement_text(requirement);
  }
  return text;
}

}  // namespace keelson
