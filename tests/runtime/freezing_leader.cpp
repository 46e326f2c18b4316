// A leader that writes, freezes itself, and writes again the instant that it is thawed.

#include <csignal>
#include <cstdio>

#include <keelson/runtime/manager.h>

int main(int /*argc*/, char** argv) {
  using namespace keelson;
  using namespace std::chrono_literals;
  const std::string ns = argv[1];
  const Client client = Client::from_environment().value();
  Manager manager(client, {.leader_election = {{{ns, "lease"}, "frozen", 4s, 3s, 500ms}}});

  const auto create = [&](const char* name) {
    const auto made = client.api(Resource{"", "v1", "ConfigMap", "configmaps"}, ns)
                          .create(Json::object({{"metadata", Json::object({{"name", name}})}}));
    std::printf("%s: %s\n", name, made ? "written" : made.error().message.c_str());
  };
  manager.controller("freezing")
      .run([&](const Key& /*key*/) {
        create("before");
        std::raise(SIGSTOP);
        create("after");
        return Next::done();
      })
      .enqueue({});
  return manager.run_until_signal();
}
