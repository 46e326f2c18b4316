#include <random>

#include <gmock/gmock.h>

#include <keelson/core/text.h>
#include <keelson/net/crypto.h>

#include "backup/archive/snapshot.h"
#include "backup/task.h"
#include "etcd/backup/sample.h"

namespace keelson::etcd::backup::archive_tests {
namespace {

namespace fs = std::filesystem;
namespace sample = test::backup_sample;
using sample::error_of;
using sample::into;
using sample::source_of;
using test::must;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

EncryptionKey other_key() {
  return must(EncryptionKey::parse(base64_encode(std::string(32, 'x'))));
}

std::string sealed(std::string_view plain) {
  std::string text;
  must(sample::key().encrypt("a", source_of(plain), into(text)));
  return text;
}

Result<std::string> opened(std::string_view text, std::string_view context = "a") {
  std::string plain;
  KEELSON_TRY(sample::key().decrypt(context, source_of(text, 777), into(plain)));
  return plain;
}

TEST(Cipher, gives_back_any_length) {
  for (const std::size_t size :
       {0UL, 1UL, cipher_chunk - 1, cipher_chunk, cipher_chunk + 1, 3 * cipher_chunk}) {
    const std::string plain(size, 'p');
    EXPECT_TRUE(must(opened(sealed(plain))) == plain) << size;
  }
  EXPECT_NE(sealed("same"), sealed("same"));
}

TEST(Cipher, notices_chunks_that_are_changed_moved_dropped_or_added) {
  const std::string whole = sealed(std::string(3 * cipher_chunk, 'p'));
  const std::size_t chunk = cipher_chunk + 16;
  const std::string head = whole.substr(0, whole.size() - 3 * chunk);
  const auto part = [&](std::size_t i) { return whole.substr(head.size() + i * chunk, chunk); };
  ASSERT_TRUE(opened(head + part(0) + part(1) + part(2)));
  for (const std::string& bad : {std::string(), head, head + part(0) + part(1), whole + 'x',
                                 head + part(1) + part(0) + part(2), whole + part(2)}) {
    EXPECT_TRUE(failed_with(opened(bad), Code::malformed)) << bad.size();
  }
  for (const std::size_t at : {0UL, 20UL, head.size(), whole.size() - 1}) {
    std::string bad = whole;
    bad[at] ^= 1;
    EXPECT_TRUE(failed_with(opened(bad), Code::malformed)) << at;
  }
  EXPECT_FALSE(opened(whole, "another backup"));
}

TEST(Cipher, reads_a_key_as_editors_save_it_and_refuses_a_password) {
  const std::string text = base64_encode(std::string(32, 'x'));
  EXPECT_EQ(must(EncryptionKey::parse("\xEF\xBB\xBF" + text + "\r\n")).id(), other_key().id());
  const std::string error = error_of(EncryptionKey::parse("hunter22"));
  EXPECT_THAT(error, HasSubstr("openssl rand"));
  EXPECT_THAT(error, testing::Not(HasSubstr("hunter")));
}

class Archive : public testing::Test {
 protected:
  Archive() { sample::unpack(snapshot); }

  /// A backup of the given hour.
  Manifest save(int hour, const std::string& schedule = "s", const std::string& uid = "u") {
    const Time time = must(parse_time("2026-01-01T00:00:00Z")) + std::chrono::hours(hour);
    return must(save_backup(*store,
                            {.id = backup_id(time, schedule + uid),
                             .cluster_uid = uid,
                             .schedule = schedule,
                             .time = time},
                            snapshot, key));
  }

  /// Checks `database` as if a member had sent it, with a checksum that fits.
  Result<SnapshotFacts> check_as_sent(const std::string& database) const {
    must(write_file(scratch / "sent", database + net::sha256(database)));
    return check_snapshot(scratch / "sent");
  }

  sample::Scratch scratch;
  std::string snapshot = scratch / "snapshot";
  std::string fetched = scratch / "fetched";
  std::string folder = scratch / "store/ns/a";
  std::unique_ptr<Store> store = volume_store(folder);
  std::optional<EncryptionKey> key;
};

TEST_F(Archive, the_committed_sample_of_format_1_opens) {
  const Manifest manifest = must(find_backup(*volume_store(sample::folder), ""));
  EXPECT_EQ(manifest.json(),
            must(Json::parse(must(read_file(sample::folder + '/' + sample::id + ".json")))));
  const SnapshotFacts facts = must(check_snapshot(snapshot));
  EXPECT_EQ(facts.revision, 43);
  EXPECT_EQ(facts.sha256, manifest.sha256);
}

TEST_F(Archive, a_damaged_database_is_refused_even_with_a_good_checksum) {
  const std::string whole = must(read_file(snapshot));
  const std::string database = whole.substr(0, whole.size() - net::Sha256::size);
  ASSERT_TRUE(check_as_sent(database));
  EXPECT_THAT(error_of(check_as_sent(database.substr(0, 4 * 4096))),
              HasSubstr("pages are missing"));
  EXPECT_THAT(error_of(check_as_sent(std::string(8192, '\0'))), HasSubstr("no valid header"));
  std::string zeroed = database;
  zeroed.replace(zeroed.rfind("value 20 of") / 4096 * 4096, 4096, 4096, '\0');
  EXPECT_THAT(error_of(check_as_sent(zeroed)), HasSubstr("holds something else"));
}

TEST_F(Archive, no_damage_to_the_pages_crashes_the_check) {
  const std::string whole = must(read_file(snapshot));
  std::mt19937 random(6);
  int refused = 0;
  for (int round = 0; round < 300; ++round) {
    std::string database = whole.substr(0, whole.size() - net::Sha256::size);
    for (int i = 0; i < 3; ++i) {
      database[random() % (database.size() / 4096) * 4096 + random() % 64] =
          static_cast<char>(random());
    }
    const auto facts = check_as_sent(database);
    ASSERT_TRUE(facts || facts.error().code == Code::malformed) << error_of(facts);
    refused += facts ? 0 : 1;
  }
  EXPECT_GT(refused, 150);
}

TEST_F(Archive, a_backup_that_was_changed_or_cut_short_leaves_no_file) {
  for (const bool encrypted : {false, true}) {
    if (encrypted) key = sample::key();
    const Manifest manifest = save(encrypted ? 1 : 0);
    const auto keys = encrypted ? std::vector{other_key(), *key} : std::vector<EncryptionKey>();
    const std::string path = folder + '/' + manifest.file();
    const std::string good = must(read_file(path));
    EXPECT_EQ(good.find("of the sample backup") == std::string::npos, encrypted);
    must(fetch_backup(*store, manifest, keys, scratch / "good"));
    std::string flipped = good;
    flipped[30000] ^= 1;
    for (const std::string& bad : {flipped, good.substr(0, 8224), good + 'x', std::string()}) {
      must(write_file(path, bad));
      EXPECT_THAT(error_of(fetch_backup(*store, manifest, keys, fetched)), HasSubstr("is corrupt"));
      EXPECT_FALSE(fs::exists(fetched));
    }
  }
}

TEST_F(Archive, says_what_is_wrong_with_the_key) {
  const Manifest plain = save(0);
  EXPECT_THAT(error_of(fetch_backup(*store, plain, {other_key()}, fetched)),
              HasSubstr("isn't encrypted"));
  key = sample::key();
  const Manifest secret = save(1);
  EXPECT_THAT(error_of(fetch_backup(*store, secret, {}, fetched)), HasSubstr("no key was given"));
  EXPECT_THAT(error_of(fetch_backup(*store, secret, {other_key()}, fetched)), HasSubstr(key->id()));
}

TEST_F(Archive, a_snapshot_that_the_store_garbles_never_counts) {
  struct Garbling final : Store {
    explicit Garbling(Store& to) : real(to) {}
    Result<> write(const std::string& name, const Source& source) override {
      std::string bytes;
      KEELSON_TRY(source(into(bytes)));
      bytes[100] ^= 1;
      return real.write(name, source_of(bytes));
    }
    Result<> read(const std::string& name, const Sink& sink) override {
      return real.read(name, sink);
    }
    Result<std::vector<std::string>> list() override { return real.list(); }
    Result<> remove(const std::string& name) override { return real.remove(name); }
    Store& real;
  } garbling(*store);
  EXPECT_THAT(error_of(save_backup(garbling, {.id = sample::id}, snapshot, {})),
              HasSubstr("read the stored snapshot back"));
  EXPECT_THAT(must(store->list()), IsEmpty());
}

TEST_F(Archive, a_missing_or_later_manifest_is_explained) {
  EXPECT_THAT(error_of(find_backup(*store, "")), HasSubstr("there is no backup there"));
  const Manifest manifest = save(0);
  EXPECT_THAT(error_of(find_backup(*store, sample::id)),
              HasSubstr("The latest are " + manifest.id));
  Json later = manifest.json();
  later["format"] = 2;
  must(write_file(folder + '/' + manifest.id + ".json", later.dump()));
  EXPECT_THAT(error_of(find_backup(*store, "")), HasSubstr("Upgrade Keelson"));
}

TEST_F(Archive, retention_erases_only_the_same_schedules_backups_of_the_same_cluster) {
  const std::string by_hand = save(0, "").id;
  const std::string of_namesake = save(1, "s", "an earlier cluster").id;
  const std::string unreadable = save(2).id;
  must(write_file(folder + '/' + unreadable + ".json", "{"));
  const std::string old = save(3).id;
  const std::string kept = save(4).id;
  const Manifest newest = save(5);
  EXPECT_EQ(must(prune_backups(*store, newest, {})), by_hand);
  EXPECT_EQ(must(prune_backups(*store, newest, {.max_age = std::chrono::hours(2)})), old);
  EXPECT_EQ(must(prune_backups(*store, newest, {.count = 2})), kept);
  EXPECT_THAT(must(list_backups(*store)),
              ElementsAre(by_hand, of_namesake, unreadable, kept, newest.id));
  EXPECT_FALSE(fs::exists(folder + '/' + old + ".db"));

  EXPECT_EQ(must(prune_backups(*store, newest, {.max_age = std::chrono::minutes(1)})), newest.id);
  EXPECT_THAT(must(list_backups(*store)), ElementsAre(by_hand, of_namesake, unreadable, newest.id));
}

TEST_F(Archive, what_broken_uploads_left_goes_after_two_days) {
  const Manifest newest = save(100);
  const std::string old = backup_id(newest.time - std::chrono::hours(49), "x");
  const std::string recent = backup_id(newest.time - std::chrono::hours(1), "x") + ".db";
  for (const std::string& name : {old + ".db", old + ".db.enc.partial", old + ".notes", recent}) {
    must(store->write(name, source_of("x")));
  }
  must(prune_backups(*store, newest, {}));
  EXPECT_THAT(must(store->list()), testing::UnorderedElementsAre(
                                       old + ".notes", recent, newest.file(), newest.id + ".json"));
}

class Steps : public Archive {
 protected:
  Steps() {
    fs::create_directories(scratch / "scratch");
    task["place"] = must(Json::parse(R"({"cluster": "ns/a", "storage": {"volume": {}}})"));
  }

  Result<Json> run(const char* step) {
    task["step"] = step;
    return run_task(task, scratch.path());
  }

  void put_database(const std::string& data_folder, const std::string& content) const {
    for (const char* part : {"/member/snap", "/member/wal"})
      fs::create_directories(volume + data_folder + part);
    must(write_file(volume + data_folder + "/member/snap/db", content));
  }

  std::string volume = scratch / "volume";
  Json task = Json::object({{"format", task_format}, {"etcdVersion", "3.4.23"}});
};

TEST_F(Steps, a_save_that_is_run_again_keeps_the_backup_that_it_made) {
  const Manifest manifest = save(0);
  task["place"]["id"] = manifest.id;
  EXPECT_EQ(must(run("save")).get("snapshot"), manifest.json());
}

TEST_F(Steps, a_fetch_refuses_a_newer_minor_and_a_backup_that_was_swapped) {
  must(save_backup(*store, {.id = sample::id, .etcd_version = "3.5.21"}, snapshot, {}));
  EXPECT_THAT(error_of(run("fetch")), HasSubstr("which 3.4.23 can't read"));
  task["etcdVersion"] = "3.5.0";
  must(run("fetch"));
  task["place"]["sha256"] = "other";
  const auto swapped = run("fetch");
  ASSERT_THAT(error_of(swapped), HasSubstr("has changed since it was verified"));
  EXPECT_TRUE(is_hopeless(swapped.error()));
}

TEST_F(Steps, a_missing_secret_is_named_and_a_path_stays_in_the_store) {
  save(0);
  task["place"]["encryption"]["keySecret"] = "mine";
  EXPECT_THAT(error_of(run("fetch")), HasSubstr("the Secret \"mine\" must exist"));
  task["place"]["storage"]["volume"]["prefix"] = "a/../..";
  EXPECT_THAT(error_of(run("erase")), HasSubstr("prefix"));
}

TEST_F(Steps, seeding_keeps_the_data_in_use_and_never_replaces_what_it_committed) {
  for (const char* each : {"", "/restored-0", "/restored-1", "/restoring"})
    put_database(each, each);
  task.erase("place");
  task["volume"] = volume;
  task["old"] = volume + "/restored-1";
  task["new"] = volume + "/restored-2";
  must(run("prepare"));
  EXPECT_THAT(must(volume_store(volume)->list()), ElementsAre("restored-1"));
  EXPECT_THAT(error_of(run("commit")), HasSubstr("left no database"));
  for (const char* content : {"first", "second"}) {
    must(run("prepare"));
    put_database("/restoring", content);
    must(run("commit"));
    EXPECT_EQ(must(read_file(volume + "/restored-2/member/snap/db")), "first");
  }
  EXPECT_THAT(must(volume_store(volume)->list()),
              testing::UnorderedElementsAre("restored-1", "restored-2"));
}

}  // namespace
}  // namespace keelson::etcd::backup::archive_tests
