#include <algorithm>
#include <random>

#include <xxhash.h>

#include <keelson/core/hash.h>

#include "random.h"

namespace keelson {
namespace {

// No vowels, and no digits that pass for one.
constexpr std::string_view name_alphabet = "bcdfghjklmnpqrstvwxz2456789";

}  // namespace

std::uint64_t detail::random_bits() {
  thread_local const std::uint64_t seed = [] {
    std::random_device device;
    return std::uint64_t{device()} << 32 | device();
  }();
  thread_local std::uint64_t counter = 0;
  ++counter;
  return XXH3_64bits_withSeed(&counter, sizeof counter, seed);
}

std::uint64_t hash64(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::string short_hash(std::string_view bytes, std::size_t length) {
  std::uint64_t hash = hash64(bytes);
  std::string text(std::min<std::size_t>(length, 13), ' ');
  for (char& c : text) {
    c = name_alphabet[hash % name_alphabet.size()];
    hash /= name_alphabet.size();
  }
  return text;
}

std::string random_suffix(std::size_t length) {
  std::string text(length, ' ');
  for (char& c : text) c = name_alphabet[detail::random_bits() % name_alphabet.size()];
  return text;
}

}  // namespace keelson
