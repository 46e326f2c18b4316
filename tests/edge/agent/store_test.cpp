#include <filesystem>

#include <sqlite3.h>
#include <sys/stat.h>

#include "agent/service.h"
#include "edge/agent/rig.h"

namespace keelson::test::agent::on_disk {
namespace {

const std::string token_path = "/api/v1/namespaces/shop/serviceaccounts/default/token";

struct NodeFolder : Rig {
  Folder top;
  edge::agent::Setup setup{
      .folder = top.path() + "/node", .node = "edge", .key_file = top.path() + "/keys/store.key"};
  const std::string path = setup.folder + "/store.db";

  NodeFolder() { must(set_up(setup)); }

  void stop() { restart(); }

  Result<> start() {
    stop();
    agent = KEELSON_TRY(open_agent(KEELSON_TRY(load_settings(setup.folder))));
    return {};
  }

  /// One of each sort of record.
  void fill() {
    must(start());
    sync({pod("db"), pod("web"), config_map("settings", "plain-setting"),
          object("v1", "Secret", "password", R"({"data": {"key": "c2VjcmV0LXZhbHVl"}})")});
    call("POST", token_path, token_request("web", "uid-web").dump());
    respond(only_request(), 201, json(R"({"status": {"token": "signed-token"}})"));
    cut();
    patch_status("web", running_at("10.1.0.2"));
    call("DELETE", pods_path + "db", ended("uid-db").dump());
    call("POST", "/api/v1/namespaces/shop/events", named("e").dump());
  }

  void expect_filled() {
    EXPECT_THAT(get(own_pods)->item_names(), ElementsAre("web"));
    EXPECT_EQ(held(config_map("settings", ""))["data"]["key"], "plain-setting");
    EXPECT_THAT(call("POST", token_path, token_request("web", "uid-web").dump())->body,
                HasSubstr("signed-token"));
    EXPECT_EQ(agent.status().backlog, (Backlog{1, 1, 1}));
  }

  void run_sql(const char* sql) const {
    sqlite3* handle = nullptr;
    sqlite3_open(path.c_str(), &handle);
    EXPECT_EQ(sqlite3_exec(handle, sql, nullptr, nullptr, nullptr), SQLITE_OK) << sql;
    sqlite3_close(handle);
  }
};

TEST_F(NodeFolder, the_disk_shows_names_but_no_content_and_only_to_its_owner) {
  fill();
  std::string disk;
  for (const auto& file : std::filesystem::directory_iterator(setup.folder)) {
    disk += must(read_file(file.path()));
    EXPECT_EQ(static_cast<int>(file.status().permissions()), 0600) << file;
  }
  EXPECT_NE(disk.find("secrets/shop/password"), std::string::npos);
  for (const char* text :
       {"c2VjcmV0LXZhbHVl", "signed-token", "plain-setting", "10.1.0.2", "uid-password"}) {
    EXPECT_EQ(disk.find(text), std::string::npos) << text;
  }
}

TEST_F(NodeFolder, what_a_power_cut_leaves_holds_every_commit) {
  fill();
  const std::string file = must(read_file(path));
  const std::string log = must(read_file(path + "-wal"));
  stop();
  must(write_file(path, file));
  must(write_file(path + "-wal", log + "half of a frame"));
  must(start());
  expect_filled();
}

TEST_F(NodeFolder, a_damaged_log_brings_back_no_older_list_of_pods) {
  must(start());
  sync();
  must(start());
  sync({pod("web")});
  const std::string file = must(read_file(path));
  stop();
  must(write_file(path, file));
  must(write_file(path + "-wal", std::string(10'000, 'x')));
  must(start());
  EXPECT_THAT(get(own_pods)->item_names(), ElementsAre("web"));
}

TEST_F(NodeFolder, the_first_formats_stay_readable) {
  const std::string samples = "tests/edge/agent/samples/";
  must(write_file(path, must(read_file(samples + "store-1.db"))));
  must(write_file(setup.key_file, must(read_file(samples + "store-1.secret"))));
  must(write_file(setup.folder + "/agent.json", must(read_file(samples + "agent-1.json"))));
  Settings settings = must(load_settings(setup.folder));
  EXPECT_EQ(settings.url(), "https://127.0.0.1:10261");
  settings.setup.key_file = setup.key_file;
  agent = must(open_agent(settings));
  expect_filled();
}

TEST_F(NodeFolder, a_missing_or_damaged_store_is_an_error_until_a_hub_has_filled_a_new_one) {
  const std::vector<std::function<void()>> mishaps{
      [&] { std::filesystem::remove(path); },
      [&] { std::filesystem::resize_file(path, 0); },
      [&] { std::filesystem::resize_file(path, 5000); },
      [&] { must(write_file(path, std::string(20'000, 'x'))); },
      [&] { run_sql("DROP TABLE records"); },
      [&] { run_sql("DELETE FROM records WHERE key = 'object/pods/shop/web'"); },
      [&] { run_sql("DELETE FROM records WHERE key = 'standing'"); },
      [&] { run_sql("UPDATE records SET value = zeroblob(99) WHERE key = 'key-check'"); },
      [&] { run_sql("UPDATE records SET value = zeroblob(99) WHERE key LIKE '%/web'"); },
      [&] { run_sql("UPDATE records SET key = key || '2' WHERE key LIKE '%/web'"); }};
  for (std::size_t number = 0; number < mishaps.size(); ++number) {
    SCOPED_TRACE(number);
    fill();
    stop();
    mishaps[number]();
    must(start());
    EXPECT_EQ(get(own_pods)->status, 503);
    EXPECT_THAT(agent.inventory(), IsEmpty());
    EXPECT_EQ(std::filesystem::remove(path + ".damaged"), number >= 2);
  }
}

TEST_F(NodeFolder, the_store_of_another_node_is_never_served) {
  fill();
  setup.node = "other";
  must(set_up(setup));
  must(start());
  EXPECT_EQ(get("/api/v1/pods")->status, 503);
}

TEST_F(NodeFolder, a_wrong_key_or_a_newer_format_stops_the_agent_and_loses_nothing) {
  fill();
  const std::string key = must(read_file(setup.key_file));
  must(write_file(setup.key_file, std::string(40, 'k')));
  EXPECT_THAT(error_of(start()), HasSubstr("another key"));
  must(write_file(setup.key_file, key));
  run_sql("PRAGMA user_version = 2");
  EXPECT_THAT(error_of(start()), HasSubstr("a newer Keelson"));
  run_sql("PRAGMA user_version = 1");
  must(start());
  expect_filled();
}

TEST_F(NodeFolder, a_second_agent_cannot_open_the_store) {
  fill();
  EXPECT_THAT(error_of(open_agent(must(load_settings(setup.folder)))),
              HasSubstr("running already"));
  expect_filled();
}

TEST_F(NodeFolder, the_key_must_be_long_and_private_and_may_be_saved_again_as_text) {
  fill();
  const std::string key = must(read_file(setup.key_file));
  must(write_file(setup.key_file, key, 0644));
  EXPECT_THAT(error_of(start()), HasSubstr("chmod 600"));
  must(write_file(setup.key_file, "hunter2"));
  EXPECT_THAT(error_of(start()), HasSubstr("shorter than 32 bytes"));
  must(write_file(setup.key_file, "\xEF\xBB\xBF" + key.substr(0, key.size() - 1) + "\r\n\r\n"));
  must(start());
  expect_filled();
}

TEST_F(NodeFolder, a_systemd_credential_takes_the_place_of_the_key_file) {
  fill();
  std::filesystem::rename(setup.key_file, top.path() + "/store-key");
  EXPECT_FALSE(start());
  const Variable credentials("CREDENTIALS_DIRECTORY", top.path());
  must(start());
  expect_filled();
}

TEST_F(NodeFolder, setting_up_again_keeps_the_key_and_the_kubeconfigs) {
  fill();
  const std::string kubeconfig = must(read_file(setup.folder + "/kubelet.kubeconfig"));
  must(set_up(setup));
  EXPECT_EQ(must(read_file(setup.folder + "/kubelet.kubeconfig")), kubeconfig);
  must(start());
  expect_filled();
}

}  // namespace
}  // namespace keelson::test::agent::on_disk
