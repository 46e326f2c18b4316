#include <filesystem>

#include <keelson/client/config.h>
#include <keelson/core/file.h>
#include <keelson/core/text.h>
#include <keelson/core/yaml.h>

namespace keelson {
namespace {

namespace fs = std::filesystem;

/// One named cluster, user or context. Reading a field of the wrong type is remembered and not
/// reported at once, so that a section reads as a plain list of its fields.
class Section {
 public:
  Section(Json fields, fs::path directory, std::string title)
      : fields_(std::move(fields)), directory_(std::move(directory)), title_(std::move(title)) {}

  const Json& operator[](std::string_view key) const { return fields_.get(key); }

  std::string text_of(const Json& value, std::string_view key) {
    if (!value.is_string() && !value.is_null()) reject(key, "must be a string; put it in quotes");
    return std::string(value.string_or());
  }

  std::vector<std::string> texts_of(const Json& list, std::string_view key) {
    if (!list.is_array() && !list.is_null()) reject(key, "must be a list");
    std::vector<std::string> texts;
    for (const Json& item : list.items()) texts.push_back(text_of(item, key));
    return texts;
  }

  bool flag_of(const Json& value, std::string_view key) {
    if (!value.is_bool() && !value.is_null()) reject(key, "must be true or false, without quotes");
    return value.bool_or();
  }

  std::string text(std::string_view key) { return text_of(fields_.get(key), key); }

  [[nodiscard]] std::string resolve(const std::string& path) const {
    return path.empty() ? path : (directory_ / path).string();
  }

  std::string path(std::string_view key) { return resolve(text(key)); }

  std::string data(std::string_view key) {
    auto bytes = base64_decode(text(key));
    if (!bytes) reject(key, "is not valid base64");
    return std::move(bytes).value_or("");
  }

  void reject(std::string_view key, std::string_view why) {
    if (problem_.empty()) problem_.append(key).append(" ").append(why);
  }

  [[nodiscard]] Result<> check() const {
    if (problem_.empty()) return {};
    return fail({.code = Code::invalid, .message = problem_, .operation = "read " + title_});
  }

 private:
  Json fields_;
  fs::path directory_;
  std::string title_;
  std::string problem_;
};

struct Kubeconfig {
  std::string current_context;
  std::string sources;  // For messages.
  std::map<std::string, std::map<std::string, Section>> sections;

  Result<> merge(std::string_view text, const fs::path& directory, const std::string& source) {
    const auto parsed = parse_yaml_document(text);
    if (!parsed) return fail(parsed.error().during("read " + source));
    const Json& file = *parsed;
    if ((!file.is_object() && !file.is_null()) ||
        (!file["kind"].string_or().empty() && file["kind"].string_or() != "Config")) {
      return fail(Code::invalid, source + " is not a kubeconfig");
    }
    // A program may change its directory before it rereads a token.
    std::error_code ignored;
    const fs::path base = fs::absolute(directory.empty() ? "." : directory, ignored);
    if (current_context.empty()) current_context = file["current-context"].string_or();
    for (const std::string type : {"cluster", "user", "context"}) {
      for (const Json& entry : file[type + "s"].items()) {
        const std::string name(entry["name"].string_or());
        std::string title = type;
        title.append(" ").append(quote(name)).append(" in ").append(source);
        sections[type].try_emplace(name, entry[type], base, std::move(title));
      }
    }
    return {};
  }

  Result<Section*> find(const std::string& type, const std::string& name) {
    auto& named = sections[type];
    if (const auto found = named.find(name); found != named.end()) return &found->second;
    std::string known;
    for (const auto& [other, section] : named) {
      if (known.size() < 400) known += (known.empty() ? "; there is " : ", ") + quote(other);
    }
    return fail(Code::invalid, "no " + type + " " + quote(name) + " in " + sources + known);
  }
};

Result<> read_cluster(Section& cluster, Config& config) {
  if (config.server.empty()) config.server = cluster.text("server");
  if (config.server.empty()) cluster.reject("server", "is missing");
  net::TlsOptions& tls = config.http.tls;
  tls.server_name = cluster.text("tls-server-name");
  tls.insecure = cluster.flag_of(cluster["insecure-skip-tls-verify"], "insecure-skip-tls-verify");
  tls.authority = cluster.data("certificate-authority-data");
  if (const auto path = cluster.path("certificate-authority");
      tls.authority.empty() && !path.empty()) {
    auto text = read_text_file(path);
    if (!text) {
      cluster.reject("certificate-authority", "can't be read: " + text.error().text());
    } else if (text->empty()) {
      cluster.reject("certificate-authority", "is an empty file");
    }
    tls.authority = std::move(text).value_or("");
  }
  if (tls.insecure && !tls.authority.empty()) {
    cluster.reject("insecure-skip-tls-verify", "contradicts the certificate authority; remove one");
  }
  config.http.proxy.url = cluster.text("proxy-url");
  return cluster.check();
}

ExecPlugin read_exec(Section& user) {
  const Json& exec = user["exec"];
  ExecPlugin plugin{
      .api_version = user.text_of(exec["apiVersion"], "exec.apiVersion"),
      .command = user.text_of(exec["command"], "exec.command"),
      .arguments = user.texts_of(exec["args"], "exec.args"),
      .install_hint = user.text_of(exec["installHint"], "exec.installHint"),
      .interactive_mode = user.text_of(exec["interactiveMode"], "exec.interactiveMode"),
      .provide_cluster_info = user.flag_of(exec["provideClusterInfo"], "exec.provideClusterInfo")};
  if (plugin.command.empty()) user.reject("exec.command", "is missing");
  if (plugin.command.find('/') != std::string::npos) plugin.command = user.resolve(plugin.command);
  if (plugin.interactive_mode.empty()) plugin.interactive_mode = "IfAvailable";
  for (const Json& entry : exec["env"].items()) {
    plugin.environment[user.text_of(entry["name"], "exec.env.name")] =
        user.text_of(entry["value"], "exec.env.value");
  }
  return plugin;
}

Result<> read_user(Section& user, Config& config) {
  Impersonation& as = config.impersonate;
  as = {user.text("as"), user.text("as-uid"), user.texts_of(user["as-groups"], "as-groups")};
  for (const auto& [key, values] : user["as-user-extra"].members()) {
    as.extra[key] = user.texts_of(values, "as-user-extra");
  }
  // As in kubectl, a file never sends credentials in the clear.
  if (to_lower(config.server).starts_with("http://")) return user.check();

  net::TlsOptions& tls = config.http.tls;
  tls.certificate = user.data("client-certificate-data");
  tls.key = user.data("client-key-data");
  if (tls.certificate.empty()) config.certificate_file = user.path("client-certificate");
  if (tls.key.empty()) config.key_file = user.path("client-key");
  config.token = user.text("token");
  config.token_file = user.path("tokenFile");
  config.username = user.text("username");
  config.password = user.text("password");
  if (!user["exec"].is_null()) config.exec = read_exec(user);
  if (!user["auth-provider"].empty()) {
    user.reject("auth-provider", "is not supported; use your provider's exec plugin");
  }
  return user.check();
}

Result<Config> resolve_context(Kubeconfig& merged, const ConfigOverrides& overrides) {
  Config config{.server = overrides.server};
  config.context = overrides.context.empty() ? merged.current_context : overrides.context;
  config.http.proxy = net::ProxyOptions::from_environment();
  if (!config.context.empty()) {
    Section& context = *KEELSON_TRY(merged.find("context", config.context));
    const std::string cluster_name = context.text("cluster");
    const std::string user_name = context.text("user");
    if (const std::string ns = context.text("namespace"); !ns.empty()) config.ns = ns;
    KEELSON_TRY(context.check());

    Section& cluster = *KEELSON_TRY(merged.find("cluster", cluster_name));
    KEELSON_TRY(read_cluster(cluster, config));
    if (!user_name.empty()) {
      Section& user = *KEELSON_TRY(merged.find("user", user_name));
      KEELSON_TRY(read_user(user, config));
    }
    for (const Json& extension : cluster["extensions"].items()) {
      if (config.exec && extension["name"].string_or() == "client.authentication.k8s.io/exec") {
        config.exec->cluster_config = extension["extension"];
      }
    }
  } else if (config.server.empty() && !merged.sections["context"].empty()) {
    return fail(Code::invalid, "no current-context in " + merged.sources +
                                   "; choose one with --context or kubectl config use-context");
  } else if (config.server.empty()) {
    return fail(Code::not_found, "no cluster is configured in " + merged.sources +
                                     "; set KUBECONFIG or pass --kubeconfig");
  }
  if (config.server.find("://") == std::string::npos) config.server.insert(0, "https://");
  if (!overrides.ns.empty()) config.ns = overrides.ns;
  return config;
}

}  // namespace

Result<Config> Config::from_files(const std::vector<std::string>& paths,
                                  const ConfigOverrides& overrides) {
  const bool named = !overrides.kubeconfig.empty();
  Kubeconfig merged;
  for (const std::string& path : named ? std::vector{overrides.kubeconfig} : paths) {
    merged.sources += (merged.sources.empty() ? "" : " or ") + printable(path);
    const auto text = read_file(path);
    if (!named && failed_with(text, Code::not_found)) {
      merged.sources += " (no such file)";
      continue;
    }
    if (!text) return fail(text.error().during("load the kubeconfig"));
    KEELSON_TRY(merged.merge(*text, fs::path(path).parent_path(), printable(path)));
  }
  if (merged.sources.empty()) merged.sources = "any file";
  return resolve_context(merged, overrides);
}

Result<Config> Config::from_text(std::string_view text, const std::string& directory,
                                 const ConfigOverrides& overrides) {
  Kubeconfig merged{.sources = "the kubeconfig"};
  KEELSON_TRY(merged.merge(text, directory, merged.sources));
  return resolve_context(merged, overrides);
}

}  // namespace keelson
