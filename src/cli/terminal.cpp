#include "terminal.h"

#include <array>

#include <sys/ioctl.h>
#include <unistd.h>

#include <keelson/core/environment.h>
#include <keelson/core/text.h>

namespace keelson::cli {
namespace {

bool locale_is_utf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const std::string locale = to_lower(environment_variable(name));
    if (!locale.empty()) return locale.find(".utf") != std::string::npos;
  }
  return false;
}

}  // namespace

Terminal Terminal::detect(std::FILE* stream) {
  const bool interactive =
      ::isatty(::fileno(stream)) == 1 && environment_variable("TERM") != "dumb";
  return {.stream = stream,
          .interactive = interactive,
          .colour = interactive && environment_variable("NO_COLOR").empty(),
          .unicode = locale_is_utf8()};
}

Terminal::Size Terminal::size() const {
  winsize window{};
  if (::ioctl(::fileno(stream), TIOCGWINSZ, &window) != 0) return {};
  if (window.ws_col == 0 || window.ws_row == 0) return {};
  return {.columns = window.ws_col, .rows = window.ws_row};
}

std::string Terminal::paint(Style style, std::string_view text) const {
  if (!colour || style == Style::plain || text.empty()) return std::string(text);
  constexpr std::array codes{"0", "1", "2", "31", "32", "33", "34", "35", "36"};
  std::string painted = "\x1b[";
  painted.append(codes.at(static_cast<std::size_t>(style))).append("m");
  return painted.append(text).append("\x1b[0m");
}

void Terminal::write(std::string_view text) const {
  if (text.empty()) return;
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  bool in_escape = false;
  for (const char c : text) {
    if (in_escape || c == '\x1b') {
      in_escape = c != 'm';
    } else if ((c & 0xc0) != 0x80) {
      ++width;
    }
  }
  return width;
}

}  // namespace keelson::cli
