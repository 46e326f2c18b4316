#include "scrape.h"

#include <limits>

#include <keelson/core/text.h>
#include <keelson/net/http_client.h>

namespace keelson::bench {

double Buckets::bound_of(double share) const {
  for (const auto& [bound, within] : at_most) {
    if (within >= share * count()) return bound;
  }
  return std::numeric_limits<double>::infinity();
}

double Buckets::share_within(double bound) const {
  const auto above = at_most.upper_bound(bound);
  return above == at_most.begin() ? 0 : std::prev(above)->second / count();
}

Buckets Buckets::since(const Buckets& earlier) const {
  Buckets added = *this;
  for (const auto& [bound, within] : earlier.at_most) added.at_most[bound] -= within;
  return added;
}

Result<Buckets> scrape_histogram(const std::string& url, std::string_view name) {
  const net::HttpClient client = KEELSON_TRY(net::HttpClient::create());
  const net::Response page = KEELSON_TRY(client.send(
      {.url = url, .deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1)}));
  const std::string prefix = std::string(name) + "_bucket{";
  constexpr std::string_view label = "le=\"";
  Buckets buckets;
  for (const std::string_view line : split(page.body, '\n')) {
    if (!line.starts_with(prefix)) continue;
    const double bound = std::stod(std::string(line.substr(line.rfind(label) + label.size())));
    buckets.at_most[bound] += std::stod(std::string(line.substr(line.rfind(' '))));
  }
  return buckets;
}

}  // namespace keelson::bench
