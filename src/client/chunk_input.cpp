#include "chunk_input.h"

#include <algorithm>
#include <array>

namespace keelson::detail {
namespace {

bool is_json_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

}  // namespace

Failure item_too_large() {
  return fail(Code::limit_exceeded, "the server sent an object of more than 64 MiB");
}

std::optional<std::string_view> ChunkInput::cut(std::size_t size, bool complete) {
  const std::string_view part = chunk_.substr(0, size);
  chunk_.remove_prefix(part.size());
  if (!gathering_) {
    if (complete) return part;
    gathered_.clear();
    if (gathered_.capacity() > (std::size_t{256} << 10)) gathered_.shrink_to_fit();
  }
  gathered_ += part;
  gathering_ = !complete && !gathered_.empty();
  if (!complete) return std::nullopt;
  return gathered_;
}

std::optional<std::string_view> ChunkInput::take(std::size_t size) {
  const std::size_t missing = size - (gathering_ ? gathered_.size() : 0);
  return cut(missing, chunk_.size() >= missing);
}

std::optional<char> ChunkInput::peek_json() {
  while (!chunk_.empty() && is_json_space(chunk_.front())) chunk_.remove_prefix(1);
  if (chunk_.empty()) return std::nullopt;
  return chunk_.front();
}

Result<std::optional<std::string_view>> ChunkInput::take_json() {
  const std::optional<std::size_t> end = scanner_.scan(chunk_);
  const std::size_t size = end.value_or(chunk_.size());
  if (size + (gathering_ ? gathered_.size() : 0) > max_item_bytes) return item_too_large();
  return cut(size, end.has_value());
}

bool JsonMembers::follow(char c) {
  struct Step {
    Expect from;
    char on;
    Expect to;
  };
  using enum Expect;
  static constexpr auto steps = std::to_array<Step>({
      {object, '{', key},
      {key, '}', object},
      {colon, ':', value},
      {value, '[', item},
      {after_value, ',', key},
      {after_value, '}', object},
      {item, ']', after_value},
      {after_item, ',', item},
      {after_item, ']', after_value},
  });
  if (expect_ == value && key_ != "\"items\"") return false;
  const auto step =
      std::ranges::find_if(steps, [&](const Step& s) { return s.from == expect_ && s.on == c; });
  if (step != steps.end()) expect_ = step->to;
  if (expect_ == item) saw_items_ = true;
  return step != steps.end();
}

Result<std::optional<JsonMembers::Part>> JsonMembers::next(ChunkInput& input) {
  const auto broken = [] {
    return fail(Code::malformed, "the answer is not the JSON of an API server");
  };
  while (true) {
    if (!input.within_piece()) {
      const std::optional<char> c = input.peek_json();
      if (!c) return std::nullopt;
      if (follow(*c)) {
        input.take(1);
        if (between_objects()) return Part{.type = Part::Type::end};
        continue;
      }
      if (expect_ != Expect::value && expect_ != Expect::item &&
          (expect_ != Expect::key || *c != '"')) {
        return broken();
      }
    }
    const auto text = KEELSON_TRY(input.take_json());
    if (!text) return std::nullopt;
    if (text->empty()) return broken();
    if (expect_ == Expect::key) {
      key_ = *text;
      expect_ = Expect::colon;
      continue;
    }
    const bool is_item = expect_ == Expect::item;
    expect_ = is_item ? Expect::after_item : Expect::after_value;
    return Part{is_item ? Part::Type::item : Part::Type::member, key_, *text};
  }
}

}  // namespace keelson::detail
