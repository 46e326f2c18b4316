#include "printer.h"

#include <unistd.h>

#include <keelson/core/text.h>
#include <keelson/core/yaml.h>

#include "../table.h"

namespace keelson::cli {
namespace {

std::string in_capitals(std::string text) {
  for (char& c : text) {
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  }
  return text;
}

std::string labels_text(const Json& labels) {
  std::string text;
  for (const auto& [key, value] : labels.members()) {
    text.append(text.empty() ? "" : ",").append(key).append("=").append(value.string_or());
  }
  return text.empty() ? "<none>" : text;
}

}  // namespace

std::string qualified_kind(const Resource& resource) {
  return to_lower(resource.kind) + (resource.group.empty() ? "" : "." + resource.group);
}

std::string printable_lines(std::string_view text) {
  std::string safe;
  for (std::size_t end = 0; (end = text.find_first_of("\n\t")) != std::string_view::npos;) {
    safe += printable(text.substr(0, end)) + text[end];
    text.remove_prefix(end + 1);
  }
  return safe + printable(text);
}

bool is_screen(const Terminal& out) { return ::isatty(::fileno(out.stream)) == 1; }

Result<> write_checked(const Terminal& out, std::string_view text) {
  out.write(text);
  if (std::ferror(out.stream) != 0) return fail(Code::unknown, "can't write the output");
  return {};
}

Result<> Printer::print(Item item) {
  ++count_;
  if (options_.tabular()) return print_row(item);
  if (options_.format == "name") {
    return write_checked(
        out_, printable(qualified_kind(item.resource) + "/" + item.metadata("name")) + "\n");
  }
  if (!options_.show_managed_fields) item.object["metadata"].erase("managedFields");
  if (!options_.show_changes) return print_document(item.object);
  return print_document(Json::object({{"type", item.change}, {"object", std::move(item.object)}}));
}

Result<> Printer::print_row(const Item& item) {
  std::vector<Cell> cells;
  if (options_.show_changes) cells.push_back({"Event", item.change});
  if (options_.show_namespace && item.resource.namespaced) {
    cells.push_back({"Namespace", item.metadata("namespace")});
  }
  for (Cell cell : item.cells) {
    if (cell.is_name && options_.show_kind)
      cell.text.insert(0, qualified_kind(item.resource) + "/");
    if (!cell.wide || options_.format == "wide") cells.push_back(std::move(cell));
  }
  if (options_.show_labels)
    cells.push_back({"Labels", labels_text(item.object["metadata"]["labels"])});

  if (item.resource != table_of_) {
    KEELSON_TRY(flush());
    table_of_ = item.resource;
    widths_.clear();
    if (options_.show_changes) widths_.push_back(std::string_view("MODIFIED").size());
    if (!options_.no_headers) {
      if (count_ > 1) out_.write("\n");
      auto& headings = rows_.emplace_back();
      for (const Cell& cell : cells) headings.push_back(in_capitals(cell.heading));
    }
  }
  auto& row = rows_.emplace_back();
  for (Cell& cell : cells) row.push_back(std::move(cell.text));
  return {};
}

Result<> Printer::print_document(const Json& document) {
  const bool first = count_ == 1;
  std::string text;
  if (options_.format == "yaml" && options_.as_list) {
    text = (first ? "apiVersion: v1\nitems:\n" : "") + to_yaml(Json::array({document}));
  } else if (options_.format == "yaml") {
    text = (first ? "" : "---\n") + to_yaml(document);
  } else if (options_.as_list) {
    text = first ? "{\n    \"apiVersion\": \"v1\",\n    \"items\": [" : ",";
    const std::string pretty = document.pretty();
    for (const std::string_view line : split(pretty, '\n')) text.append("\n        ").append(line);
  } else {
    text = document.pretty() + "\n";
  }
  return write_checked(out_, is_screen(out_) ? printable_lines(text) : text);
}

Result<> Printer::flush() {
  return write_checked(out_, format_table(std::exchange(rows_, {}), widths_));
}

Result<> Printer::finish() {
  if (options_.as_list && options_.format == "yaml") {
    out_.write(count_ == 0 ? "apiVersion: v1\nitems: []\n" : "");
    out_.write("kind: List\nmetadata:\n  resourceVersion: \"\"\n");
  } else if (options_.as_list && options_.format == "json") {
    out_.write(count_ == 0 ? "{\n    \"apiVersion\": \"v1\",\n    \"items\": [" : "\n    ");
    out_.write("],\n    \"kind\": \"List\",\n    \"metadata\": {\n");
    out_.write("        \"resourceVersion\": \"\"\n    }\n}\n");
  }
  return flush();
}

}  // namespace keelson::cli
