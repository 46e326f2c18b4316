#include "query_output.h"

#include <algorithm>

#include <keelson/core/quantity.h>
#include <keelson/core/text.h>

#include "../sync/serve/images.h"
#include "../sync/serve/view.h"
#include "command.h"

namespace keelson::cli {
namespace {

namespace serve = sync::serve;

// Rows are aligned with those of their batch, so that a long table needs little memory.
constexpr std::size_t rows_aligned_together = 20'000;

template <class T>
Result<T> or_wrong_usage(Result<T> result) {
  return result ? std::move(result) : usage_error(result.error().text());
}

// Absent values come first, then numbers and quantities, then texts.
auto sort_key(const Json& value) {
  const auto amount = Quantity::from_json(value);
  const int sort = value.is_null() ? 0 : amount ? 1 : 2;
  return std::tuple(sort, amount.value_or(Quantity()), serve::plain_text(value));
}

}  // namespace

Result<QueryOutput> QueryOutput::create(const Terminal& out, const Options& options) {
  PrintOptions print = options.print;
  const std::size_t equals = print.format.find('=');
  const std::string name = print.format.substr(0, equals);
  const std::string argument = equals == std::string::npos ? "" : print.format.substr(equals + 1);
  const bool is_plain = serve::has_word({"table", "wide", "json", "yaml", "name"}, print.format);
  if (!is_plain && (argument.empty() || (name != "custom-columns" && name != "jsonpath"))) {
    return usage_error(quote(print.format) +
                       " is no format; there are table, wide, json, yaml, name, "
                       "custom-columns=HEADING:PATH,... and jsonpath=TEMPLATE");
  }
  if (name == "custom-columns") print.format = "table";
  QueryOutput output(out, print);
  output.tabular_ = print.tabular();
  output.show_images_ = options.show_images;
  if (name == "jsonpath") {
    output.template_ = KEELSON_TRY(or_wrong_usage(serve::PathTemplate::parse(argument)));
  } else if (name == "custom-columns") {
    for (const std::string_view column : serve::split_outside(argument)) {
      const std::size_t colon = column.find(':');
      if (colon == std::string_view::npos)
        return usage_error(quote(column) + " is not HEADING:PATH");
      auto path = KEELSON_TRY(or_wrong_usage(serve::JsonPath::parse(column.substr(colon + 1))));
      output.custom_.push_back({std::string(column.substr(0, colon)), std::move(path)});
    }
  }
  if (!options.sort_by.empty()) {
    output.sort_by_ = KEELSON_TRY(or_wrong_usage(serve::JsonPath::parse(options.sort_by)));
  }
  return output;
}

Result<> QueryOutput::begin(const sync::Kind& kind, Time now) {
  resource_ = kind.resource;
  columns_.emplace(kind);
  now_ = now;
  return release_held();
}

std::vector<Cell> QueryOutput::cells_of(const std::string& cluster, const Json& object) const {
  std::vector<Cell> cells;
  for (const Column& column : custom_) {
    serve::Words values;
    for (const Json* value : column.path.select(object))
      values.push_back(serve::plain_text(*value));
    cells.push_back({column.heading, values.empty() ? "<none>" : serve::joined(values, ",")});
  }
  if (!custom_.empty()) return cells;

  cells.push_back({"Cluster", cluster});
  if (resource_.namespaced) {
    cells.push_back({"Namespace", std::string(object["metadata"]["namespace"].string_or())});
  }
  for (const serve::TableCell& cell : columns_->row(object, now_)) {
    if (show_images_ && cell.heading == "Images") continue;
    cells.push_back({cell.heading, cell.value.is_null() ? "" : serve::plain_text(cell.value),
                     cell.wide, cell.heading == "Name"});
  }
  if (show_images_) cells.push_back({"Images", serve::joined(serve::images_of(object), ",")});
  return cells;
}

Result<> QueryOutput::add(const std::string& cluster, Json object) {
  ++count_;
  serve::mark_cluster(object, cluster);
  Json rank;
  if (sort_by_) {
    if (const auto found = sort_by_->select(object); !found.empty()) rank = *found[0];
  }
  Item item{.resource = resource_};
  if (tabular_) {
    item.cells = cells_of(cluster, object);
    item.object["metadata"]["labels"] = object.get("metadata")["labels"];
  } else {
    item.object = std::move(object);
  }
  if (!sort_by_) return emit(std::move(item));
  held_.push_back({std::move(rank), std::move(item)});
  return {};
}

Result<> QueryOutput::emit(Item item) {
  if (template_) {
    templated_.push_back(std::move(item.object));
    return {};
  }
  KEELSON_TRY(printer_.print(std::move(item)));
  return printer_.count() % rows_aligned_together == 0 ? printer_.flush() : Result<>();
}

Result<> QueryOutput::release_held() {
  std::vector<std::pair<decltype(sort_key(Json())), std::size_t>> order;
  order.reserve(held_.size());
  for (const Held& held : held_) order.emplace_back(sort_key(held.rank), order.size());
  std::ranges::sort(order);
  for (const auto& [key, index] : order) KEELSON_TRY(emit(std::move(held_[index].item)));
  held_.clear();
  return {};
}

Result<> QueryOutput::finish() {
  KEELSON_TRY(release_held());
  if (!template_) return printer_.finish();
  Json list = Json::object({{"apiVersion", "v1"}, {"kind", "List"}});
  list["items"] = std::move(templated_);
  const std::string text = template_->render(list);
  return write_checked(out_, is_screen(out_) ? printable_lines(text) : text);
}

}  // namespace keelson::cli
