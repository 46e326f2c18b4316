#include <array>
#include <charconv>
#include <cmath>

#include <keelson/core/json.h>

#include "utf8.h"

namespace keelson {
namespace {

class JsonWriter {
 public:
  explicit JsonWriter(int indent) : indent_(indent) {}

  std::string take() { return std::move(out_); }

  void write(const Json& value) {
    switch (value.type()) {
      case Json::Type::null:
        out_ += "null";
        break;
      case Json::Type::boolean:
        out_ += value.bool_or() ? "true" : "false";
        break;
      case Json::Type::integer:
      case Json::Type::real:
        write_number(value);
        break;
      case Json::Type::string:
        write_string(value.string_or());
        break;
      case Json::Type::array:
        write_each('[', value.items(), ']');
        break;
      case Json::Type::object:
        write_each('{', value.members(), '}');
        break;
    }
  }

 private:
  void write(const Json::Members::value_type& member) {
    write_string(member.first);
    out_ += indent_ > 0 ? ": " : ":";
    write(member.second);
  }

  template <class Container>
  void write_each(char open, const Container& elements, char close) {
    out_ += open;
    ++depth_;
    bool first = true;
    for (const auto& element : elements) {
      if (!std::exchange(first, false)) out_ += ',';
      new_line();
      write(element);
    }
    --depth_;
    if (!first) new_line();
    out_ += close;
  }

  void new_line() {
    if (indent_ <= 0) return;
    out_ += '\n';
    out_.append(depth_ * indent_, ' ');
  }

  void write_number(const Json& value) {
    if (!std::isfinite(value.double_or())) {
      out_ += "null";
      return;
    }
    // A whole real is written as the integer that it equals.
    const bool whole = value.int_or(0) == value.int_or(1);
    std::array<char, 32> text{};
    const auto written = whole ? std::to_chars(text.begin(), text.end(), value.int_or())
                               : std::to_chars(text.begin(), text.end(), value.double_or(),
                                               std::chars_format::general);
    out_.append(text.begin(), written.ptr);
  }

  void write_string(std::string_view text) {
    out_ += '"';
    while (!text.empty()) {
      std::size_t plain = 0;
      while (plain < text.size() && is_plain(text[plain])) ++plain;
      out_ += text.substr(0, plain);
      text.remove_prefix(plain);
      if (!text.empty()) text.remove_prefix(write_special(text));
    }
    out_ += '"';
  }

  static bool is_plain(unsigned char c) { return c >= 0x20 && c < 0x7F && c != '"' && c != '\\'; }

  // Returns how many bytes it took.
  std::size_t write_special(std::string_view text) {
    constexpr std::string_view named = "\"\\\n\r\t";
    constexpr std::string_view hex = "0123456789abcdef";
    const auto [code, size] = detail::first_char(text);
    if (size == 0) {
      out_ += "\uFFFD";
      return 1;
    }
    if (const auto index = named.find(text[0]); index != std::string_view::npos) {
      out_ += {'\\', "\"\\nrt"[index]};
    } else if (code < 0xA0) {  // Control characters, of which a terminal obeys the upper set too.
      out_ += {'\\', 'u', '0', '0', hex[code >> 4], hex[code & 15]};
    } else {
      out_ += text.substr(0, size);
    }
    return size;
  }

  std::string out_;
  int indent_;
  std::size_t depth_ = 0;
};

}  // namespace

std::string Json::dump() const { return pretty(0); }

std::string Json::pretty(int indent) const {
  JsonWriter writer(indent);
  writer.write(*this);
  return writer.take();
}

}  // namespace keelson
