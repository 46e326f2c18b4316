#include "object_json.h"

#include <algorithm>

#include <simdjson.h>

#include <keelson/core/text.h>

namespace keelson::sync::sql {
namespace {

namespace lazy = simdjson::ondemand;

// The document lasts until this thread opens the next.
bool open_lazily(std::string_view json, lazy::document& document) {
  thread_local lazy::parser parser;
  thread_local std::string padded;
  constexpr std::size_t most_kept = std::size_t{256} << 10;
  if (padded.capacity() > most_kept && json.size() < most_kept / 4) {
    parser = lazy::parser();
    std::string().swap(padded);
  }
  padded.reserve(json.size() + simdjson::SIMDJSON_PADDING);
  padded.assign(json);
  return parser.iterate(padded.data(), padded.size(), padded.capacity()).get(document) ==
         simdjson::SUCCESS;
}

bool has_type(lazy::value& value, lazy::json_type wanted) {
  lazy::json_type type{};
  return value.type().get(type) == simdjson::SUCCESS && type == wanted;
}

bool read_raw(lazy::value& value, std::string& text) {
  std::string_view raw;
  if (simdjson::to_json_string(value).get(raw) != simdjson::SUCCESS) return false;
  text = trim(raw);
  return true;
}

bool read_metadata_fields(lazy::object fields, Metadata& metadata) {
  for (auto entry : fields) {
    lazy::field field;
    if (std::move(entry).get(field) != simdjson::SUCCESS) return false;
    const lazy::raw_json_string key = field.key();
    lazy::value& value = field.value();
    if (key == "labels" && has_type(value, lazy::json_type::object)) {
      if (!read_raw(value, metadata.tags.labels)) return false;
    } else if (key == "ownerReferences" && has_type(value, lazy::json_type::array)) {
      if (!read_raw(value, metadata.tags.owners)) return false;
    } else if (key == "creationTimestamp" && has_type(value, lazy::json_type::string)) {
      std::string_view text;
      if (value.get_string().get(text) != simdjson::SUCCESS) return false;
      if (const Result<Time> time = parse_time(text)) metadata.created = *time;
    }
  }
  return true;
}

// Looks for a value at a term's path that passes its test, leaving negation aside.
class FieldSearch {
 public:
  explicit FieldSearch(const FieldTerm& term) : term_(term) {}

  bool holds(lazy::value root) {
    walk(root, term_.path, 0);
    using enum FieldTerm::Operator;
    if (term_.op == exists || term_.op == does_not_exist) return seen_ == (term_.op == exists);
    if (!seen_) test("");
    return hit_ != (term_.op == not_in);
  }

 private:
  void test(std::string_view text) {
    hit_ = hit_ || std::ranges::any_of(term_.values, [&](const std::string& value) {
             return term_.op == FieldTerm::Operator::contains
                        ? text.find(value) != std::string_view::npos
                        : text == value;
           });
  }

  void walk(lazy::value value, std::span<const std::string> path, std::size_t depth) {
    lazy::json_type type{};
    if (depth > Json::max_depth || value.type().get(type) != simdjson::SUCCESS) return;
    if (type == lazy::json_type::array) return walk_items(value, path, depth);
    if (!path.empty()) {
      if (type == lazy::json_type::object) walk_members(value, path, depth);
      return;
    }
    if (type == lazy::json_type::null) return;
    const bool string = type == lazy::json_type::string;
    std::string_view text;
    if ((string ? value.get_string() : simdjson::to_json_string(value)).get(text) !=
        simdjson::SUCCESS) {
      return;
    }
    seen_ = true;
    test(string ? text : trim(text));
  }

  void walk_members(lazy::value value, std::span<const std::string> path, std::size_t depth) {
    lazy::object members;
    if (value.get_object().get(members) != simdjson::SUCCESS) return;
    for (auto entry : members) {
      lazy::field field;
      std::string_view key;
      if (std::move(entry).get(field) != simdjson::SUCCESS ||
          field.unescaped_key().get(key) != simdjson::SUCCESS) {
        return;
      }
      if (key == path.front()) return walk(field.value(), path.subspan(1), depth + 1);
    }
  }

  void walk_items(lazy::value value, std::span<const std::string> path, std::size_t depth) {
    const std::optional<std::int64_t> wanted = path.empty() ? std::nullopt : parse_int(path[0]);
    if (wanted || (!path.empty() && path[0] == "*")) path = path.subspan(1);
    lazy::array items;
    if (value.get_array().get(items) != simdjson::SUCCESS) return;
    std::int64_t index = 0;
    for (auto entry : items) {
      lazy::value item;
      if (entry.get(item) != simdjson::SUCCESS) return;
      if (!wanted || *wanted == index) walk(item, path, depth + 1);
      ++index;
    }
  }

  const FieldTerm& term_;
  bool seen_ = false;
  bool hit_ = false;
};

}  // namespace

Result<Metadata> read_metadata(std::string_view json) {
  if (json.size() > max_object_bytes) return fail(Code::invalid, "it is larger than 64 MiB");
  const auto broken = [] { return fail(Code::invalid, "it is not a JSON object in UTF-8"); };
  lazy::document document;
  lazy::object root;
  if (json.find('\0') != std::string_view::npos || !trim(json).ends_with('}') ||
      !open_lazily(json, document) || document.get_object().get(root) != simdjson::SUCCESS) {
    return broken();
  }
  Metadata metadata;
  lazy::object fields;
  const simdjson::error_code found = root.find_field("metadata").get_object().get(fields);
  if (found == simdjson::NO_SUCH_FIELD || found == simdjson::INCORRECT_TYPE) return metadata;
  if (found != simdjson::SUCCESS || !read_metadata_fields(fields, metadata)) return broken();
  return metadata;
}

bool fields_match(std::string_view json, std::span<const FieldTerm> terms) {
  if (terms.empty()) return true;
  lazy::document document;
  if (!open_lazily(json, document)) return false;
  return std::ranges::all_of(terms, [&](const FieldTerm& term) {
    document.rewind();
    lazy::value root;
    return document.get_value().get(root) == simdjson::SUCCESS && FieldSearch(term).holds(root);
  });
}

bool is_storable(std::string_view text) {
  return text.empty() ||
         (text.find('\0') == std::string_view::npos && simdjson::validate_utf8(text));
}

std::string storable(std::string_view text) {
  return is_storable(text) ? std::string(text) : printable(text);
}

}  // namespace keelson::sync::sql
