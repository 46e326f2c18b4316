#include "sync_store_fleet.h"

#include <algorithm>

#include <keelson/core/file.h>
#include <keelson/core/hash.h>
#include <keelson/core/text.h>

#include "patterns.h"

namespace keelson::bench {

Result<PodTexts> PodTexts::make(int first, int count) {
  const std::string pattern(trim(KEELSON_TRY(read_text_file(KEELSON_SERVED_POD))));
  PodTexts texts;
  for (int number = first; number < first + count; ++number) {
    const Identity who{number, number / 25, std::max(1, count / 40)};
    texts.pods_.push_back({{fill("@NAMESPACE@", who), fill("@APP@-7c9f8d6b54-@ID@", who)},
                           fill("@UID@", who),
                           "",
                           fill(pattern, who)});
  }
  std::ranges::sort(texts.pods_, {}, &sync::Change::key);
  return texts;
}

sync::Change PodTexts::pod(std::size_t index, int restarts, std::int64_t version) const {
  const sync::Change& pattern = pods_[index];
  sync::Change pod{pattern.key, pattern.uid, std::to_string(version)};
  const std::string seed = pod.uid + std::to_string(restarts);
  const int epoch = restarts == 0 ? 1'700'000'000 : 1'710'000'000;
  const std::string when =
      format_time(Time(std::chrono::seconds(epoch + hash64(seed) % 1'000'000)));
  pod.json.reserve(pattern.json.size() + 200);
  for (const std::string_view part : split(pattern.json, '#')) {
    if (part == "VERSION") {
      pod.json += pod.version;
    } else if (part == "WHEN") {
      pod.json += when;
    } else if (part == "RESTARTS") {
      pod.json += std::to_string(restarts);
    } else if (part == "CONTAINER") {
      pod.json += digest(seed);
    } else {
      pod.json += part;
    }
  }
  return pod;
}

}  // namespace keelson::bench
