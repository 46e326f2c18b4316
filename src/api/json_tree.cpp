#include "json_tree.h"

#include <array>
#include <atomic>
#include <utility>

#include <keelson/core/json_numbers.h>

namespace keelson::detail {
namespace {

using Parser = simdjson::dom::parser;

constexpr std::size_t largest_for_spares = std::size_t{64} << 10;

// Never destroyed, as threads may still parse while the process exits.
std::array<std::atomic<Parser*>, 8> spares{};

// Both search from the front, so a quiet process uses the same one or two.
std::unique_ptr<Parser> borrow_parser() {
  for (std::atomic<Parser*>& spare : spares) {
    if (Parser* found = spare.exchange(nullptr)) return std::unique_ptr<Parser>(found);
  }
  return std::make_unique<Parser>();
}

void return_parser(std::unique_ptr<Parser> parser) {
  for (std::atomic<Parser*>& spare : spares) {
    parser.reset(spare.exchange(parser.release()));
    if (!parser) return;
  }
}

}  // namespace

JsonTree::JsonTree(std::string_view text)
    : borrowed_(text.size() <= largest_for_spares),
      parser_(borrowed_ ? borrow_parser() : std::make_unique<Parser>()),
      error_(parser_->parse(text.data(), text.size()).get(root_)) {
  if (error_ != simdjson::NUMBER_ERROR && error_ != simdjson::DEPTH_ERROR) return;

  // One object that the server stores and we refuse would stop the cache of its whole kind.
  constexpr std::size_t servers_depth = 10'001;
  const std::string widened = widen_long_integers(text);
  borrowed_ = false;
  error_ = parser_->allocate(widened.size(), servers_depth);
  if (error_ == simdjson::SUCCESS)
    error_ = parser_->parse(widened.data(), widened.size()).get(root_);
}

JsonTree::~JsonTree() {
  if (borrowed_) return_parser(std::move(parser_));
}

}  // namespace keelson::detail
