#pragma once

#include <optional>
#include <string>

#include "chunk_input.h"
#include "envelope.h"

namespace keelson::detail {

struct PageEnd {
  std::string resource_version;
  std::string continue_token;
};

/// Gives the items of one page of a list while its bytes arrive.
class ListDecoder {
 public:
  ListDecoder(Encoding encoding, TypeName item_type)
      : encoding_(encoding), item_type_(std::move(item_type)) {}

  /// Call `next` until it gives nothing before feeding again. `chunk` must last that long.
  void feed(std::string_view chunk) { input_.feed(chunk); }
  Result<std::optional<Object>> next();

  /// To be called at the end of the body. Fails unless the page was whole.
  Result<PageEnd> finish();

 private:
  enum class Expect { magic, tag, length, payload };

  Result<std::optional<Object>> next_json();
  Result<std::optional<Object>> next_protobuf();
  Result<bool> read_varint();
  Result<> begin_field(std::uint64_t length);
  Result<std::optional<Object>> end_field(std::string_view payload);

  Encoding encoding_;
  TypeName item_type_;
  ChunkInput input_;
  PageEnd end_;
  bool has_metadata_ = false;
  bool named_list_ = false;
  bool complete_ = false;

  JsonMembers members_;

  Expect expect_ = Expect::magic;
  std::uint64_t varint_ = 0;
  unsigned shift_ = 0;
  std::uint64_t tag_ = 0;
  std::size_t length_ = 0;
  bool in_list_ = false;  // And not in the envelope around it.
  std::uint64_t list_left_ = 0;
};

}  // namespace keelson::detail
