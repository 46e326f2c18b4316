#include "terms.h"

#include <algorithm>

#include <keelson/core/text.h>

#include "json_path.h"

namespace keelson::sync::serve {
namespace {

std::string unescaped(std::string_view text) {
  std::string value;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\' && i + 1 < text.size()) ++i;
    value += text[i];
  }
  return value;
}

// The API server's selectable fields that aren't simply paths.
void follow_api_server(Term& term) {
  if (term.subject == "source") term.subject = "source.component";
  if (term.subject == "status.successful") term.subject = "status.succeeded";
  const bool is_flag = term.subject == "spec.unschedulable" || term.subject == "spec.hostNetwork";
  if ((is_flag && has_word(term.values, "false")) ||
      (term.subject == "status.succeeded" && has_word(term.values, "0"))) {
    term.values.emplace_back();
  }
}

}  // namespace

Result<Term> parse_term(std::string_view text) {
  using enum FieldTerm::Operator;
  if (text.starts_with('!') && find_outside(text.substr(1), "=!~ ") == std::string_view::npos) {
    return Term{.subject = std::string(text.substr(1)), .op = does_not_exist};
  }
  const std::size_t end = std::min(find_outside(text, "=!~<> "), text.size());
  Term term{.subject = std::string(text.substr(0, end))};
  const std::string_view rest = trim(text.substr(end));
  if (end > 0 && rest.empty()) return term;
  const std::pair<std::string_view, FieldTerm::Operator> operators[] = {
      {"==", in}, {"=", in}, {"!=", not_in}, {"~=", contains}, {"in", in}, {"notin", not_in}};
  for (const auto& [sign, op] : operators) {
    if (end == 0 || !rest.starts_with(sign)) continue;
    term.op = op;
    const std::string_view operand = trim(rest.substr(sign.size()));
    if (sign.ends_with('=')) {
      term.values = {unescaped(operand)};
    } else if (operand.starts_with('(') && operand.ends_with(')')) {
      for (const auto value : split_outside(operand.substr(1, operand.size() - 2))) {
        term.values.push_back(unescaped(value));
      }
    }
    if (!term.values.empty()) return term;
  }
  return fail(Code::invalid, quote(text) +
                                 " is none of a=b, a!=b, a~=b, a in (b,c), "
                                 "a notin (b,c), a and !a");
}

Result<> add_field_selector(Filter& filter, std::string_view selector) {
  const auto parts = split_outside(selector);
  if (parts.size() > max_field_terms) {
    return fail(Code::limit_exceeded,
                "a field selector has at most " + std::to_string(max_field_terms) + " terms");
  }
  for (const std::string_view part : parts) {
    Term term = KEELSON_TRY(parse_term(part));
    follow_api_server(term);
    const auto steps = KEELSON_TRY(JsonPath::parse(term.subject)).plain_steps();
    if (!steps || steps->empty()) {
      return fail(Code::invalid, quote(part) + " needs a path of names, [N] and [*]");
    }
    // These two have an index.
    if (term.op == FieldTerm::Operator::in && term.subject == "metadata.name") {
      intersect(filter, &Filter::names, term.values);
    } else if (term.op == FieldTerm::Operator::in && term.subject == "metadata.namespace") {
      intersect(filter, &Filter::namespaces, term.values);
    } else {
      filter.fields.push_back({*steps, term.op, std::move(term.values)});
    }
  }
  return {};
}

Result<Time> parse_moment(std::string_view text, Time now) {
  text = trim(text);
  if (const auto number = parse_int(text); number && *number > 0 && text[0] < '9') {
    if (text.size() == 10) return Time(std::chrono::seconds(*number));
    if (text.size() == 13) return Time(std::chrono::milliseconds(*number));
  }
  if (text.ends_with('d')) {
    const auto days = parse_int(text.substr(0, text.size() - 1));
    if (days && *days >= 0 && *days < 10'000) return now - std::chrono::days(*days);
  }
  const auto ago = parse_duration(text);
  if (ago && ago->count() >= 0 && *ago < now.time_since_epoch()) return now - *ago;
  std::string stamp(text);
  if (stamp.size() > 10 && stamp[10] == ' ') stamp[10] = 'T';
  for (const char* rest : {"", "Z", ":00Z", "T00:00:00Z"}) {
    if (const auto time = parse_time(stamp + rest); time && *time >= Time()) return *time;
  }
  return fail(Code::invalid,
              quote(text) + " is no time; write 2024-05-06T07:08:09Z, or 90m for 90 minutes ago");
}

Words comma_separated(std::string_view text) {
  Words words;
  for (const std::string_view word : split(text, ',')) {
    if (!trim(word).empty()) words.emplace_back(trim(word));
  }
  return words;
}

std::string joined(const Words& words, std::string_view separator) {
  std::string text;
  for (const std::string& word : words) {
    text.append(&word == words.data() ? "" : separator).append(word);
  }
  return text;
}

bool has_word(const Words& words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

void match_nothing(Filter& filter) { filter.uids = {"no object has this UID"}; }

void intersect(Filter& filter, Words Filter::* list, const Words& allowed) {
  if (allowed.empty()) return;
  Words& words = filter.*list;
  if (!words.empty()) {
    std::erase_if(words, [&](const std::string& word) { return !has_word(allowed, word); });
    if (words.empty()) match_nothing(filter);
  }
  if (words.empty()) words = allowed;
}

}  // namespace keelson::sync::serve
