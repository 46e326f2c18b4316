#include "snapshot.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <vector>

#include <keelson/core/hex.h>
#include <keelson/net/crypto.h>

#include "bytes.h"

namespace keelson::etcd::backup {
namespace {

/// The file format of bbolt, version 2, as little-endian machines write it.
namespace bolt {

constexpr std::uint64_t magic = 0xED0CDAED;
constexpr std::size_t header = 16;   // Of a page: id, flags, count, overflow.
constexpr std::size_t element = 16;  // Of a branch or a leaf.
constexpr std::size_t meta_size = 64;
constexpr std::uint64_t branch = 1;
constexpr std::uint64_t leaf = 2;
constexpr int max_depth = 64;
constexpr std::uint64_t max_node = std::uint64_t{1} << 30;

Failure damaged(const std::string& what) {
  return fail(Code::malformed, "its database is damaged: " + what);
}

std::uint64_t number(std::string_view bytes, std::size_t at, std::size_t width) {
  std::uint64_t value = 0;
  for (std::size_t i = width; i-- > 0;) {
    value = value << 8U | static_cast<unsigned char>(bytes[at + i]);
  }
  return value;
}

struct Meta {
  std::uint64_t page_size = 0;
  std::uint64_t root = 0;
  std::uint64_t pages = 0;
  std::uint64_t transaction = 0;
};

std::optional<Meta> read_meta(const InputFile& file, std::uint64_t offset) {
  const auto bytes = file.read(offset + header, meta_size);
  if (!bytes || number(*bytes, 0, 4) != magic || number(*bytes, 4, 4) != 2) return std::nullopt;
  std::uint64_t fnv = 0xcbf29ce484222325;
  for (std::size_t i = 0; i < 56; ++i) fnv = (fnv ^ number(*bytes, i, 1)) * 0x100000001b3;
  const Meta meta{number(*bytes, 8, 4), number(*bytes, 16, 8), number(*bytes, 40, 8),
                  number(*bytes, 48, 8)};
  if (fnv != number(*bytes, 56, 8) || meta.page_size < 512 ||
      !std::has_single_bit(meta.page_size)) {
    return std::nullopt;
  }
  return meta;
}

/// Visits every bucket, and finds the revision as etcd does when it starts.
class Walk {
 public:
  Walk(const InputFile& file, const Meta& meta) : file_(file), meta_(meta), seen_(meta.pages) {}

  Result<std::int64_t> revision() {
    Bucket root;
    KEELSON_TRY(visit_page(meta_.root, root, 0));
    if (!has_keys_) return damaged("it has no bucket of keys");
    return revision_;
  }

 private:
  struct Bucket {
    std::string_view name;
    std::string last_key;
  };

  Result<> visit_page(std::uint64_t id, Bucket& bucket, int depth) {
    const auto bad = [&](const char* how) { return damaged("page " + std::to_string(id) + how); };
    if (id < 2 || id >= meta_.pages) return bad(" is out of range");
    std::string page = KEELSON_TRY(file_.read(id * meta_.page_size, meta_.page_size));
    if (number(page, 0, 8) != id) return bad(" holds something else");
    const std::uint64_t span = number(page, 12, 4) + 1;
    if (span > meta_.pages - id || span * meta_.page_size > max_node) return bad(" is too long");
    for (std::uint64_t i = id; i < id + span; ++i) {
      if (seen_[i]) return bad(" is used twice");
      seen_[i] = true;
    }
    if (span > 1) page = KEELSON_TRY(file_.read(id * meta_.page_size, span * meta_.page_size));
    return visit_node(page, bucket, depth);
  }

  Result<> visit_node(std::string_view node, Bucket& bucket, int depth) {
    if (depth > max_depth) return damaged("a tree is too deep");
    if (node.size() < header) return damaged("a bucket is cut short");
    const std::uint64_t kind = number(node, 8, 2);
    const std::size_t end = header + number(node, 10, 2) * element;
    if ((kind != branch && kind != leaf) || end > node.size()) {
      return damaged("a page is neither a branch nor a leaf");
    }
    std::uint64_t used = end;
    for (std::size_t at = header; at < end; at += element) {
      if (kind == branch) {
        KEELSON_TRY(visit_page(number(node, at + 8, 8), bucket, depth + 1));
        continue;
      }
      const std::uint64_t start = at + number(node, at + 4, 4);
      const std::uint64_t key_size = number(node, at + 8, 4);
      const std::uint64_t value_size = number(node, at + 12, 4);
      if (start < used || start + key_size + value_size > node.size()) {
        return damaged("an entry is out of place");
      }
      used = start + key_size + value_size;
      const std::string_view key = node.substr(start, key_size);
      const std::string_view value = node.substr(start + key_size, value_size);
      if (key <= bucket.last_key) return damaged("its keys are out of order");
      bucket.last_key = key;
      if ((number(node, at, 4) & 1U) != 0) {
        KEELSON_TRY(visit_bucket(key, value, depth + 1));
      } else if (bucket.name == "key") {
        note_revision(key);
      } else if (bucket.name == "meta" && key.ends_with("CompactRev")) {
        note_revision(value);  // Compaction may have removed the last entry, a deletion.
      }
    }
    return {};
  }

  Result<> visit_bucket(std::string_view name, std::string_view value, int depth) {
    if (value.size() < header) return damaged("a bucket is cut short");
    has_keys_ = has_keys_ || name == "key";
    Bucket bucket{name};
    const std::uint64_t root = number(value, 0, 8);
    // A small bucket has its page inside its value.
    return root == 0 ? visit_node(value.substr(header), bucket, depth)
                     : visit_page(root, bucket, depth);
  }

  void note_revision(std::string_view big_endian) {
    std::uint64_t main = 0;
    for (const char byte : big_endian.substr(0, 8)) {
      main = main << 8U | static_cast<unsigned char>(byte);
    }
    revision_ = std::max(revision_, static_cast<std::int64_t>(main));
  }

  const InputFile& file_;
  Meta meta_;
  std::vector<bool> seen_;
  bool has_keys_ = false;
  std::int64_t revision_ = 1;
};

Result<std::int64_t> check(const InputFile& file, std::uint64_t size) {
  // A snapshot's two first pages are written afresh, so both must be sound.
  const std::optional<Meta> first = read_meta(file, 0);
  const std::optional<Meta> second = first ? read_meta(file, first->page_size) : std::nullopt;
  if (!second) return damaged("it has no valid header");
  const Meta& meta = second->transaction > first->transaction ? *second : *first;
  if (meta.pages > size / meta.page_size) return damaged("pages are missing from its end");
  return Walk(file, meta).revision();
}

}  // namespace bolt
}  // namespace

Result<SnapshotFacts> check_snapshot(const std::string& path) {
  const InputFile file = KEELSON_TRY(InputFile::open(path));
  if (file.size() % 512 != net::Sha256::size) {
    return fail(Code::malformed, "it doesn't end in a checksum, so it has been cut short");
  }
  const std::uint64_t size = file.size() - net::Sha256::size;
  const std::string checksum = KEELSON_TRY(file.read(size, net::Sha256::size));
  net::Sha256 database;
  net::Sha256 whole;
  KEELSON_TRY(file.stream(size, [&](std::string_view piece) -> Result<> {
    database.add(piece);
    whole.add(piece);
    return {};
  }));
  if (database.finish() != checksum) return fail(Code::malformed, "its checksum doesn't match");
  whole.add(checksum);
  const std::int64_t revision = KEELSON_TRY(bolt::check(file, size));
  return SnapshotFacts{revision, static_cast<std::int64_t>(file.size()),
                       hex_encode(whole.finish())};
}

}  // namespace keelson::etcd::backup
