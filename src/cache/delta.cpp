#include "delta.h"

#include <algorithm>
#include <bit>
#include <cassert>
#include <cstdint>
#include <cstring>
#include <optional>
#include <vector>

#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

// A delta is the target's size, then steps. Each step is, in varints:
//
//   2 * (number of literal bytes) + (1 if a jump follows), the literal bytes, [jump], bytes to copy
//
// Literals stand in for as many bytes of the base, so the usual difference between two siblings,
// a value replaced by one of the same length, needs no jump and no search.

namespace keelson::detail {
namespace {

constexpr std::size_t word_size = sizeof(std::uint64_t);

template <class Word = std::uint64_t>
Word load_word(const char* at) {
  Word word;
  std::memcpy(&word, at, sizeof word);
  return word;
}

std::size_t common_prefix(std::string_view a, std::string_view b) {
  const std::size_t size = std::min(a.size(), b.size());
  constexpr std::size_t block = 4 * word_size;
  std::size_t at = 0;
  while (at + block <= size && std::memcmp(a.data() + at, b.data() + at, block) == 0) at += block;
  while (at + word_size <= size && load_word(a.data() + at) == load_word(b.data() + at)) {
    at += word_size;
  }
  while (at < size && a[at] == b[at]) ++at;
  return at;
}

// Finds a word of the base by its content. It samples the base, and is built only when needed.
class WordIndex {
 public:
  explicit WordIndex(std::string_view base) : base_(base) {}

  std::optional<std::size_t> find(std::uint64_t word) {
    if (base_.size() < word_size) return std::nullopt;
    if (slots_.empty()) build();
    const std::size_t at = slots_[slot_of(word)];
    if (load_word(base_.data() + at) != word) return std::nullopt;
    return at;
  }

 private:
  static constexpr std::size_t stride = 4;

  [[nodiscard]] std::size_t slot_of(std::uint64_t word) const {
    return (word * 0x9e3779b97f4a7c15U) >> shift_;
  }

  void build() {
    const std::size_t last = std::min<std::size_t>(base_.size() - word_size, UINT32_MAX);
    slots_.resize(std::bit_ceil(last / stride + 2) * 2);
    shift_ = 64 - std::countr_zero(slots_.size());
    for (std::size_t at = 0; at <= last; at += stride) {
      slots_[slot_of(load_word(base_.data() + at))] = static_cast<std::uint32_t>(at);
    }
  }

  std::string_view base_;
  std::vector<std::uint32_t> slots_;
  int shift_ = 0;
};

struct Match {
  std::size_t target = 0;
  std::size_t base = 0;
  std::size_t size = 0;
};

class DeltaEncoder {
 public:
  DeltaEncoder(std::string_view base, std::string_view target)
      : base_(base), target_(target), index_(base) {}

  bool encode(std::size_t limit, std::string& out) {
    const std::size_t start = out.size();
    protozero::add_varint_to_buffer(&out, target_.size());
    while (done_ < target_.size() && out.size() - start <= limit) {
      const std::size_t room = limit - (out.size() - start);
      const auto match = next_match(room);
      if (!match && target_.size() - done_ > room) return false;
      append_step(match.value_or(Match{target_.size(), aligned(target_.size()), 0}), out);
    }
    return out.size() - start <= limit;
  }

 private:
  // The place in the base that corresponds to `at`, if nothing has shifted since the last match.
  [[nodiscard]] std::size_t aligned(std::size_t at) const { return base_done_ + (at - done_); }

  // The usual case, without the index: a value no longer than a digest kept its length.
  [[nodiscard]] std::optional<Match> resume_in_place(std::size_t room) const {
    constexpr std::size_t longest_value = 72;
    if (base_done_ > base_.size()) return std::nullopt;
    const std::size_t both = std::min(target_.size() - done_, base_.size() - base_done_);
    const char* const ours = target_.data() + done_;
    const char* const theirs = base_.data() + base_done_;
    const std::size_t reach = std::min(longest_value, room);
    for (std::size_t skip = 0; skip <= reach && skip + sizeof(std::uint32_t) <= both; ++skip) {
      if (load_word<std::uint32_t>(ours + skip) == load_word<std::uint32_t>(theirs + skip)) {
        return grown(done_ + skip, base_done_ + skip);
      }
    }
    return std::nullopt;
  }

  // The first match that starts within `room` bytes.
  std::optional<Match> next_match(std::size_t room) {
    if (const auto match = resume_in_place(room)) return match;
    // A copy in place costs two bytes and one with a jump up to five; shorter ones don't pay.
    constexpr std::size_t worth_a_jump = 10;
    for (std::size_t at = done_; at + word_size <= target_.size() && at - done_ <= room; ++at) {
      const char* here = target_.data() + at;
      const std::size_t in_place = aligned(at);
      if (in_place + sizeof(std::uint32_t) <= base_.size() &&
          load_word<std::uint32_t>(here) == load_word<std::uint32_t>(base_.data() + in_place)) {
        return grown(at, in_place);
      }
      if (const auto elsewhere = index_.find(load_word(here))) {
        const Match match = grown(at, *elsewhere);
        if (match.size >= worth_a_jump) return match;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] Match grown(std::size_t at, std::size_t from) const {
    Match match{at, from, common_prefix(target_.substr(at), base_.substr(from))};
    while (match.target > done_ && match.base > 0 &&
           target_[match.target - 1] == base_[match.base - 1]) {
      match = {match.target - 1, match.base - 1, match.size + 1};
    }
    return match;
  }

  void append_step(const Match& match, std::string& out) {
    const std::size_t literals = match.target - done_;
    const auto jump = static_cast<std::int64_t>(match.base - aligned(match.target));
    protozero::add_varint_to_buffer(&out, 2 * literals + (jump != 0 ? 1 : 0));
    out += target_.substr(done_, literals);
    if (jump != 0) protozero::add_varint_to_buffer(&out, protozero::encode_zigzag64(jump));
    protozero::add_varint_to_buffer(&out, match.size);
    done_ = match.target + match.size;
    base_done_ = match.base + match.size;
  }

  std::string_view base_;
  std::string_view target_;
  WordIndex index_;
  std::size_t done_ = 0;
  std::size_t base_done_ = 0;
};

}  // namespace

bool append_delta(std::string_view base, std::string_view target, std::size_t limit,
                  std::string& out) {
  const std::size_t start = out.size();
  if (DeltaEncoder(base, target).encode(limit, out)) return true;
  out.resize(start);
  return false;
}

std::string apply_delta(std::string_view base, std::string_view delta) {
  const char* at = delta.data();
  const char* const end = at + delta.size();
  std::string target(protozero::decode_varint(&at, end), '\0');
  std::size_t done = 0;
  std::size_t from = 0;
  while (at < end) {
    const std::uint64_t header = protozero::decode_varint(&at, end);
    const std::size_t literals = header / 2;
    assert(literals <= target.size() - done);
    std::memcpy(target.data() + done, at, literals);
    at += literals;
    done += literals;
    from += literals;
    if (header % 2 != 0) {
      from +=
          static_cast<std::size_t>(protozero::decode_zigzag64(protozero::decode_varint(&at, end)));
    }
    const std::size_t copied = protozero::decode_varint(&at, end);
    if (copied == 0) continue;
    assert(from + copied <= base.size() && copied <= target.size() - done);
    std::memcpy(target.data() + done, base.data() + from, copied);
    done += copied;
    from += copied;
  }
  assert(done == target.size());
  return target;
}

std::size_t delta_target_size(std::string_view delta) {
  const char* at = delta.data();
  return protozero::decode_varint(&at, at + delta.size());
}

}  // namespace keelson::detail
