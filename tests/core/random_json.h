#pragma once

#include <array>
#include <cmath>
#include <random>
#include <string>

#include <keelson/core/json.h>

namespace keelson::test {

/// Seeded values whose strings are made of what means something to JSON or YAML.
class RandomJson {
 public:
  explicit RandomJson(unsigned seed, bool nulls = true) : random_(seed), nulls_(nulls) {}

  Json object(int depth = 3) {
    Json result = Json::object();
    for (auto count = below(5); count > 0; --count) result[text(2)] = value(depth - 1);
    return result;
  }

  Json value(int depth = 3) {
    switch (below(depth > 0 ? 9 : 6)) {
      case 0:
        return nulls_ && below(2) == 0 ? Json() : Json(below(2) == 0);
      case 1:
        return static_cast<std::int64_t>(random_()) >> below(64);
      case 2:
        return std::ldexp(static_cast<double>(below(2000)) - 1000,
                          static_cast<int>(below(200)) - 100);
      case 3:
      case 4:
      case 5:
        return text(5);
      case 6: {
        Json result = Json::array();
        for (auto count = below(4); count > 0; --count) result.push_back(value(depth - 1));
        return result;
      }
      default:
        return object(depth);
    }
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }

  std::string text(std::size_t most_pieces) {
    static constexpr std::array pieces{
        "a",  "b",    "no",     "~",      "null",   "0",      "1",          "7",   "0x", "e",
        ".",  "_",    "-",      "---",    ":",      " ",      "#",          "'",   "\"", "\\",
        "\n", "\r",   "\t",     "<<",     "*",      "&",      "{",          "[",   "|",  "!",
        "%",  "\x1b", "\u0085", "\u2028", "\uFEFF", "\u00e9", "\U0001F600", ".inf"};
    std::string result;
    for (auto count = below(most_pieces + 1); count > 0; --count) {
      result += pieces[below(pieces.size())];
    }
    return result;
  }

  std::mt19937_64 random_;
  bool nulls_;
};

}  // namespace keelson::test
