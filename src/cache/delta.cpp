#include "delta.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cstring>
#include <utility>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <protozero/varint.hpp>

// A delta is the target's size, then steps. Each step is, in varints:
//
//   4 * (number of literal bytes) + Source, the literal bytes, [jump or distance], bytes to copy
//
// Literals stand in for as many bytes of the base, so the usual difference between two siblings,
// a value replaced by one of the same length, needs no jump and no search.

namespace keelson::detail {
namespace {

enum Source : std::uint8_t {
  in_place,
  after_jump,  // Elsewhere in the base.
  earlier,     // In the target itself, as when a name or a digest recurs.
};
constexpr std::size_t source_room = 4;

constexpr std::size_t word_size = sizeof(std::uint64_t);
constexpr std::size_t span_size = 32;

template <class Word = std::uint64_t>
Word load_word(const char* at) {
  Word word;
  std::memcpy(&word, at, sizeof word);
  return word;
}

std::uint64_t scramble(std::uint64_t word) { return word * 0x9e3779b97f4a7c15U; }

// A bit for each of the first 32 bytes that is the same in both. Only `size` bytes are there.
inline std::uint32_t same_bytes(const char* a, const char* b, std::size_t size) {
#ifdef __SSE2__
  const auto half = [&](std::size_t at) {
    return static_cast<std::uint32_t>(_mm_movemask_epi8(
        _mm_cmpeq_epi8(_mm_loadu_si128(reinterpret_cast<const __m128i*>(a + at)),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(b + at)))));
  };
  if (size >= span_size) return half(0) | half(sizeof(__m128i)) << sizeof(__m128i);
#endif
  std::uint32_t same = 0;
  for (std::size_t at = 0; at < std::min(size, span_size); ++at) {
    same |= std::uint32_t{a[at] == b[at]} << at;
  }
  return same;
}

std::size_t common_prefix(const char* a, const char* b, std::size_t size) {
  std::size_t at = 0;
#ifndef __SSE2__
  while (at + span_size <= size && std::memcmp(a + at, b + at, span_size) == 0) at += span_size;
#endif
  for (;; at += span_size) {
    const std::uint32_t same = same_bytes(a + at, b + at, size - at);
    if (same != UINT32_MAX) return at + static_cast<std::size_t>(std::countr_one(same));
  }
}

struct Match {
  std::size_t target = 0;
  std::size_t from = 0;
  std::size_t size = 0;  // 0: there is no match.
  bool own = false;      // `from` is in the target.
};

class DeltaEncoder {
 public:
  DeltaEncoder(std::string_view base, BaseIndex& index, std::string_view target)
      : base_(base), target_(target), index_(index) {}

  // Returns the end of what it wrote, or null. It may write `overshoot` bytes past `limit`.
  static constexpr std::size_t overshoot = std::size_t{4} * protozero::max_varint_length;
  char* encode(char* out, const char* limit) {
    out_ = out;
    put(target_.size());
    while (done_ < target_.size() && out_ <= limit) {
      const auto room = static_cast<std::size_t>(limit - out_);
      Match match = next_match(room);
      if (match.size == 0) match = {target_.size(), aligned(target_.size())};
      if (match.target - done_ > room) return nullptr;
      put_step(match);
    }
    return out_ <= limit ? out_ : nullptr;
  }

 private:
  // The place in the base that corresponds to `at`, if nothing has shifted since the last match.
  [[nodiscard]] std::size_t aligned(std::size_t at) const { return base_done_ + (at - done_); }

  // Where four bytes in a row are the same again, within about the length of a digest.
  [[nodiscard]] std::size_t resumes_in_place() const {
    constexpr std::size_t step = span_size - 3;
    if (base_done_ > base_.size()) return BaseIndex::nowhere;
    const std::size_t both = std::min(target_.size() - done_, base_.size() - base_done_);
    for (std::size_t skip = 0; skip < std::min(both, 3 * step); skip += step) {
      std::uint32_t same =
          same_bytes(target_.data() + done_ + skip, base_.data() + base_done_ + skip, both - skip);
      same &= same >> 1;
      same &= same >> 2;
      if (same != 0) return done_ + skip + static_cast<std::size_t>(std::countr_zero(same));
    }
    return BaseIndex::nowhere;
  }

  // The first match that starts within about `room` bytes.
  Match next_match(std::size_t room) {
    // A copy in place costs two bytes and any other up to five; shorter ones don't pay.
    constexpr std::size_t worth_a_jump = 10;
    const std::size_t resumes = resumes_in_place();
    if (resumes != BaseIndex::nowhere) {
      const Match own = resumes - done_ >= worth_a_jump ? recurrence(done_) : Match();
      if (own.size >= worth_a_jump) return own;
      return grown(resumes, aligned(resumes), false);
    }
    // Where the index has every word, a match that is long enough can't fall between two probes.
    const std::size_t step = index_.complete() ? worth_a_jump - word_size + 1 : 1;
    for (std::size_t at = done_; at + word_size <= target_.size() && at - done_ <= room;
         at += step) {
      const std::size_t from = index_.find(base_, load_word(target_.data() + at), base_done_);
      const Match match = from != BaseIndex::nowhere ? grown(at, from, false) : Match();
      if (match.size >= worth_a_jump) return match;
      if (const Match own = recurrence(at); own.size >= worth_a_jump) return own;
    }
    return {};
  }

  // An earlier stretch of the target that starts as this one does, and that the base lacked too.
  Match recurrence(std::size_t at) {
    if (at + word_size > target_.size()) return {};
    const std::uint64_t word = load_word(target_.data() + at);
    std::uint32_t& slot = seen_[scramble(word) >> (64 - seen_bits)];
    const std::size_t from = std::exchange(slot, static_cast<std::uint32_t>(at));
    if (from >= at || load_word(target_.data() + from) != word) return {};
    return grown(at, from, true);
  }

  [[nodiscard]] Match grown(std::size_t at, std::size_t from, bool own) const {
    const std::string_view source = own ? target_ : base_;
    // A copy from the target must not overlap what it makes.
    const std::size_t most = std::min(target_.size() - at, (own ? at : base_.size()) - from);
    Match match{at, from, common_prefix(target_.data() + at, source.data() + from, most), own};
    while (match.target > done_ && match.from > 0 && (!own || match.size < at - from) &&
           target_[match.target - 1] == source[match.from - 1]) {
      match = {match.target - 1, match.from - 1, match.size + 1, own};
    }
    return match;
  }

  void put(std::uint64_t number) { out_ += protozero::add_varint_to_buffer(out_, number); }

  void put_step(const Match& match) {
    const std::size_t literals = match.target - done_;
    const auto jump = static_cast<std::int64_t>(match.from - aligned(match.target));
    const Source source = match.own ? earlier : jump != 0 ? after_jump : in_place;
    put(source_room * literals + source);
    out_ = std::copy_n(target_.data() + done_, literals, out_);
    if (source == after_jump) put(protozero::encode_zigzag64(jump));
    if (source == earlier) put(match.target - match.from);
    put(match.size);
    base_done_ = (match.own ? aligned(match.target) : match.from) + match.size;
    done_ = match.target + match.size;
  }

  static constexpr int seen_bits = 8;

  std::string_view base_;
  std::string_view target_;
  BaseIndex& index_;
  std::array<std::uint32_t, std::size_t{1} << seen_bits> seen_{};
  char* out_ = nullptr;
  std::size_t done_ = 0;
  std::size_t base_done_ = 0;
};

}  // namespace

std::size_t BaseIndex::slot_of(std::uint64_t word) const { return scramble(word) >> shift_; }

void BaseIndex::build(std::string_view base, std::size_t least_stride) {
  constexpr std::size_t most_places = 16384;
  stride_ = std::max(least_stride, base.size() / most_places + 1);
  finds_ = 0;
  const std::size_t places = base.size() < word_size ? 0 : (base.size() - word_size) / stride_ + 1;
  first_.assign(std::bit_ceil(places + 1) * 4, 0);
  next_.resize(places + 1);
  shift_ = 64 - std::countr_zero(first_.size());
  for (std::size_t place = places; place > 0; --place) {
    next_[place] = std::exchange(first_[slot_of(load_word(base.data() + (place - 1) * stride_))],
                                 static_cast<std::uint16_t>(place));
  }
}

std::size_t BaseIndex::find(std::string_view base, std::uint64_t word, std::size_t from) {
  constexpr std::size_t first_stride = 4;
  if (first_.empty()) build(base, first_stride);
  if (stride_ == first_stride && ++finds_ > base.size()) build(base, 1);
  constexpr int most_tries = 32;
  std::size_t found = nowhere;
  std::size_t place = first_[slot_of(word)];
  for (int tries = 0; place != 0 && tries < most_tries; ++tries, place = next_[place]) {
    const std::size_t at = (place - 1) * stride_;
    if (load_word(base.data() + at) != word) continue;
    found = at;
    if (at >= from) break;
  }
  return found;
}

bool append_delta(std::string_view base, BaseIndex& index, std::string_view target,
                  std::size_t limit, std::string& out) {
  // No step takes more than twice what it makes.
  limit = std::min(limit, 2 * target.size() + DeltaEncoder::overshoot);
  const std::size_t start = out.size();
  out.resize(start + limit + DeltaEncoder::overshoot);
  char* const begin = out.data() + start;
  const char* const end = DeltaEncoder(base, index, target).encode(begin, begin + limit);
  out.resize(end != nullptr ? static_cast<std::size_t>(end - out.data()) : start);
  return end != nullptr;
}

std::string apply_delta(std::string_view base, std::string_view delta) {
  const char* at = delta.data();
  const char* const end = at + delta.size();
  const auto take = [&] { return protozero::decode_varint(&at, end); };
  std::string target(take(), '\0');
  std::size_t done = 0;
  std::size_t from = 0;
  while (at < end) {
    const std::uint64_t header = take();
    const std::size_t literals = header / source_room;
    const std::size_t source = header % source_room;
    assert(literals <= target.size() - done);
    std::memcpy(target.data() + done, at, literals);
    at += literals;
    done += literals;
    from += literals;
    if (source == after_jump) from += static_cast<std::size_t>(protozero::decode_zigzag64(take()));
    const std::size_t distance = source == earlier ? take() : 0;
    const std::size_t copied = take();
    if (copied == 0) continue;
    assert(copied <= target.size() - done);
    assert(source == earlier ? copied <= distance && distance <= done
                             : from + copied <= base.size());
    std::memcpy(target.data() + done,
                source == earlier ? target.data() + done - distance : base.data() + from, copied);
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
