#include "delta.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstring>
#include <optional>
#include <utility>

#include <fmt/format.h>

namespace keelson::sync::sql {
namespace {

// A shorter copy takes more room than the bytes that it stands for.
constexpr std::size_t shortest_copy = 16;
constexpr std::size_t index_stride = 8;

std::uint64_t word_at(const char* at) {
  std::uint64_t word = 0;
  std::memcpy(&word, at, sizeof word);
  return word;
}

std::uint64_t stretch_hash(std::string_view text, std::size_t from) {
  const char* at = &text[from];
  return (word_at(at) * 0x9e3779b97f4a7c15U + word_at(at + 8)) * 0xff51afd7ed558ccdU;
}

std::size_t shared_start(std::string_view a, std::string_view b) {
  const std::size_t size = std::min(a.size(), b.size());
  std::size_t at = 0;
  while (at + 128 <= size && std::memcmp(a.data() + at, b.data() + at, 128) == 0) at += 128;
  while (at + 8 <= size && word_at(a.data() + at) == word_at(b.data() + at)) at += 8;
  while (at < size && a[at] == b[at]) ++at;
  return at;
}

class DeltaMaker {
 public:
  DeltaMaker(std::string_view base, const TextIndex* index, std::string_view target,
             std::string& out)
      : base_(base), target_(target), index_(index), out_(out) {}

  bool make(std::size_t limit) {
    out_ = "[";
    while (done_ < target_.size()) {
      if (out_.size() > limit) return false;
      const std::size_t room = limit - out_.size();
      Copy copy = past_a_value();
      if (copy.size == 0) copy = anywhere(room);
      if (copy.at - done_ > room) return false;
      put(copy);
    }
    if (out_.back() == ',') out_.pop_back();
    out_ += ']';
    return out_.size() <= limit;
  }

 private:
  struct Copy {
    std::size_t at = 0;    // In the target.
    std::size_t from = 0;  // In the base.
    std::size_t size = 0;
  };

  [[nodiscard]] bool inside_character(std::size_t at) const {
    return at < target_.size() && (static_cast<unsigned char>(target_[at]) & 0xc0U) == 0x80;
  }

  // All that is the same around these two places, if that is worth a copy.
  [[nodiscard]] Copy grown(std::size_t at, std::size_t from) const {
    std::size_t end = at + shared_start(target_.substr(at), base_.substr(from));
    for (; at > done_ && from > 0 && target_[at - 1] == base_[from - 1]; --at) --from;
    // The strings between copies must be UTF-8.
    for (; at < end && inside_character(at); ++at) ++from;
    while (end > at && inside_character(end)) --end;
    return end - at >= shortest_copy ? Copy{at, from, end - at} : Copy{};
  }

  // Mostly only a value differs, and both texts are alike again at one of their next commas.
  [[nodiscard]] Copy past_a_value() const {
    if (done_ == 0) {
      if (const Copy copy = grown(0, 0); copy.size != 0) return copy;
    }
    constexpr std::size_t longest_value = 160;
    std::size_t at = done_;
    std::size_t from = base_done_;
    for (int commas = 0; commas < 2; ++commas, ++at, ++from) {
      at = target_.substr(0, at + longest_value).find(',', at);
      from = base_.substr(0, from + longest_value).find(',', from);
      if (at == std::string_view::npos || from == std::string_view::npos) break;
      if (const Copy copy = grown(at, from); copy.size != 0) return copy;
    }
    return {};
  }

  // The first copy that starts within about `room` bytes, or else an empty one at the end.
  Copy anywhere(std::size_t room) {
    for (std::size_t at = done_; at + shortest_copy <= target_.size() && at - done_ <= room; ++at) {
      if (index_ == nullptr) index_ = &own_index_.emplace(base_);
      if (index_->find(base_, target_.substr(at)).size == 0) continue;
      // JSON repeats itself, and the best place may only be known a few bytes on.
      Copy best;
      for (std::size_t next = at; next < at + index_stride; ++next) {
        const TextIndex::Match match = index_->find(base_, target_.substr(next));
        if (match.size == 0 || next + match.size <= best.at + best.size) continue;
        if (const Copy copy = grown(next, match.from); copy.size > best.size) best = copy;
      }
      if (best.size != 0) return best;
    }
    return {.at = target_.size()};
  }

  void put(const Copy& copy) {
    if (copy.at > done_) {
      out_ += '"';
      for (const char c : target_.substr(done_, copy.at - done_)) {
        if (static_cast<unsigned char>(c) < 0x20) {
          out_ += fmt::format("\\u{:04x}", static_cast<int>(c));
          continue;
        }
        if (c == '"' || c == '\\') out_ += '\\';
        out_ += c;
      }
      out_ += "\",";
    }
    if (copy.size != 0) {
      put_number('[', copy.from);
      put_number(',', copy.size);
      out_ += "],";
    }
    done_ = copy.at + copy.size;
    base_done_ = copy.from + copy.size;
  }

  void put_number(char before, std::size_t number) {
    std::array<char, 24> digits{before};
    out_.append(digits.data(), std::to_chars(&digits[1], &digits.back(), number).ptr);
  }

  std::string_view base_;
  std::string_view target_;
  const TextIndex* index_;
  std::optional<TextIndex> own_index_;
  std::string& out_;
  std::size_t done_ = 0;
  std::size_t base_done_ = 0;
};

// Each of these takes what it reads off the start of `rest`.
bool take_char(std::string_view& rest, char wanted) {
  if (!rest.starts_with(wanted)) return false;
  rest.remove_prefix(1);
  return true;
}

bool take_number(std::string_view& rest, std::size_t& number, int radix = 10) {
  const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number, radix);
  rest.remove_prefix(static_cast<std::size_t>(end - rest.data()));
  return error == std::errc();
}

bool take_string(std::string_view& rest, std::string& target) {
  for (;;) {
    std::size_t plain = 0;
    while (plain < rest.size() && rest[plain] != '"' && rest[plain] != '\\') ++plain;
    target += rest.substr(0, plain);
    rest.remove_prefix(plain);
    if (take_char(rest, '"')) return true;
    if (!take_char(rest, '\\') || rest.empty()) return false;
    if (take_char(rest, 'u')) {
      std::string_view digits = rest.substr(0, 4);
      std::size_t code = 0;
      if (rest.size() < 4 || !take_number(digits, code, 16) || code >= 0x20) return false;
      target += static_cast<char>(code);
      rest.remove_prefix(4);
    } else {
      if (rest[0] != '"' && rest[0] != '\\') return false;
      target += rest[0];
      rest.remove_prefix(1);
    }
  }
}

bool take_copy(std::string_view& rest, std::string_view base, std::string& target) {
  std::size_t from = 0;
  std::size_t size = 0;
  if (!take_char(rest, '[') || !take_number(rest, from) || !take_char(rest, ',') ||
      !take_number(rest, size) || !take_char(rest, ']') || from > base.size() ||
      size > base.size() - from) {
    return false;
  }
  target += base.substr(from, size);
  return true;
}

}  // namespace

TextIndex::TextIndex(std::string_view base) {
  const std::size_t places =
      base.size() < shortest_copy ? 0 : (base.size() - shortest_copy) / index_stride + 1;
  first_.resize(std::bit_ceil(places + 1) * 2);
  next_.resize(places + 1);
  shift_ = 64 - std::countr_zero(first_.size());
  for (std::size_t place = places; place > 0; --place) {
    std::uint32_t& slot = first_[stretch_hash(base, (place - 1) * index_stride) >> shift_];
    next_[place] = std::exchange(slot, static_cast<std::uint32_t>(place));
  }
}

TextIndex::Match TextIndex::find(std::string_view base, std::string_view wanted) const {
  Match best;
  if (wanted.size() < shortest_copy) return best;
  std::size_t place = first_[stretch_hash(wanted, 0) >> shift_];
  for (int tries = 0; place != 0 && tries < 8; ++tries, place = next_[place]) {
    const std::size_t from = (place - 1) * index_stride;
    if (word_at(base.data() + from) != word_at(&wanted.front())) continue;
    const std::size_t size = shared_start(base.substr(from), wanted);
    if (size >= shortest_copy && size > best.size) best = {from, size};
  }
  return best;
}

bool make_delta(std::string_view base, const TextIndex* index, std::string_view target,
                std::size_t limit, std::string& delta) {
  return DeltaMaker(base, index, target, delta).make(limit);
}

std::string identity_delta(std::size_t size) { return fmt::format("[[0,{}]]", size); }

bool apply_delta(std::string_view base, std::string_view delta, std::string& target) {
  target.clear();
  if (delta == "[]") return true;
  if (!take_char(delta, '[')) return false;
  target.reserve(base.size() + delta.size());
  constexpr std::size_t most = std::size_t{256} << 20;
  do {
    const bool read =
        take_char(delta, '"') ? take_string(delta, target) : take_copy(delta, base, target);
    if (!read || target.size() > most) return false;
  } while (take_char(delta, ','));
  return delta == "]";
}

}  // namespace keelson::sync::sql
