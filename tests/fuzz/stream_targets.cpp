// The framing of lists and watches. An input that starts with `{` is JSON, any other protobuf.

#include <vector>

#include "client/event_decoder.h"
#include "client/list_decoder.h"
#include "targets.h"

namespace keelson::fuzz {
namespace {

Encoding encoding_of(std::string_view body) {
  return body.starts_with('{') ? Encoding::json : Encoding::protobuf;
}

std::string summary_of(const Object& object) { return object.bytes(); }

std::string summary_of(const WatchEvent<>& event) {
  return std::to_string(static_cast<int>(event.type)) + event.object.bytes();
}

// Each chunk is freed once it is used up, so that a view which outlives it is seen.
template <class Decoder>
Result<std::string> decode_in_chunks(Decoder& decoder, std::string_view body, std::size_t step) {
  std::string seen;
  for (std::size_t at = 0; at < body.size(); at += step) {
    const std::string_view part = body.substr(at, step);
    const std::vector<char> chunk(part.begin(), part.end());
    decoder.feed({chunk.data(), chunk.size()});
    while (const auto next = KEELSON_TRY(decoder.next())) seen += summary_of(*next) + '\n';
  }
  return seen;
}

Result<std::string> decode_list(std::string_view body, std::size_t step) {
  detail::ListDecoder decoder(encoding_of(body), {"v1", "ConfigMap"});
  const std::string seen = KEELSON_TRY(decode_in_chunks(decoder, body, step));
  const detail::PageEnd end = KEELSON_TRY(decoder.finish());
  return seen + end.resource_version + '\n' + end.continue_token;
}

Result<std::string> decode_watch(std::string_view body, std::size_t step) {
  detail::EventDecoder decoder(encoding_of(body), {"v1", "ConfigMap"});
  std::string seen = KEELSON_TRY(decode_in_chunks(decoder, body, step));
  KEELSON_TRY(decoder.finish());
  return seen;
}

/// The outcome, which may not depend on how the bytes arrive.
template <class Decode>
Result<std::string> in_any_chunks(Decode decode, std::string_view body) {
  auto whole = decode(body, body.size());
  const auto pieces = decode(body, 1 + body.size() % 13);
  require(whole ? pieces && *pieces == *whole : failed_with(pieces, whole.error().code));
  return whole;
}

}  // namespace

bool check_list(std::string_view input) {
  const auto whole = in_any_chunks(decode_list, input);
  if (!whole) return refused(whole.error());
  // A cut may take only what follows the list, or a cache would drop the rest of its objects.
  const auto cut = decode_list(input.substr(0, input.size() * 3 / 4), input.size());
  require(!cut || *cut == *whole);
  return true;
}

bool check_watch(std::string_view input) {
  const auto whole = in_any_chunks(decode_watch, input);
  if (!whole) return refused(whole.error());
  // A cut gives an error or the first events, and never one that wasn't sent.
  const auto cut = decode_watch(input.substr(0, input.size() / 2), input.size());
  require(!cut || whole->starts_with(*cut));
  return true;
}

}  // namespace keelson::fuzz
