#include <keelson/client/client.h>

#include "attempts.h"
#include "list_decoder.h"

namespace keelson {
namespace {

constexpr int max_list_restarts = 3;

Result<detail::PageEnd> read_page(detail::Attempts attempts, const detail::TypeName& type,
                                  const std::function<Result<>(Object)>& each,
                                  const std::stop_token& stop) {
  net::ResponseStream body = KEELSON_TRY(attempts.open());
  detail::ListDecoder decoder(detail::encoding_of(body.headers()), type);
  while (true) {
    auto item = decoder.next();
    if (!item) return attempts.failure(item.error());
    if (*item) {
      KEELSON_TRY(each(**std::move(item)));
      continue;
    }
    const auto chunk = body.read(stop);
    if (!chunk) return attempts.failure(chunk.error());
    if (chunk->empty()) break;
    decoder.feed(*chunk);
  }
  auto end = decoder.finish();
  if (!end) return attempts.failure(end.error());
  return end;
}

}  // namespace

Result<std::string> Client::list_each(const Resource& resource, std::string_view ns,
                                      const ListOptions& options,
                                      const std::function<Result<>(Object)>& each,
                                      std::stop_token stop) const {
  stop = detail::Attempts::stop_for(*this, stop);
  auto list = KEELSON_TRY(
      detail::operation_on("list", detail::Scope::any_namespace, resource, {std::string(ns), {}}));
  list.accept = detail::accept_for(resource, protobuf_, {},
                                   options.metadata_only ? "PartialObjectMetadataList" : "");
  list.add("labelSelector", options.label_selector);
  list.add("fieldSelector", options.field_selector);
  if (options.page_size > 0) list.add("limit", std::to_string(options.page_size));
  const detail::TypeName type = detail::item_type(resource, options.metadata_only);

  for (std::string token;;) {
    detail::Operation page = list;
    page.add("continue", token);
    if (token.empty() && !options.resource_version.empty()) {
      page.add("resourceVersion", options.resource_version);
      // With a limit, the version would otherwise be taken as exact.
      if (options.resource_version != "0") page.add("resourceVersionMatch", "NotOlderThan");
    }
    detail::PageEnd end = KEELSON_TRY(read_page({*this, std::move(page), stop}, type, each, stop));
    if (end.continue_token.empty()) return std::move(end.resource_version);
    if (end.continue_token == token) {
      return fail({Code::malformed, "the server gave the same page again", list.text});
    }
    token = std::move(end.continue_token);
  }
}

Result<List<>> Client::list(const Resource& resource, std::string_view ns,
                            const ListOptions& options, std::stop_token stop) const {
  ListOptions current = options;
  for (int restarts = 0;; ++restarts) {
    List<> all;
    const auto keep = [&](Object item) {
      all.items.push_back(std::move(item));
      return Result<>();
    };
    auto version = list_each(resource, ns, current, keep, stop);
    if (version) {
      all.resource_version = *std::move(version);
      return all;
    }
    const bool expired = failed_with(version, Code::expired);
    const bool cut = version.error().reason == net::reason_connection_lost && !all.items.empty();
    if ((!expired && !cut) || restarts == max_list_restarts) return fail(version.error());
    // Paging was too slow once and would be again. One response can't expire.
    if (expired) current.page_size = 0;
  }
}

}  // namespace keelson
