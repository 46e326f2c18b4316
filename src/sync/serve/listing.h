#pragma once

#include <functional>
#include <optional>

#include "columns.h"
#include "parameters.h"

namespace keelson::sync::serve {

/// The resource version of a list or a watch event. It is far above any cluster's own, so that one
/// of those is never mistaken for a place in the store.
[[nodiscard]] std::string version_of(Position position);
[[nodiscard]] Result<Position> position_of(std::string_view version);

/// Turns objects into what the client asked for: themselves, their metadata, or a Table's rows.
class Presenter {
 public:
  /// Without a kind, rows say what kind each is. It borrows the exchange.
  [[nodiscard]] static Result<Presenter> negotiate(const Exchange& exchange, const Kind* kind,
                                                   std::optional<Time> at);

  [[nodiscard]] bool tabular() const { return form_ == Form::table; }

  /// A list or a Table that lacks its `items` or `rows`.
  [[nodiscard]] Json empty_list() const;
  /// One of those.
  [[nodiscard]] Json item(const std::string& cluster, Json object) const;
  /// As the answer to a get, or in a watch event.
  [[nodiscard]] Json alone(const std::string& cluster, Json object) const;

 private:
  /// `typed_metadata` is Clusterpedia's `onlyMetadata`, which keeps an object's own kind.
  enum class Form { object, typed_metadata, metadata, table };

  explicit Presenter(const Exchange& exchange) : exchange_(&exchange) {}
  [[nodiscard]] TableRow cells(const std::string& cluster, const Json& object) const;

  const Exchange* exchange_;
  Form form_ = Form::object;
  std::string in_rows_;  ///< What a Table's rows carry of their objects.
  Resource resource_;
  std::optional<Columns> columns_;
  std::optional<Time> at_;
};

/// One page, or without a limit all of them, a page at a time. `frame` gives the rest of the list
/// from the first page.
[[nodiscard]] Answer answer_list(Exchange& exchange, const Search& search,
                                 const Presenter& presenter,
                                 const std::function<Json(const Page&)>& frame);

/// The frame of an ordinary list.
[[nodiscard]] Json list_frame(const Presenter& presenter, const Search& search, const Page& page);

}  // namespace keelson::sync::serve
