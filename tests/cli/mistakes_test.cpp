// Every command, as `--help` lists them, meets the mistakes that anyone makes.

#include <algorithm>
#include <future>
#include <map>
#include <set>

#include <unistd.h>

#include <keelson/core/text.h>

#include "kube_fixture.h"
#include "support/reserved_port.h"
#include "support/tcp_server.h"

namespace keelson::test::mistakes {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

enum class Reaches { nothing, cluster, store };

struct Use {
  std::string command;
  std::string arguments;  ///< Right ones. STORE stands for a store's URL.
  Reaches reaches = Reaches::nothing;
  std::vector<std::string> with_file;  ///< Other arguments, which make it read FILE.
};

const std::vector<Use> uses{
    {"demo"},
    {"sandbox up"},
    {"sandbox down"},
    {"sandbox status"},
    {"sandbox load", "a:1 true"},
    {"sandbox exec", "true"},
    {"install", "", Reaches::cluster},
    {"run", "", Reaches::cluster},
    {"doctor"},  // Its findings are its output, so it has a test of its own below.
    {"rollout plan", "-f examples/shardgroup.yaml", Reaches::cluster, {"-f FILE"}},
    {"rollout status", "sg/x", Reaches::cluster},
    {"rollout pause", "sg/x", Reaches::cluster},
    {"rollout resume", "sg x", Reaches::cluster},
    {"rollout undo", "sg/x", Reaches::cluster},
    {"rollout history", "sg/x", Reaches::cluster},
    {"etcd status", "x", Reaches::cluster},
    {"etcd env", "x", Reaches::cluster},
    {"etcd backup", "x --to volume://x", Reaches::cluster},
    {"etcd restore", "x --latest", Reaches::cluster},
    {"etcd unpack", "x.json x.db", Reaches::nothing, {"FILE x.db"}},
    {"sync", "--once --to STORE", Reaches::cluster, {"--to STORE --cluster a=FILE"}},
    {"sync status", "--to STORE", Reaches::store},
    {"sync recheck", "x --to STORE", Reaches::store},
    {"sync remove", "x --to STORE", Reaches::store},
    {"query", "pods --from STORE", Reaches::store},
    {"serve",
     "--from STORE --listen 127.0.0.1:0",
     Reaches::store,
     {"--credentials FILE", "--tls-cert FILE --tls-key FILE"}},
    {"edge hub", "--listen 127.0.0.1:0", Reaches::cluster},
    {"edge enrol", "x", Reaches::cluster},
    {"edge join", "", Reaches::nothing, {"--dir FILE.node --token-file FILE"}},
    {"edge agent"},
    {"edge status", "--cluster", Reaches::cluster},
    {"edge revoke", "x", Reaches::cluster},
    {"get", "pod x", Reaches::cluster, {"-f FILE", "pods --token-file FILE"}},
    {"describe", "pod x", Reaches::cluster, {"-f FILE"}},
    {"create", "namespace x", Reaches::cluster, {"-f FILE"}},
    {"apply", "-f examples/portable.yaml", Reaches::cluster, {"-f FILE"}},
    {"delete", "pod x", Reaches::cluster, {"-f FILE"}},
    {"logs", "x", Reaches::cluster},
    {"events", "", Reaches::cluster},
    {"completion bash"},
    {"completion fish"},
    {"completion zsh"},
};

class Mistakes : public KubeCommands {
 protected:
  using Lines = std::vector<std::string>;

  /// Nothing is inherited, so no default can lead to a server or a file of this machine's.
  [[nodiscard]] Command command_for(const std::string& line) const {
    Command made{.program = built_program("keelson"),
                 .environment = {{"HOME", folder}, {"KUBECONFIG", kubeconfig}},
                 .inherit_environment = false};
    for (const std::string_view part : split(line, ' ')) {
      std::string word(part);
      if (const auto at = word.find("FILE"); at != std::string::npos) word.replace(at, 4, file);
      if (!word.empty()) made.arguments.push_back(word == "STORE" ? store : word);
    }
    if (obey_modes && ::geteuid() == 0) {
      made.arguments.insert(made.arguments.begin(),
                            {"--bounding-set=-all", "--inh-caps=-all", made.program});
      made.program = "setpriv";
    }
    return made;
  }

  /// All at once, since most of them only wait.
  [[nodiscard]] std::vector<Output> run_all(const Lines& lines) const {
    std::vector<std::future<Result<Output>>> running;
    for (const std::string& line : lines) {
      running.push_back(std::async(std::launch::async, [made = command_for(line)] {
        return run_process(made, {.timeout = std::chrono::minutes(3)});
      }));
    }
    std::vector<Output> outputs;
    outputs.reserve(running.size());
    for (auto& one : running) outputs.push_back(must(one.get()));
    return outputs;
  }

  void expect_refused(const Lines& lines, int status,
                      const testing::Matcher<std::string>& says) const {
    ASSERT_FALSE(lines.empty());
    const std::vector<Output> outputs = run_all(lines);
    for (std::size_t i = 0; i < lines.size(); ++i) {
      SCOPED_TRACE("keelson " + lines[i]);
      EXPECT_EQ(outputs[i].status.code, status) << outputs[i].err;
      EXPECT_EQ(outputs[i].out, "");
      EXPECT_THAT(outputs[i].err, AllOf(HasSubstr("error: "), says));
    }
  }

  static Lines those_that_reach(Reaches what, const std::string& more = "") {
    Lines lines;
    for (const Use& use : uses) {
      if (use.reaches == what) lines.push_back(use.command + " " + use.arguments + " " + more);
    }
    return lines;
  }

  static Lines those_that_read_a_file() {
    Lines lines = those_that_reach(Reaches::cluster, "--kubeconfig FILE");
    for (const Use& use : uses) {
      for (const std::string& arguments : use.with_file) {
        lines.push_back(use.command + " " + arguments);
      }
    }
    return lines;
  }

  /// Each command's help, groups included.
  [[nodiscard]] std::map<std::string, std::string> walk() const {
    std::map<std::string, std::string> helps;
    for (Lines level{""}; !level.empty();) {
      Lines asked = level;
      for (std::string& line : asked) line += " --help";
      const std::vector<Output> outputs = run_all(asked);
      Lines next;
      for (std::size_t i = 0; i < level.size(); ++i) {
        bool listing = false;
        for (const std::string_view line : split(helps[level[i]] = outputs[i].out, '\n')) {
          listing = line == "Commands:" || (listing && !line.empty());
          if (!listing || !line.starts_with("  ") || line.starts_with("   ")) continue;
          next.emplace_back(trim(level[i] + " " + std::string(split(trim(line), ' ').front())));
        }
      }
      level = std::move(next);
    }
    return helps;
  }

  void use_server_at(const std::string& address) {
    kubeconfig = folder + "/kubeconfig";
    must(write_file(kubeconfig,
                    "current-context: dead\n"
                    "contexts: [{name: dead, context: {cluster: dead}}]\n"
                    "clusters: [{name: dead, cluster: {server: 'https://" +
                        address + "'}}]\n"));
  }

  std::string kubeconfig = cluster().kubeconfig();
  std::string store = "sqlite:" + folder + "/mirror.db";
  std::string file = folder + "/given.json";
  bool obey_modes = false;  ///< Root gives up its right to pass over a file's mode.
};

TEST_F(Mistakes, a_typo_in_any_command_flag_or_value_is_wrong_usage) {
  Lines typos;
  std::set<std::string> tried;
  for (const auto& [name, help] : walk()) {
    const auto use = std::ranges::find(uses, name, &Use::command);
    const bool groups = help.find("\nCommands:\n") != std::string::npos;
    if (groups) typos.push_back(name + " oops");
    EXPECT_TRUE(groups || use != uses.end()) << "add a row to `uses` for: keelson " << name;
    if (use == uses.end()) continue;

    const std::string right = name + " " + use->arguments + " ";
    typos.push_back(right + "--oops");
    for (const std::string_view line : split(help, '\n')) {
      const auto words = split(trim(line), ' ');
      if (!line.starts_with("  -") || words.size() < 2) continue;
      const bool typed = words[1].starts_with("DURATION") || words[1].starts_with("N=") ||
                         words[1].starts_with("TEXT:{");
      // Once for each flag, which many commands may share.
      if (!typed || !tried.emplace(line).second) continue;
      typos.push_back(right + std::string(split(words[0], ',').back()) + "=oops");
    }
  }
  EXPECT_GT(tried.size(), 20U);
  expect_refused(typos, 2, AllOf(HasSubstr("oops"), HasSubstr("--help")));
}

TEST_F(Mistakes, a_value_of_the_wrong_shape_is_wrong_usage) {
  store = "sqllite:mirror.db";
  Lines lines = those_that_reach(Reaches::store);
  lines.insert(lines.end(), {"sync --to STORE", "query pods --owner web", "create namespce x",
                             "rollout status shardgrup/x", "get pods -l a==(",
                             "sync --derive ip-pools --service-cidr 10.0/x"});
  for (const std::string command : {"run ", "doctor "}) {
    for (const char* part :
         {"-l a==(", "--namespaces a,B", "--lease a/b/c", "--namespaces a,b --lease c"}) {
      lines.push_back(command + part);
    }
  }
  expect_refused(lines, 2, HasSubstr("--help"));
}

TEST_F(Mistakes, a_mistyped_kind_name_or_context_is_named_with_the_fix) {
  keelson({"install"});
  expect_refused(
      {"get pdos", "describe pdos", "delete pdos x", "logs pdos/x", "events --for pdos/x"}, 1,
      HasSubstr("did you mean \"pods\"?"));
  expect_refused({"get deplyo"}, 1, HasSubstr("did you mean \"deployments\"?"));
  expect_refused({"get pod oops", "describe pod oops", "delete pod oops", "logs oops",
                  "rollout status sg/oops", "rollout undo sg/oops", "etcd status oops",
                  "etcd env oops", "etcd restore oops --latest"},
                 1, HasSubstr("\"oops\" not found\nhint: check the name"));
  expect_refused({"apply -f examples/portable.yaml -n oops"}, 1,
                 HasSubstr("hint: check the namespace"));
  expect_refused({"install --context oops"}, 1, ContainsRegex("\"oops\".*there is"));
}

TEST_F(Mistakes, a_missing_file_is_named_with_the_fix) {
  expect_refused(those_that_read_a_file(), 1,
                 HasSubstr(file + ": No such file or directory\nhint: check the path"));
  expect_refused(those_that_reach(Reaches::store), 1, HasSubstr("`keelson sync` creates it"));
  expect_refused({"edge agent --dir FILE", "edge status --dir FILE"}, 1,
                 AllOf(HasSubstr(file), HasSubstr("`keelson edge join`")));
  kubeconfig = file;
  expect_refused({"install"}, 1, HasSubstr(file + " (no such file); set KUBECONFIG"));
}

TEST_F(Mistakes, a_file_or_folder_that_is_closed_to_the_user_is_named_with_the_fix) {
  obey_modes = true;
  const auto says = AllOf(HasSubstr(file), HasSubstr("hint: this runs as user"));
  must(write_file(file, "{}", 0));
  expect_refused(those_that_read_a_file(), 1, says);
  store = "sqlite:" + file;
  expect_refused({"query pods --from STORE", "sync status --to STORE"}, 1, says);

  std::filesystem::remove(file);
  std::filesystem::create_directory(file);
  std::filesystem::permissions(file, std::filesystem::perms::none);
  store = "sqlite:" + file + "/mirror.db";
  expect_refused({"sandbox up --dir FILE", "sandbox down --dir FILE", "sandbox status --dir FILE",
                  "sandbox load a:1 true --dir FILE", "sandbox exec --dir FILE -- true",
                  "edge agent --dir FILE", "edge status --dir FILE", "sync --to STORE"},
                 1, says);
  std::filesystem::remove(file);
}

TEST_F(Mistakes, a_closed_port_is_named_with_the_fix) {
  const ReservedPort closed;
  const std::string address = closed.address();
  expect_refused({"get pods --backend nomad -s http://" + address,
                  "get pods --backend docker_compose -s tcp://" + address,
                  "sync --once --to bcs+http://" + address},
                 1, AllOf(HasSubstr(address), ContainsRegex("(server is|engine) running")));
  store = "postgres://" + address + "/mirror";
  expect_refused(those_that_reach(Reaches::store), 1,
                 AllOf(HasSubstr(address), HasSubstr("Is the server running")));

  store = "sqlite:" + folder + "/mirror.db";
  use_server_at(address);
  expect_refused(those_that_reach(Reaches::cluster), 1,
                 AllOf(HasSubstr(address), HasSubstr("\"dead\" is the right context")));
}

TEST_F(Mistakes, a_silent_server_is_given_up_on_and_named_with_the_fix) {
  const TcpServer silent([](const Tcp& peer, int) { peer.read_all(); });
  const std::string address = "127.0.0.1:" + std::to_string(silent.port());
  use_server_at(address);
  store = "postgres://" + address + "/mirror";
  Lines lines = those_that_reach(Reaches::cluster);
  std::ranges::copy(those_that_reach(Reaches::store), std::back_inserter(lines));
  expect_refused(lines, 1, AllOf(HasSubstr(address), ContainsRegex("hint: check that .* running")));
}

TEST_F(Mistakes, a_port_in_use_is_named_with_the_fix) {
  const TcpServer taken([](const Tcp&, int) {});
  const std::string address = "127.0.0.1:" + std::to_string(taken.port());
  keelson({"install"});
  keelson({"sync", "--once", "--resources=nodes", "--to", store});
  expect_refused({"run --address " + address, "sync --to STORE --address " + address,
                  "serve --from STORE --listen " + address},
                 1, AllOf(HasSubstr(address), HasSubstr("name another port")));
}

TEST_F(Mistakes, a_user_without_a_role_is_told_what_was_refused_and_the_fix) {
  keelson({"install"});
  kubeconfig = must(cluster().add_user("roleless"));
  expect_refused(those_that_reach(Reaches::cluster), 1,
                 AllOf(HasSubstr("User \"roleless\" cannot"),
                       ContainsRegex("hint: (ask an administrator|`keelson doctor)")));
}

TEST_F(Mistakes, the_doctor_finds_a_missing_file_too_few_permissions_and_a_dead_server) {
  const auto expect_found = [&](const std::string& line, const std::string& check,
                                const std::string& cause) {
    const Output output = run_all({line}).front();
    EXPECT_EQ(output.status.code, 1) << output.err;
    EXPECT_THAT(output.out, AllOf(ContainsRegex("failed +" + check + " [^\n]*\n +fix: +[a-z]"),
                                  HasSubstr(cause)));
  };
  expect_found("doctor --kubeconfig FILE", "kubeconfig", file + ": No such file or directory");
  kubeconfig = must(cluster().add_user("patient"));
  expect_found("doctor --components sync --timeout 2m", "permissions", "patient may not");
  const ReservedPort closed;
  use_server_at(closed.address());
  expect_found("doctor", "connection", closed.address());
}

}  // namespace
}  // namespace keelson::test::mistakes
