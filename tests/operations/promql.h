#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace keelson::test {

/// For each metric, the values of each label.
using Exported = std::map<std::string, std::map<std::string, std::set<std::string>>>;

/// Adds the samples in Prometheus's text format, with the labels that a scrape gives them.
void add_samples(Exported& exported, std::string_view scrape);

/// What a query names that is not exported: metrics, their labels, and values that a label must
/// equal. `text` is what is shown of its result, with labels as `{{name}}` or `{{ $labels.name }}`.
[[nodiscard]] std::vector<std::string> unexported(const Exported& exported,
                                                  const std::string& query,
                                                  const std::string& text = {});

}  // namespace keelson::test
