#include "rpc/messages.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace keelson::etcd::rpc {
namespace {

/// A field of another wire type than is expected reads as zero, or as empty.
struct ReadField {
  std::uint32_t number = 0;
  std::uint64_t integer = 0;
  std::string_view bytes;

  [[nodiscard]] std::int64_t signed_integer() const { return static_cast<std::int64_t>(integer); }
};

Result<> each_field(std::string_view message,
                    const std::function<Result<>(const ReadField&)>& visit) {
  try {
    protozero::pbf_reader reader(message.data(), message.size());
    while (reader.next()) {
      ReadField field{.number = reader.tag()};
      if (reader.wire_type() == protozero::pbf_wire_type::varint) {
        field.integer = reader.get_uint64();
      } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
        const protozero::data_view view = reader.get_view();
        field.bytes = {view.data(), view.size()};
      } else {
        reader.skip();
      }
      KEELSON_TRY(visit(field));
    }
    return {};
  } catch (const protozero::exception&) {
    return fail(Code::malformed, "the answer is not a protobuf message");
  }
}

Result<> read_header(std::string_view message, Status& status) {
  return each_field(message, [&](const ReadField& field) -> Result<> {
    if (field.number == 1) status.cluster_id = field.integer;
    if (field.number == 2) status.member_id = field.integer;
    if (field.number == 3) status.revision = field.signed_integer();
    return {};
  });
}

/// The answers that hold a list have it as field 2.
template <class T>
Result<std::vector<T>> read_items(std::string_view message, void (*set)(T&, const ReadField&)) {
  constexpr std::size_t most = std::size_t{1} << 20;
  std::vector<T> items;
  KEELSON_TRY(each_field(message, [&](const ReadField& outer) -> Result<> {
    if (outer.number != 2) return {};
    if (items.size() == most) return fail(Code::limit_exceeded, "the answer has too many items");
    T& item = items.emplace_back();
    return each_field(outer.bytes, [&](const ReadField& field) {
      set(item, field);
      return Result<>();
    });
  }));
  return items;
}

}  // namespace

std::string encode(std::initializer_list<WireField> fields) {
  std::string message;
  protozero::pbf_writer writer(message);
  for (const auto& [number, value] : fields) {
    if (const auto* bytes = std::get_if<std::string_view>(&value)) {
      writer.add_bytes(number, bytes->data(), bytes->size());
    } else {
      writer.add_uint64(number, std::get<std::uint64_t>(value));
    }
  }
  return message;
}

Result<Status> decode_status(std::string_view message) {
  Status status;
  KEELSON_TRY(each_field(message, [&](const ReadField& field) -> Result<> {
    if (field.number == 1) return read_header(field.bytes, status);
    if (field.number == 2) status.version = field.bytes;
    if (field.number == 3) status.db_size = field.signed_integer();
    if (field.number == 4) status.leader = field.integer;
    if (field.number == 5) status.raft_index = field.integer;
    if (field.number == 6) status.raft_term = field.integer;
    if (field.number == 7) status.raft_applied_index = field.integer;
    if (field.number == 8) status.errors.emplace_back(field.bytes);
    if (field.number == 9) status.db_size_in_use = field.signed_integer();
    if (field.number == 10) status.learner = field.integer != 0;
    return {};
  }));
  return status;
}

Result<std::vector<Member>> decode_members(std::string_view message) {
  return read_items<Member>(message, [](Member& member, const ReadField& field) {
    if (field.number == 1) member.id = field.integer;
    if (field.number == 2) member.name = field.bytes;
    if (field.number == 3) member.peer_urls.emplace_back(field.bytes);
    if (field.number == 4) member.client_urls.emplace_back(field.bytes);
    if (field.number == 5) member.learner = field.integer != 0;
  });
}

Result<std::vector<Alarm>> decode_alarms(std::string_view message) {
  return read_items<Alarm>(message, [](Alarm& alarm, const ReadField& field) {
    if (field.number == 1) alarm.member_id = field.integer;
    // An alarm that is newer than this code must not pass for one that may be cleared.
    if (field.number == 2 && field.integer != 1) alarm.type = Alarm::Type::corrupt;
  });
}

Result<Range> decode_range(std::string_view message) {
  Status header;
  KEELSON_TRY(read_header(KEELSON_TRY(decode_bytes(message, 1)), header));
  auto items = read_items<KeyValue>(message, [](KeyValue& item, const ReadField& field) {
    if (field.number == 1) item.key = field.bytes;
    if (field.number == 3) item.revision = field.signed_integer();
    if (field.number == 5) item.value = field.bytes;
  });
  return Range{header.revision, KEELSON_TRY(std::move(items))};
}

Result<std::string_view> decode_bytes(std::string_view message, std::uint32_t number) {
  std::string_view found;
  KEELSON_TRY(each_field(message, [&](const ReadField& field) {
    if (field.number == number) found = field.bytes;
    return Result<>();
  }));
  return found;
}

}  // namespace keelson::etcd::rpc
