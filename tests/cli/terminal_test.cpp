#include "cli/terminal.h"

#include <cstdlib>
#include <memory>

#include <gtest/gtest.h>

#include "cli/table.h"

namespace keelson::cli {
namespace {

using OpenFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

TEST(Terminal, only_a_terminal_gets_colour_and_no_color_turns_it_off) {
  const OpenFile file(std::tmpfile(), std::fclose);
  const OpenFile terminal(std::fopen("/dev/ptmx", "w"), std::fclose);
  ASSERT_TRUE(file && terminal);
  ::setenv("TERM", "xterm", 1);
  ::setenv("NO_COLOR", "", 1);
  EXPECT_EQ(Terminal::detect(file.get()).paint(Style::red, "a"), "a");
  EXPECT_EQ(Terminal::detect(terminal.get()).paint(Style::red, "a"), "\x1b[31ma\x1b[0m");

  ::setenv("NO_COLOR", "1", 1);
  EXPECT_EQ(Terminal::detect(terminal.get()).paint(Style::red, "a"), "a");
  EXPECT_TRUE(Terminal::detect(terminal.get()).interactive);
  ::setenv("TERM", "dumb", 1);
  EXPECT_FALSE(Terminal::detect(terminal.get()).interactive);
}

TEST(Terminal, width_counts_characters_and_not_colour) {
  EXPECT_EQ(display_width(Terminal{.colour = true}.paint(Style::green, "né█")), 3);
}

TEST(Table, columns_line_up_and_no_line_ends_in_spaces) {
  EXPECT_EQ(format_table({{"NAME", "AGE"}, {"résumé", "5s"}, {"b", ""}}),
            "NAME     AGE\n"
            "résumé   5s\n"
            "b\n");
}

TEST(Table, a_cell_cannot_break_its_row_or_drive_the_terminal) {
  const std::string text = format_table({{"a\nb\x1b[2J"}});
  EXPECT_EQ(text.find_first_of("\n\x1b"), text.size() - 1);
}

}  // namespace
}  // namespace keelson::cli
