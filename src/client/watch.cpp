#include <keelson/client/client.h>
#include <keelson/core/backoff.h>

#include "attempts.h"
#include "event_decoder.h"

namespace keelson {
namespace detail {

class WatchReader {
 public:
  WatchReader(net::ResponseStream body, TypeName type, std::string text, std::stop_token stop)
      : body_(std::move(body)),
        decoder_(encoding_of(body_.headers()), std::move(type)),
        text_(std::move(text)),
        client_stop_(std::move(stop)) {}

  Result<std::optional<WatchEvent<>>> next(const std::stop_token& stop) {
    if (failure_) return fail(*failure_);
    auto event = decode(stop.stop_possible() ? stop : client_stop_);
    if (event) return event;
    Error error = event.error().during(text_);
    // Reading past a lost event would hide the gap.
    if (error.code != Code::cancelled) failure_ = error;
    return fail(std::move(error));
  }

 private:
  Result<std::optional<WatchEvent<>>> decode(const std::stop_token& stop) {
    if (stop.stop_requested()) return fail(Code::cancelled, "cancelled");
    while (true) {
      if (auto event = KEELSON_TRY(decoder_.next())) return event;
      const std::string_view chunk = KEELSON_TRY(body_.read(stop));
      if (chunk.empty()) break;
      decoder_.feed(chunk);
    }
    KEELSON_TRY(decoder_.finish());
    return std::nullopt;
  }

  net::ResponseStream body_;
  EventDecoder decoder_;
  std::string text_;
  std::stop_token client_stop_;
  std::optional<Error> failure_;
};

void WatchReaderDeleter::operator()(WatchReader* reader) const { delete reader; }

Result<std::optional<WatchEvent<>>> next_event(WatchReader& reader, std::stop_token stop) {
  return reader.next(stop);
}

}  // namespace detail

Result<Watch<>> Client::watch(const Resource& resource, std::string_view ns,
                              const WatchOptions& options, std::stop_token stop) const {
  using std::chrono::seconds;
  auto operation = KEELSON_TRY(
      detail::operation_on("watch", detail::Scope::any_namespace, resource, {std::string(ns), {}}));
  const seconds timeout = options.timeout > seconds(0)
                              ? std::min(options.timeout, seconds(365 * 24 * 3600))
                              : std::chrono::duration_cast<seconds>(jittered(seconds(300), 1));
  operation.accept = detail::accept_for(resource, protobuf_, {},
                                        options.metadata_only ? "PartialObjectMetadata" : "");
  operation.add("watch", "true");
  operation.add("labelSelector", options.label_selector);
  operation.add("fieldSelector", options.field_selector);
  operation.add("timeoutSeconds", std::to_string(timeout.count()));
  // Servers take a watch without a version, or from 0 with bookmarks, for a streaming list, which
  // fails on an old etcd.
  const bool resumes = !options.resource_version.empty() && options.resource_version != "0";
  operation.add("resourceVersion",
                resumes || options.send_initial_events ? options.resource_version : "0");
  if ((options.bookmarks && resumes) || options.send_initial_events) {
    operation.add("allowWatchBookmarks", "true");
  }
  if (options.send_initial_events) {
    operation.add("sendInitialEvents", "true");
    operation.add("resourceVersionMatch", "NotOlderThan");
  }

  // A proxy may answer our pings for a server that is gone, so we keep the time too.
  const net::Deadline deadline = detail::deadline_after(timeout + seconds(30));
  std::string text = operation.text;
  net::ResponseStream body = KEELSON_TRY(
      detail::Attempts(*this, std::move(operation), stop, deadline).open(net::Lane::watch));
  return Watch<>(detail::WatchHandle(
      new detail::WatchReader(std::move(body), detail::item_type(resource, options.metadata_only),
                              std::move(text), stop_)));
}

}  // namespace keelson
