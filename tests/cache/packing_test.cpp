#include <random>
#include <thread>

#include <gtest/gtest.h>

#include <keelson/core/hash.h>

#include "cache/delta.h"
#include "cache/store.h"

namespace keelson::detail {
namespace {

std::string noise(std::mt19937& random, std::size_t size, unsigned alphabet = 256) {
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random() % alphabet);
  return bytes;
}

// Replaces, inserts, removes or repeats a few stretches.
std::string edited(std::mt19937& random, std::string bytes, unsigned alphabet) {
  for (auto edits = random() % 8; edits > 0; --edits) {
    const std::size_t at = random() % (bytes.size() + 1);
    const std::size_t size = random() % 40;
    const std::string moved = bytes.substr(random() % (bytes.size() + 1), size);
    bytes.replace(at, random() % 2 == 0 ? size : random() % 40,
                  random() % 4 == 0 ? moved : noise(random, size, alphabet));
  }
  return bytes;
}

TEST(Delta, rebuilds_any_target_from_any_base_within_its_limit) {
  for (unsigned seed = 0; seed < 5000; ++seed) {
    std::mt19937 random(seed);
    const unsigned alphabet = seed % 3 == 0 ? 2 : 256;
    const std::string base = noise(random, random() % (seed % 5 == 0 ? 20 : 1500), alphabet);
    const std::string target =
        seed % 7 == 0 ? noise(random, random() % 300, alphabet) : edited(random, base, alphabet);

    std::string delta;
    ASSERT_TRUE(append_delta(base, target, SIZE_MAX, delta)) << seed;
    ASSERT_EQ(apply_delta(base, delta), target) << seed;
    ASSERT_EQ(delta_target_size(delta), target.size()) << seed;

    const std::size_t limit = random() % (2 * delta.size());
    std::string limited = "kept";
    if (append_delta(base, target, limit, limited)) {
      ASSERT_LE(limited.size() - 4, limit) << seed;
      ASSERT_EQ(apply_delta(base, limited.substr(4)), target) << seed;
    } else {
      ASSERT_EQ(limited, "kept") << seed;
    }
  }
}

TEST(Delta, costs_about_what_changed) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    std::mt19937 random(seed);
    const std::string base = noise(random, 4000);
    const std::size_t added = random() % 100;
    std::string target = base;
    target.replace(random() % 3000, random() % 500, noise(random, added));
    std::string delta;
    append_delta(base, target, SIZE_MAX, delta);
    ASSERT_LE(delta.size(), added + 16) << seed;
  }
}

TEST(Delta, a_new_value_that_recurs_is_stored_once) {
  std::mt19937 random(1);
  const std::string base = noise(random, 2000);
  const std::string digest = noise(random, 64);
  std::string target = base;
  for (const std::size_t at : {100U, 700U, 1500U}) target.replace(at, digest.size(), digest);
  std::string delta;
  append_delta(base, target, SIZE_MAX, delta);
  EXPECT_LT(delta.size(), 2 * digest.size());
  EXPECT_EQ(apply_delta(base, delta), target);
}

TEST(Delta, one_index_serves_many_targets_and_then_another_base_of_any_size) {
  std::mt19937 random(1);
  BaseIndex index;
  for (const std::size_t size : {3000U, 5U, 16383U, 16384U, 300000U}) {
    const std::string base = noise(random, size);
    index.clear();
    for (int round = 0; round < 20; ++round) {
      const std::string target = edited(random, base, 256);
      std::string delta;
      ASSERT_TRUE(append_delta(base, index, target, 1000, delta)) << size;
      ASSERT_EQ(apply_delta(base, delta), target) << size;
    }
  }
}

std::string hex(const std::string& seed, std::size_t size) {
  std::string text;
  while (text.size() < size) text += short_hash(seed + std::to_string(text.size()));
  return text;
}

// A custom resource of about 4 KB: 2 KB by `era`, 400 bytes by owner and 40 of its own.
Object replica(int owner, int index, int version = 1, int era = 0) {
  const std::string name = std::to_string(owner) + "-" + std::to_string(index);
  Json json = Json::object({{"apiVersion", "example.com/v1"}, {"kind", "Replica"}});
  json["metadata"] = Json::object({{"name", name},
                                   {"uid", hex(name, 20)},
                                   {"resourceVersion", std::to_string(version)},
                                   {"labels", Json::object({{"owner", std::to_string(owner)}})}});
  json["metadata"]["ownerReferences"][0]["uid"] = std::to_string(owner);
  json["metadata"]["managedFields"][0]["manager"] = hex("manager", 1500);
  json["spec"]["common"] = hex("era" + std::to_string(era), 2000);
  json["spec"]["template"] = hex("owner" + std::to_string(owner), 400);
  json["status"]["id"] = hex(name + "/" + std::to_string(version), 20);
  return Object::from_json(json).value();
}

TEST(Packing, replicas_take_a_tenth_of_their_size_and_come_back_whole) {
  Store store;
  for (int i = 0; i < 250; ++i) store.put(replica(i / 25, i));
  EXPECT_LT(store.stats().stored_bytes * 10, store.stats().object_bytes);
  for (int i = 0; i < 250; ++i) {
    const Object original = replica(i / 25, i);
    ASSERT_EQ(unpack(store.get(original.key())).bytes(), original.bytes());
  }
}

TEST(Packing, owners_of_few_objects_share_a_base_however_often_they_change) {
  Store store;
  for (int version = 1; version <= 10; ++version) {
    for (int i = 0; i < 40; ++i) store.put(replica(i / 2, i, version));
  }
  EXPECT_EQ(store.stats().bases, 2) << "one for bodies and one for managedFields";
}

TEST(Packing, a_base_outlives_its_object_and_goes_with_its_last_delta) {
  Store store;
  store.put(replica(0, 0));
  store.put(replica(0, 1));
  const std::weak_ptr<const std::string> base = store.get({"", "0-0"})->body_base();
  store.remove(replica(0, 0));
  Object held = unpack(store.get({"", "0-1"}));
  store.remove(replica(0, 1));
  EXPECT_EQ(store.stats().stored_bytes, 0);
  EXPECT_EQ(held.bytes(), replica(0, 1).bytes());
  held = {};
  EXPECT_TRUE(base.expired());
}

TEST(Packing, objects_that_drift_get_new_bases_so_the_store_does_not_grow) {
  Store store;
  const auto write_all = [&](int version) {
    for (int i = 0; i < 100; ++i) store.put(replica(i / 25, i, version, version / 3));
  };
  write_all(1);
  const std::size_t at_first = store.stats().stored_bytes;
  for (int version = 2; version < 20; ++version) write_all(version);
  EXPECT_LT(store.stats().stored_bytes, at_first * 5 / 4);
}

TEST(Packing, objects_with_nothing_in_common_cost_little_more_than_their_size) {
  Store store;
  for (int i = 0; i < 50; ++i) store.put(replica(i, i, 1, i));
  EXPECT_LT(store.stats().stored_bytes, store.stats().object_bytes);
}

TEST(Labels, are_found_whether_or_not_their_key_got_a_number) {
  Store store;
  const std::size_t count = LabelCodec::most_keys + 10;
  for (std::size_t i = 0; i < count; ++i) {
    Json json;
    json["metadata"]["name"] = std::to_string(i);
    json["metadata"]["labels"] = Json::object({{"all", ""}, {"key-" + std::to_string(i), "yes"}});
    store.put(Object::from_json(json).value());
  }
  const auto select = [&](const std::string& text) {
    return store.keys({"", Selector::parse(text).value()});
  };
  for (const std::string& name : {std::string("0"), std::to_string(count - 1)}) {
    EXPECT_EQ(select("key-" + name + "=yes"), std::vector<Key>({{"", name}}));
    EXPECT_EQ(select("all=,!key-" + name).size(), count - 1);
  }
}

TEST(ChangeQueue, a_consumer_that_naps_through_bursts_misses_nothing) {
  ChangeQueue queue(100000);
  int handled = 0;
  const std::jthread consumer([&](const std::stop_token& stop) {
    while (queue.next(stop)) ++handled;
  });
  int pushed = 0;
  for (int burst = 0; burst < 40; ++burst) {
    for (int i = 0; i < (burst % 2 == 0 ? 200 : 1); ++i, ++pushed) {
      queue.push({}, {});
      std::this_thread::yield();
    }
    ASSERT_TRUE(queue.wait_caught_up({}));
    ASSERT_EQ(handled, pushed);
  }
}

}  // namespace
}  // namespace keelson::detail
