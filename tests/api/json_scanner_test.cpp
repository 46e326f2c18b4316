#include <random>
#include <string>

#include <gtest/gtest.h>

#include <keelson/api/json_scanner.h>
#include <keelson/core/json.h>

namespace keelson::detail {
namespace {

std::optional<std::size_t> scan_in_parts(std::string_view text, std::size_t part) {
  JsonScanner scanner;
  for (std::size_t at = 0; at < text.size(); at += part) {
    if (const auto end = scanner.scan(text.substr(at, part))) return at + *end;
  }
  return std::nullopt;
}

std::string punctuation(std::mt19937& random, std::size_t size) {
  constexpr std::string_view alphabet = R"(\\\""{}[[]], a;=)";
  std::string text(size, ' ');
  for (char& c : text) c = alphabet[random() % alphabet.size()];
  return text;
}

Json nested_punctuation(std::mt19937& random, int depth) {
  if (depth == 0) return punctuation(random, random() % 90);
  Json json = random() % 2 == 0 ? Json::array() : Json::object();
  for (auto left = random() % 4; left > 0; --left) {
    Json inner = nested_punctuation(random, depth - 1);
    (json.is_array() ? json[json.size()] : json[punctuation(random, 5)]) = std::move(inner);
  }
  return json;
}

TEST(JsonScanner, finds_the_end_whatever_strings_hold_and_wherever_the_text_is_cut) {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    std::mt19937 random(seed);
    const std::string value = nested_punctuation(random, static_cast<int>(seed % 4)).dump();
    const std::string text = value + punctuation(random, 100);
    for (const std::size_t part : {1U, 63U, 64U, 65U, 200U, 100000U}) {
      ASSERT_EQ(scan_in_parts(text, part), value.size()) << part << ' ' << value;
      ASSERT_EQ(scan_in_parts(value.substr(0, value.size() - 1), part), std::nullopt) << value;
    }
  }
}

TEST(JsonScanner, broken_text_ends_at_the_same_place_however_it_is_cut) {
  for (unsigned seed = 0; seed < 3000; ++seed) {
    std::mt19937 random(seed);
    const std::string text = "[[[[" + punctuation(random, 400);
    ASSERT_EQ(scan_in_parts(text, text.size()), scan_in_parts(text, 1)) << text;
  }
}

}  // namespace
}  // namespace keelson::detail
