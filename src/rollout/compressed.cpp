#include "compressed.h"

#include <array>
#include <memory>

#define ZLIB_CONST
#include <zlib.h>

#include <keelson/core/text.h>

namespace keelson::rollout {
namespace {

constexpr int gzip_window = MAX_WBITS + 16;

// Runs zlib until the stream ends, or until it has nothing more to say about the input.
Result<std::string> pump(z_stream& stream, std::string_view input, int (*step)(z_streamp, int),
                         int flush, std::size_t limit) {
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = static_cast<uInt>(input.size());
  std::string output;
  std::array<char, 16384> chunk{};
  while (true) {
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = chunk.size();
    const int status = step(&stream, flush);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      return fail(Code::invalid, "it is not gzip data; make it with `gzip | base64`");
    }
    output.append(chunk.data(), chunk.size() - stream.avail_out);
    if (output.size() > limit) {
      return fail(Code::limit_exceeded,
                  "it holds more than " + std::to_string(limit >> 20) + " MiB; split the group");
    }
    if (status == Z_STREAM_END || stream.avail_out != 0) return output;
  }
}

}  // namespace

Result<std::string> decompress_field(std::string_view text, std::size_t limit) {
  const std::string bytes = KEELSON_TRY(base64_decode(text));
  z_stream stream{};
  if (inflateInit2(&stream, gzip_window) != Z_OK) return fail(Code::unknown, "out of memory");
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> end(&stream, inflateEnd);
  return pump(stream, bytes, inflate, Z_SYNC_FLUSH, limit);
}

Result<std::string> compress_field(std::string_view text) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, gzip_window, 8, Z_DEFAULT_STRATEGY) !=
      Z_OK) {
    return fail(Code::unknown, "out of memory");
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> end(&stream, deflateEnd);
  return base64_encode(KEELSON_TRY(pump(stream, text, deflate, Z_FINISH, max_decompressed_bytes)));
}

}  // namespace keelson::rollout
