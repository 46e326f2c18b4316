#include "interpolation.h"

#include <algorithm>

namespace keelson::scheduler::nomad {
namespace {

// No argument or variable can hold a NUL, so these never clash with real text.
constexpr std::string_view opening{"\0<", 2};
constexpr std::string_view closing{"\0>", 2};
constexpr std::string_view dollar_variable = "${NOMAD_META_keelson_dollar}";

bool skip(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// The length of the variable's name at the start of `text`, if `end` follows it, and else 0.
std::size_t name_length(std::string_view text, char end) {
  const auto* after = std::ranges::find_if_not(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.';
  });
  return after != text.end() && *after == end ? after - text.begin() : 0;
}

template <class Escape>
std::string with_placeholders(std::string_view text, const Escape& escape) {
  std::string out;
  while (!text.empty()) {
    if (skip(text, opening)) {
      out += "${";
    } else if (skip(text, closing)) {
      out += '}';
    } else {
      escape(text, out);
    }
  }
  return out;
}

std::string from_nomad(std::string_view text, bool driver) {
  std::string out;
  bool after_dollar = false;  // A literal one, which is doubled only where it would be misread.
  const auto put = [&](char c) {
    if (after_dollar && (c == '$' || c == '(')) out += '$';
    out += c;
    after_dollar = c == '$';
  };
  while (!text.empty()) {
    const std::size_t length = text.starts_with("${") ? name_length(text.substr(2), '}') : 0;
    if (skip(text, driver ? R"(${"$"})" : dollar_variable)) {
      put('$');
    } else if (driver && skip(text, R"(${"%"})")) {
      put('%');
    } else if (driver && (text.starts_with("$${") || text.starts_with("%%{"))) {
      put(text.front());
      put('{');
      text.remove_prefix(3);
    } else if (length > 0) {
      put('$');
      out.append("(").append(text.substr(2, length)).append(")");
      after_dollar = false;
      text.remove_prefix(length + 3);
    } else {
      put(text.front());
      text.remove_prefix(1);
    }
  }
  return out;
}

}  // namespace

std::string placeholder(std::string_view name) {
  return std::string(opening).append(name).append(closing);
}

void add_placeholders(std::string_view text, StringMap& variables) {
  for (std::size_t at = 0; (at = text.find("$(", at)) != std::string_view::npos;) {
    at += 2;
    const std::string_view name = text.substr(at, name_length(text.substr(at), ')'));
    for (const std::string_view own : {"NOMAD_", "attr.", "meta.", "node."}) {
      if (name.starts_with(own)) variables.emplace(name, placeholder(name));
    }
  }
}

std::string for_driver(std::string_view text) {
  return with_placeholders(text, [](std::string_view& rest, std::string& out) {
    const std::string_view signs = rest.substr(0, rest.find_first_not_of("$%"));
    if (signs.empty()) out += rest.front();
    rest.remove_prefix(std::max<std::size_t>(signs.size(), 1));
    if (!rest.starts_with('{') && !rest.starts_with(opening)) {
      out += signs;
    } else if (signs.size() == 1 && rest.starts_with('{')) {
      out.append(signs).append(signs);
    } else {
      // Doubling is ambiguous here, so each is a string within an expression.
      for (const char sign : signs) out.append("${\"").append(1, sign).append("\"}");
    }
  });
}

std::string for_environment(std::string_view text) {
  // There is no escape, but what a variable expands to isn't looked at again.
  return with_placeholders(text, [](std::string_view& rest, std::string& out) {
    out += rest.starts_with("${") ? dollar_variable : rest.substr(0, 1);
    rest.remove_prefix(1);
  });
}

std::string keep_references(std::string rendered, std::string_view old) {
  for (std::size_t at = 0; (at = old.find("${", at)) != std::string_view::npos; at += 2) {
    const std::string name(old.substr(at + 2, name_length(old.substr(at + 2), '}')));
    if (name.empty() || (at > 0 && old[at - 1] == '$')) continue;
    const std::string unresolved = "$(" + name + ")";
    for (std::size_t use = 0; (use = rendered.find(unresolved, use)) != std::string::npos;) {
      rendered[use + 1] = '{';
      rendered[use + unresolved.size() - 1] = '}';
    }
  }
  return rendered;
}

std::string from_driver(std::string_view text) { return from_nomad(text, true); }
std::string from_environment(std::string_view text) { return from_nomad(text, false); }

}  // namespace keelson::scheduler::nomad
