#include <bit>
#include <cstdint>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <keelson/api/json_scanner.h>

namespace keelson::detail {
namespace {

constexpr std::size_t block_size = 64;

// A bit for each byte of a block.
struct BlockMarks {
  std::uint64_t quotes = 0;
  std::uint64_t backslashes = 0;
  std::uint64_t opening = 0;
  std::uint64_t closing = 0;
};

// Square brackets differ from braces by this bit alone.
constexpr char brace_bit = 0x20;

BlockMarks mark_block(const char* block) {
  BlockMarks marks;
#ifdef __SSE2__
#pragma GCC unroll 4
  for (std::size_t at = 0; at < block_size; at += sizeof(__m128i)) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(block + at));
    const __m128i braces = _mm_or_si128(bytes, _mm_set1_epi8(brace_bit));
    const auto where = [at](__m128i in, char wanted) {
      return static_cast<std::uint64_t>(
                 _mm_movemask_epi8(_mm_cmpeq_epi8(in, _mm_set1_epi8(wanted))))
             << at;
    };
    marks.quotes |= where(bytes, '"');
    marks.backslashes |= where(bytes, '\\');
    marks.opening |= where(braces, '{');
    marks.closing |= where(braces, '}');
  }
#else
  for (std::size_t at = 0; at < block_size; ++at) {
    marks.quotes |= std::uint64_t{block[at] == '"'} << at;
    marks.backslashes |= std::uint64_t{block[at] == '\\'} << at;
    marks.opening |= std::uint64_t{(block[at] | brace_bit) == '{'} << at;
    marks.closing |= std::uint64_t{(block[at] | brace_bit) == '}'} << at;
  }
#endif
  return marks;
}

// Each bit becomes the parity of itself and those below it.
std::uint64_t running_parity(std::uint64_t bits) {
#pragma GCC unroll 6
  for (unsigned shift = 1; shift < block_size; shift *= 2) bits ^= bits << shift;
  return bits;
}

}  // namespace

std::optional<std::size_t> JsonScanner::scan(std::string_view text) {
  for (std::size_t at = 0; at < text.size();) {
    // Outside brackets, more than a bracket can end the value.
    const bool whole_block = depth_ > 0 && text.size() - at >= block_size;
    const std::size_t size = whole_block ? block_size : depth_ > 0 ? text.size() - at : 1;
    const auto end = whole_block ? scan_block(text.data() + at) : scan_bytes(text.substr(at, size));
    if (end) return at + *end;
    at += size;
  }
  return std::nullopt;
}

std::optional<std::size_t> JsonScanner::scan_bytes(std::string_view text) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (escaped_ || c == '\\') {
      escaped_ = !escaped_;
    } else if (c == '"') {
      in_string_ = !in_string_;
      if (!in_string_ && depth_ == 0) return i + 1;
    } else if (in_string_) {
      continue;
    } else if (c == '{' || c == '[') {
      ++depth_;
    } else if (c == '}' || c == ']') {
      if (depth_ == 0) return i;
      if (--depth_ == 0) return i + 1;
    } else if (depth_ == 0 && (c == ',' || c == ' ' || c == '\n' || c == '\r' || c == '\t')) {
      return i;
    }
  }
  return std::nullopt;
}

std::optional<std::size_t> JsonScanner::scan_block(const char* block) {
  const BlockMarks marks = mark_block(block);
  std::uint64_t escaped = escaped_ ? 1 : 0;
  escaped_ = false;
  for (std::uint64_t left = marks.backslashes & ~escaped; left != 0;) {
    const std::uint64_t backslash = left & -left;
    escaped |= backslash << 1;
    escaped_ = backslash << 1 == 0;
    left &= ~(backslash | backslash << 1);
  }
  const std::uint64_t quoted =
      running_parity(marks.quotes & ~escaped) ^ (in_string_ ? ~std::uint64_t{0} : 0);
  in_string_ = quoted >> (block_size - 1) != 0;

  std::size_t depth = depth_;
  for (std::uint64_t left = (marks.opening | marks.closing) & ~quoted & ~escaped; left != 0;
       left &= left - 1) {
    const auto at = static_cast<std::size_t>(std::countr_zero(left));
    depth += 2 * (marks.opening >> at & 1) - 1;
    if (depth == 0) {
      *this = {};
      return at + 1;
    }
  }
  depth_ = depth;
  return std::nullopt;
}

}  // namespace keelson::detail
