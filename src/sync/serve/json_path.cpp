#include "json_path.h"

#include <algorithm>

#include <keelson/core/text.h>

namespace keelson::sync::serve {
namespace {

std::optional<std::string> unquoted(std::string_view text) {
  if (text.size() < 2 || text.front() != text.back()) return std::nullopt;
  if (text.front() != '"' && text.front() != '\'') return std::nullopt;
  std::string content;
  for (std::size_t i = 1; i + 1 < text.size(); ++i) {
    char c = text[i];
    if (c == '\\') {
      c = text[++i];
      if (c == 'n') c = '\n';
      if (c == 't') c = '\t';
    }
    content += c;
  }
  return content;
}

bool compares(const Json& value, std::string_view comparison, const Json& operand) {
  if (comparison.empty()) return true;
  if (comparison == "==" || comparison == "!=") return (value == operand) == (comparison == "==");
  const std::partial_ordering order = value.is_number() ? value.double_or() <=> operand.double_or()
                                                        : value.string_or() <=> operand.string_or();
  if (std::is_eq(order)) return comparison.size() == 2;
  return std::is_lt(order) == (comparison[0] == '<');
}

void add_children(const Json& value, std::vector<const Json*>& found) {
  for (const Json& item : value.items()) found.push_back(&item);
  for (const auto& [key, member] : value.members()) found.push_back(&member);
}

}  // namespace

std::string plain_text(const Json& value) {
  return value.is_string() ? std::string(value.string_or()) : value.dump();
}

std::size_t find_outside(std::string_view text, std::string_view characters) {
  const std::size_t last_closer = text.find_last_of("])") + 1;
  int depth = 0;
  char open_quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\') {
      ++i;
    } else if (open_quote != 0) {
      if (c == open_quote) open_quote = 0;
    } else if (depth == 0 && characters.find(c) != std::string_view::npos) {
      return i;
    } else if (c == '"' || c == '\'') {
      // An apostrophe within a word is no quote.
      if (i == 0 || std::string_view(" [(=<>").find(text[i - 1]) != std::string_view::npos) {
        open_quote = c;
      }
    } else if ((c == '[' || c == '(') && i < last_closer) {
      ++depth;
    } else if ((c == ']' || c == ')') && depth > 0) {
      --depth;
    }
  }
  return std::string_view::npos;
}

std::vector<std::string_view> split_outside(std::string_view text) {
  std::vector<std::string_view> parts;
  while (true) {
    const std::size_t comma = find_outside(text, ",");
    if (const auto part = trim(text.substr(0, comma)); !part.empty()) parts.push_back(part);
    if (comma == std::string_view::npos) return parts;
    text.remove_prefix(comma + 1);
  }
}

Result<JsonPath::Step> JsonPath::parse_filter(std::string_view condition) {
  const std::size_t mark = find_outside(condition, "=!<>");
  Step step{.type = Step::Type::filter};
  step.tested = KEELSON_TRY(parse(condition.substr(0, mark))).steps_;
  if (mark == std::string_view::npos) return step;
  step.comparison = condition.substr(mark, condition.substr(mark + 1, 1) == "=" ? 2 : 1);
  if (step.comparison == "=" || step.comparison == "!") {
    return fail(Code::invalid, "a filter compares with ==, !=, <, <=, > or >=");
  }
  const std::string_view operand = trim(condition.substr(mark + step.comparison.size()));
  const auto text = unquoted(operand);
  const Result<Json> value = text ? Json(*text) : Json::parse(operand);
  if (!value) return fail(Code::invalid, "put " + quote(operand) + " in quotes");
  step.operand = *value;
  return step;
}

Result<JsonPath::Step> JsonPath::parse_bracket(std::string_view inside) {
  if (inside.empty() || inside == "*") return Step{.type = Step::Type::every};
  if (auto name = unquoted(inside)) return Step{.name = *std::move(name)};
  if (const auto index = parse_int(inside)) return Step{.type = Step::Type::index, .from = *index};
  if (inside.starts_with("?(") && inside.ends_with(')')) {
    return parse_filter(inside.substr(2, inside.size() - 3));
  }
  const auto bounds = split(inside, ':');
  const auto is_bound = [](std::string_view bound) { return bound.empty() || parse_int(bound); };
  if (bounds.size() != 2 || !std::ranges::all_of(bounds, is_bound)) {
    return fail(Code::invalid, quote(inside) + " is no index, slice, filter or name in quotes");
  }
  return Step{.type = Step::Type::slice,
              .from = parse_int(bounds[0]).value_or(0),
              .to = parse_int(bounds[1])};
}

Result<JsonPath> JsonPath::parse(std::string_view text) {
  if (text.size() > max_bytes) {
    return fail(Code::limit_exceeded, "a path has at most " + std::to_string(max_bytes) + " bytes");
  }
  std::string_view rest = trim(text);
  if (rest.starts_with('{') && rest.ends_with('}')) rest = trim(rest.substr(1, rest.size() - 2));
  if (rest.starts_with('$') || rest.starts_with('@')) rest.remove_prefix(1);
  const auto refuse = [&](const std::string& why) {
    return fail(Code::invalid, "the path " + quote(text) + " can't be read: " + why);
  };
  JsonPath path;
  bool descends = false;
  while (!rest.empty()) {
    if (rest.starts_with("..")) {
      // Each one multiplies the work by the object's size.
      if (std::exchange(descends, true)) return refuse("it has .. twice");
      path.steps_.push_back({.type = Step::Type::descend});
      rest.remove_prefix(2);
    } else if (rest.starts_with('.')) {
      rest.remove_prefix(1);
    } else if (rest.starts_with('[')) {
      const std::size_t length = find_outside(rest.substr(1), "]");
      if (length == std::string_view::npos) return refuse("a ] is missing");
      auto step = parse_bracket(trim(rest.substr(1, length)));
      if (!step) return refuse(step.error().message);
      path.steps_.push_back(*std::move(step));
      rest.remove_prefix(length + 2);
    } else {
      std::string name;
      for (; !rest.empty() && rest[0] != '.' && rest[0] != '['; rest.remove_prefix(1)) {
        if (std::string_view(" ](){}").find(rest[0]) != std::string_view::npos) {
          return refuse("it has a stray " + quote(rest.substr(0, 1)));
        }
        if (rest[0] == '\\' && rest.size() > 1) rest.remove_prefix(1);
        name += rest[0];
      }
      path.steps_.push_back({name == "*" ? Step::Type::every : Step::Type::member, name});
    }
  }
  return path;
}

void JsonPath::take_step(const Step& step, const Json& value, std::vector<const Json*>& found) {
  const auto size = static_cast<std::int64_t>(value.items().size());
  const auto from_start = [&](std::int64_t index) { return index < 0 ? index + size : index; };
  const auto add_items = [&](std::int64_t from, std::int64_t to) {
    for (std::int64_t i = std::max<std::int64_t>(from, 0); i < std::min(to, size); ++i) {
      found.push_back(&value[static_cast<std::size_t>(i)]);
    }
  };
  switch (step.type) {
    case Step::Type::member:
      if (value.contains(step.name)) found.push_back(&value[step.name]);
      break;
    case Step::Type::every:
      add_children(value, found);
      break;
    case Step::Type::index:
      if (step.from < size) add_items(from_start(step.from), from_start(step.from) + 1);
      break;
    case Step::Type::slice:
      add_items(from_start(step.from), from_start(step.to.value_or(size)));
      break;
    case Step::Type::descend: {
      found.push_back(&value);
      std::vector<const Json*> children;
      add_children(value, children);
      for (const Json* child : children) take_step(step, *child, found);
      break;
    }
    case Step::Type::filter:
      for (const Json& item : value.items()) {
        const auto tested = follow(step.tested, item);
        if (!tested.empty() && compares(*tested[0], step.comparison, step.operand)) {
          found.push_back(&item);
        }
      }
  }
}

std::vector<const Json*> JsonPath::follow(const std::vector<Step>& steps, const Json& root) {
  std::vector<const Json*> values{&root};
  for (const Step& step : steps) {
    std::vector<const Json*> next;
    for (const Json* value : values) take_step(step, *value, next);
    values = std::move(next);
  }
  return values;
}

std::vector<const Json*> JsonPath::select(const Json& root) const { return follow(steps_, root); }

std::optional<std::vector<std::string>> JsonPath::plain_steps() const {
  std::vector<std::string> plain;
  for (const Step& step : steps_) {
    if (step.type == Step::Type::member) {
      plain.push_back(step.name);
    } else if (step.type == Step::Type::every) {
      plain.emplace_back("*");
    } else if (step.type == Step::Type::index && step.from >= 0) {
      plain.push_back(std::to_string(step.from));
    } else {
      return std::nullopt;
    }
  }
  return plain;
}

Result<PathTemplate> PathTemplate::parse(std::string_view text) {
  std::vector<Part> open(1);
  while (!text.empty()) {
    const std::size_t start = text.find('{');
    open.back().body.push_back({.literal = std::string(text.substr(0, start))});
    if (start == std::string_view::npos) break;
    text.remove_prefix(start + 1);
    const std::size_t length = find_outside(text, "}");
    if (length == std::string_view::npos) return fail(Code::invalid, "the template lacks a }");
    const std::string_view action = trim(text.substr(0, length));
    text.remove_prefix(length + 1);

    if (auto literal = unquoted(action)) {
      open.back().body.push_back({.literal = *std::move(literal)});
    } else if (action.starts_with("range ")) {
      if (open.size() > max_nesting) return fail(Code::limit_exceeded, "ranges nest too deeply");
      JsonPath path = KEELSON_TRY(JsonPath::parse(action.substr(6)));
      open.push_back({.path = std::move(path), .repeats = true});
    } else if (action == "end") {
      if (open.size() == 1) return fail(Code::invalid, "the template has {end} without {range}");
      open[open.size() - 2].body.push_back(std::move(open.back()));
      open.pop_back();
    } else {
      JsonPath path = KEELSON_TRY(JsonPath::parse(action));
      open.back().body.push_back({.path = std::move(path)});
    }
  }
  if (open.size() > 1) return fail(Code::invalid, "the template has {range} without {end}");
  PathTemplate parsed;
  parsed.parts_ = std::move(open[0].body);
  return parsed;
}

void PathTemplate::render(const std::vector<Part>& parts, const Json& value, std::string& out) {
  for (const Part& part : parts) {
    out += part.literal;
    if (!part.path) continue;
    std::string_view gap;
    for (const Json* found : part.path->select(value)) {
      if (part.repeats) {
        render(part.body, *found, out);
      } else {
        out.append(std::exchange(gap, " ")).append(plain_text(*found));
      }
    }
  }
}

std::string PathTemplate::render(const Json& root) const {
  std::string out;
  render(parts_, root, out);
  return out;
}

}  // namespace keelson::sync::serve
