#include <cctype>
#include <filesystem>
#include <set>

#include <gtest/gtest.h>

#include <keelson/core/file.h>
#include <keelson/core/text.h>

namespace keelson {
namespace {

namespace fs = std::filesystem;

/// A page without its blocks of code.
std::string prose_of(const fs::path& page) {
  const std::string text = read_text_file(page).value();
  std::string prose;
  bool fenced = false;
  for (const std::string_view line : split(text, '\n')) {
    if (trim(line).starts_with("```")) fenced = !fenced;
    if (!fenced) prose.append(line).append("\n");
  }
  return prose;
}

/// As GitHub and GitLab make them of the headings.
std::set<std::string> anchors_of(const fs::path& page) {
  const std::string prose = to_lower(prose_of(page));
  std::set<std::string> anchors;
  for (const std::string_view line : split(prose, '\n')) {
    if (!line.starts_with('#')) continue;
    std::string anchor;
    for (const char c : trim(line.substr(line.find(' ') + 1))) {
      if (c == ' ' || c == '-') anchor += '-';
      if (c == '_' || std::isalnum(static_cast<unsigned char>(c)) != 0) anchor += c;
    }
    anchors.insert(anchor);
  }
  return anchors;
}

std::vector<std::string> relative_links_of(const fs::path& page) {
  const std::string prose = prose_of(page);
  std::vector<std::string> links;
  for (std::size_t at = 0; (at = prose.find("](", at)) != std::string::npos;) {
    at += 2;
    std::string link = prose.substr(at, prose.find(')', at) - at);
    // One with a space is a lambda's parameters.
    if (link.find_first_of(": ") == std::string::npos) links.push_back(std::move(link));
  }
  return links;
}

std::set<fs::path> pages_in(const fs::path& folder) {
  std::set<fs::path> pages;
  for (const fs::path& path : fs::directory_iterator(folder)) {
    if (path.extension() == ".md") pages.insert(path.lexically_normal());
  }
  return pages;
}

TEST(Links, each_leads_to_a_file_and_a_heading_and_one_leads_to_each_page) {
  std::set<fs::path> unlinked = pages_in("docs");
  ASSERT_FALSE(unlinked.empty());
  std::set<fs::path> pages = unlinked;
  pages.merge(pages_in("."));
  for (const fs::path& page : pages) {
    for (const std::string& link : relative_links_of(page)) {
      SCOPED_TRACE(page.string() + " links to " + link);
      const std::vector<std::string_view> parts = split(link, '#');
      const fs::path target =
          parts[0].empty() ? page : (page.parent_path() / parts[0]).lexically_normal();
      if (target != page) unlinked.erase(target);
      EXPECT_TRUE(fs::exists(target));
      if (parts.size() > 1 && fs::exists(target)) {
        EXPECT_TRUE(anchors_of(target).contains(std::string(parts[1])));
      }
    }
  }
  for (const fs::path& page : unlinked) ADD_FAILURE() << "nothing links to " << page;
}

}  // namespace
}  // namespace keelson
