#include "promql.h"

#include <algorithm>
#include <cctype>

#include <keelson/core/text.h>

namespace keelson::test {
namespace {

using Tokens = std::vector<std::string>;

bool is_word_character(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

// Words, strings with their opening quote, and single signs. The last is empty.
Tokens tokens_of(std::string_view text) {
  Tokens tokens;
  for (text = trim(text); !text.empty(); text = trim(text)) {
    const bool quoted = text[0] == '"';
    std::size_t size = 1;
    while (size < text.size() &&
           (quoted ? text[size] != '"'
                   : is_word_character(text[0]) && is_word_character(text[size]))) {
      ++size;
    }
    tokens.emplace_back(text.substr(0, size));
    text.remove_prefix(std::min(text.size(), size + (quoted ? 1 : 0)));
  }
  tokens.emplace_back();
  return tokens;
}

struct Matcher {
  std::string label;
  bool equals = false;
  std::string value;
};

// Reads any `{...}` after `tokens[at]`, and leaves `at` on its end.
std::vector<Matcher> read_matchers(const Tokens& tokens, std::size_t& at) {
  std::vector<Matcher> matchers;
  if (tokens.at(at + 1) != "{") return matchers;
  for (at += 2; tokens.at(at) != "}"; ++at) {
    const std::string& token = tokens[at];
    if (is_word_character(token[0])) matchers.push_back({token});
    if (token[0] != '"') continue;
    matchers.back().equals = tokens[at - 2] == matchers.back().label;
    matchers.back().value = token.substr(1);
  }
  return matchers;
}

bool is_among(const std::string& word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::set<std::string> labels_shown(std::string_view text) {
  std::set<std::string> labels;
  const Tokens tokens = tokens_of(text);
  for (std::size_t at = 1; at + 1 < tokens.size(); ++at) {
    if (tokens[at] == "}" && tokens[at + 1] == "}" && tokens[at - 1] != "value") {
      labels.insert(tokens[at - 1]);
    }
  }
  return labels;
}

}  // namespace

void add_samples(Exported& exported, std::string_view scrape) {
  for (const std::string_view line : split(scrape, '\n')) {
    if (line.empty() || line[0] == '#') continue;
    const Tokens tokens = tokens_of(line);
    auto& labels = exported[tokens[0]];
    labels.try_emplace("job");
    labels.try_emplace("instance");
    std::size_t at = 0;
    for (const Matcher& each : read_matchers(tokens, at)) labels[each.label].insert(each.value);
  }
}

std::vector<std::string> unexported(const Exported& exported, const std::string& query,
                                    const std::string& text) {
  std::vector<std::string> missing;
  std::vector<Exported::const_iterator> metrics;
  std::set<std::string> grouped;
  const Tokens tokens = tokens_of(query);
  for (std::size_t at = 0; !tokens[at].empty(); ++at) {
    const std::string& word = tokens[at];
    if (is_among(word, {"by", "on"})) {
      for (at += 2; tokens.at(at) != ")"; ++at) grouped.insert(tokens[at]);
      grouped.erase(",");
      continue;
    }
    if (std::isalpha(static_cast<unsigned char>(word[0])) == 0 ||
        is_among(word, {"and", "or", "unless"}) || is_among(tokens[at + 1], {"(", "by"})) {
      continue;
    }
    const std::vector<Matcher> matchers = read_matchers(tokens, at);
    const auto metric = exported.find(word);
    if (metric == exported.end()) {
      missing.push_back(word);
      continue;
    }
    metrics.push_back(metric);
    for (const Matcher& matcher : matchers) {
      const auto values = metric->second.find(matcher.label);
      if (values == metric->second.end()) {
        missing.push_back(word + '{' + matcher.label + '}');
      } else if (matcher.equals && !values->second.contains(matcher.value)) {
        missing.push_back(word + '{' + matcher.label + '=' + matcher.value + '}');
      }
    }
  }

  std::set<std::string> needed = grouped;
  for (const std::string& label : labels_shown(text)) {
    if (!grouped.empty() && !grouped.contains(label)) missing.push_back("{{" + label + "}}");
    needed.insert(label);
  }
  for (const auto& metric : metrics) {
    for (const std::string& label : needed) {
      if (!metric->second.contains(label)) missing.push_back(metric->first + '{' + label + '}');
    }
  }
  return missing;
}

}  // namespace keelson::test
