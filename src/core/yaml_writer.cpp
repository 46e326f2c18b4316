#include <new>

#include <yaml.h>

#include <keelson/core/yaml.h>

#include "utf8.h"
#include "yaml_scalar.h"

namespace keelson {
namespace {

// kubectl reads `1:30` and `2024-05-06` as text, but other YAML 1.1 readers don't.
bool looks_like_time(std::string_view text) {
  return text.find_first_of("0123456789") == 0 &&
         text.find_first_of(":-") != std::string_view::npos &&
         text.find_first_not_of("0123456789:-+._TtZ ") == std::string_view::npos;
}

yaml_scalar_style_t string_style(std::string_view text) {
  // These count as line breaks, which only an escape preserves.
  for (const std::string_view line_break : {"\u0085", "\u2028", "\u2029"}) {
    if (text.find(line_break) != std::string_view::npos) return YAML_DOUBLE_QUOTED_SCALAR_STYLE;
  }
  if (text.find('\n') != std::string_view::npos) return YAML_LITERAL_SCALAR_STYLE;
  const bool stays_text =
      text != "<<" && !looks_like_time(text) && detail::resolve_plain_scalar(text).is_string();
  return stays_text ? YAML_PLAIN_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE;
}

class YamlWriter {
 public:
  YamlWriter() {
    if (yaml_emitter_initialize(&emitter_) == 0) throw std::bad_alloc();
    yaml_emitter_set_unicode(&emitter_, 1);
    yaml_emitter_set_width(&emitter_, -1);
    yaml_emitter_set_output(
        &emitter_,
        [](void* out, unsigned char* bytes, std::size_t size) {
          static_cast<std::string*>(out)->append(reinterpret_cast<char*>(bytes), size);
          return 1;
        },
        &out_);
  }
  YamlWriter(const YamlWriter&) = delete;
  YamlWriter& operator=(const YamlWriter&) = delete;
  ~YamlWriter() { yaml_emitter_delete(&emitter_); }

  std::string document(const Json& value) {
    emit(yaml_stream_start_event_initialize(&event_, YAML_UTF8_ENCODING));
    emit(yaml_document_start_event_initialize(&event_, nullptr, nullptr, nullptr, 1));
    write(value);
    emit(yaml_document_end_event_initialize(&event_, 1));
    return std::move(out_);
  }

 private:
  void write(const Json& value) {
    if (value.is_object()) {
      emit(yaml_mapping_start_event_initialize(&event_, nullptr, nullptr, 1,
                                               YAML_BLOCK_MAPPING_STYLE));
      for (const auto& [key, member] : value.members()) {
        write_string(key);
        write(member);
      }
      emit(yaml_mapping_end_event_initialize(&event_));
    } else if (value.is_array()) {
      emit(yaml_sequence_start_event_initialize(&event_, nullptr, nullptr, 1,
                                                YAML_BLOCK_SEQUENCE_STYLE));
      for (const Json& item : value.items()) write(item);
      emit(yaml_sequence_end_event_initialize(&event_));
    } else if (value.is_string()) {
      write_string(value.string_or());
    } else {
      write_scalar(value.dump(), YAML_PLAIN_SCALAR_STYLE);
    }
  }

  void write_string(std::string_view text) {
    write_scalar(detail::repair_utf8(text), string_style(text));
  }

  void write_scalar(std::string text, yaml_scalar_style_t style) {
    emit(yaml_scalar_event_initialize(&event_, nullptr, nullptr,
                                      reinterpret_cast<yaml_char_t*>(text.data()),
                                      static_cast<int>(text.size()), 1, 1, style));
  }

  // With valid UTF-8 and events in order, libyaml fails only for want of memory.
  void emit(int initialized) {
    if (initialized == 0 || yaml_emitter_emit(&emitter_, &event_) == 0) throw std::bad_alloc();
  }

  yaml_emitter_t emitter_{};
  yaml_event_t event_{};
  std::string out_;
};

}  // namespace

std::string to_yaml(const Json& value) { return YamlWriter().document(value); }

}  // namespace keelson
