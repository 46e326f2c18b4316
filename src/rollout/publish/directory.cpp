#include "directory.h"

#include <unordered_set>

#include <fmt/format.h>

namespace keelson::rollout::publish {
namespace {

using discovery::v1::EndpointSlice;

std::vector<std::string> target_uids(const EndpointSlice& slice) {
  std::vector<std::string> uids;
  for (const auto endpoint : slice.endpoints()) {
    if (takes_traffic(endpoint)) uids.emplace_back(endpoint.target_ref().uid());
  }
  return uids;
}

void tell_of_leavers(const Directory& directory, const EndpointSlice& before,
                     const EndpointSlice& after) {
  std::unordered_set<std::string_view> staying;
  for (const auto endpoint : after.endpoints()) {
    if (takes_traffic(endpoint)) staying.insert(endpoint.target_ref().uid());
  }
  for (const auto endpoint : before.endpoints()) {
    if (!takes_traffic(endpoint) || staying.contains(endpoint.target_ref().uid())) continue;
    const Key pod{std::string(before.ns()), std::string(endpoint.target_ref().name())};
    if (directory.feeds->pods.cache().contains(pod)) directory.tell_of(pod);
  }
}

}  // namespace

Targets::Targets(Manager& manager, std::string_view slice_manager)
    : slices(manager.cache<EndpointSlice>(
          {.label_selector = fmt::format("{}={}", slice_manager_label, slice_manager)})),
      by_pod(slices.add_index(target_uids)) {}

Directory::Directory(Manager& manager, std::shared_ptr<const Feeds> all_feeds)
    : clock(manager.clock()),
      feeds(std::move(all_feeds)),
      publisher_cache(manager.cache(service_publishers())),
      publishers(publisher_cache.project(Publisher::of)),
      services(manager.cache<core::v1::Service>()),
      stock(manager, stock_slice_manager),
      ours(manager, our_slice_manager),
      our_slices(ours.slices, publisher_family),
      selection(*feeds) {}

std::map<std::string, Shared<Book>> Directory::books(std::string_view ns) const {
  std::map<std::string, Shared<Book>> found;
  const std::scoped_lock lock(mutex_);
  for (auto each = books_.lower_bound({std::string(ns), ""});
       each != books_.end() && each->first.ns == ns; ++each) {
    found.emplace(each->first.name, each->second);
  }
  return found;
}

void Directory::post(const Key& publisher, const Shared<Book>& book) {
  Shared<Book> replaced;
  {
    const std::scoped_lock lock(mutex_);
    replaced = std::exchange(books_[publisher], book);
    if (!book) books_.erase(publisher);
  }
  const Book blank;
  for (const Key& pod : pods_concerned(replaced ? *replaced : blank, book ? *book : blank)) {
    tell_of(pod);
  }
}

void Directory::tell_of(const Key& pod) const {
  for (const auto& listener : listeners) listener(pod);
}

void Directory::follow_slices(const std::stop_token& stop) const {
  const Handlers<EndpointSlice> handlers{
      .updated = [this](const EndpointSlice& before,
                        const EndpointSlice& after) { tell_of_leavers(*this, before, after); },
      .deleted = [this](const EndpointSlice& slice) { tell_of_leavers(*this, slice, {}); }};
  const Subscription to_stock = stock.slices.subscribe(handlers);
  const Subscription to_ours = ours.slices.subscribe(handlers);
  // A pass may have asked about these before the subscriptions began.
  for (const Shared<PodFacts>& pod : feeds->pods.list({})) {
    if (!pod->routable()) tell_of(pod->key);
  }
  Clock::system().sleep_until(Instant::max(), stop);
}

}  // namespace keelson::rollout::publish
