#include "series.h"

#include <algorithm>
#include <iterator>

#include <fmt/format.h>

namespace keelson::rollout::telemetry {
namespace {

std::uint32_t second_of(Instant time) {
  return static_cast<std::uint32_t>(
      std::chrono::duration_cast<std::chrono::seconds>(time.time_since_epoch()).count());
}

void append_summary(std::string& text, std::string_view name, std::string_view labels,
                    const Summary& summary, Instant now) {
  const auto out = std::back_inserter(text);
  const std::vector<float> recent = summary.recent(now);
  for (const std::size_t percent : {50U, 90U, 99U}) {
    fmt::format_to(out, "{}{{{},quantile=\"{}\"}} ", name, labels,
                   static_cast<double>(percent) / 100);
    if (recent.empty()) {
      text += "NaN\n";
    } else {
      fmt::format_to(out, "{}\n", recent[(recent.size() * percent + 99) / 100 - 1]);
    }
  }
  fmt::format_to(out, "{0}_sum{{{1}}} {2}\n{0}_count{{{1}}} {3}\n", name, labels, summary.sum(),
                 summary.count());
}

}  // namespace

void Summary::observe(double value, Instant now) {
  const Sample sample{static_cast<float>(value), second_of(now)};
  if (samples_.size() < window_size) {
    samples_.push_back(sample);
  } else {
    samples_[count_ % window_size] = sample;
  }
  ++count_;
  sum_ += value;
}

std::vector<float> Summary::recent(Instant now) const {
  std::vector<float> values;
  for (const Sample& sample : samples_) {
    // Signed, as a scrape may have read the clock before the latest observation did.
    const std::chrono::seconds age(static_cast<std::int32_t>(second_of(now) - sample.second));
    if (age <= window_age) values.push_back(sample.value);
  }
  std::ranges::sort(values);
  return values;
}

void append_label(std::string& labels, std::string_view name, std::string_view value) {
  if (!labels.empty()) labels += ',';
  labels.append(name).append("=\"");
  for (const char c : value.empty() ? "unknown" : value) {
    if (c == '\\' || c == '"' || c == '\n') labels += '\\';
    labels += c == '\n' ? 'n' : c;
  }
  labels += '"';
}

void append_header(std::string& text, std::string_view name, std::string_view type,
                   std::string_view help) {
  fmt::format_to(std::back_inserter(text), "# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
}

void SeriesTable::observe(const Family& family, const std::string& scope,
                          std::string_view more_labels, double value, Instant now) {
  const std::scoped_lock lock(mutex_);
  // Even if nobody ever scrapes, objects that come and go must not add up.
  if (scopes_.size() > sweep_at_) sweep();
  std::vector<Series>& all = scopes_[scope];
  auto series = std::ranges::find_if(all, [&](const Series& each) {
    return each.family == family && each.more_labels == more_labels;
  });
  if (series == all.end()) series = all.insert(series, {family, std::string(more_labels), {}});
  series->summary.observe(value, now);
}

void SeriesTable::sweep() {
  const Scopes live = live_();
  std::erase_if(scopes_, [&](const auto& entry) { return !live.contains(entry.first); });
  sweep_at_ = 2 * live.size() + 16;
}

void SeriesTable::append_to(std::string& text, Instant now) {
  // Copied, so that writes don't wait while megabytes are formatted.
  std::unique_lock lock(mutex_);
  sweep();
  const auto scopes = scopes_;
  lock.unlock();

  std::map<Family, std::map<std::string, const Summary*>> families;
  for (const auto& [scope, all] : scopes) {
    for (const Series& series : all) {
      const char* comma = scope.empty() || series.more_labels.empty() ? "" : ",";
      families[series.family][scope + comma + series.more_labels] = &series.summary;
    }
  }
  for (const auto& [family, all] : families) {
    if (!family.counter.empty()) {
      append_header(text, family.counter, "counter", fmt::format("Count of {}.", family.subject));
      for (const auto& [labels, summary] : all) {
        fmt::format_to(std::back_inserter(text), "{}{{{}}} {}\n", family.counter, labels,
                       summary->count());
      }
    }
    if (!family.summary.empty()) {
      append_header(text, family.summary, "summary",
                    fmt::format("Milliseconds taken by {}.", family.subject));
      for (const auto& [labels, summary] : all) {
        append_summary(text, family.summary, labels, *summary, now);
      }
    }
  }
}

}  // namespace keelson::rollout::telemetry
