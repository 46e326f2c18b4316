#include "credentials.h"

#include <cctype>

#include <fmt/format.h>

#include <keelson/core/file.h>
#include <keelson/core/text.h>
#include <keelson/sandbox/cluster.h>

namespace keelson::sandbox {
namespace {

constexpr std::string_view kubeconfig_form = R"(apiVersion: v1
kind: Config
current-context: keelson-sandbox
contexts:
- name: keelson-sandbox
  context:
    cluster: keelson-sandbox
    user: keelson-sandbox
clusters:
- name: keelson-sandbox
  cluster:
    server: {}
    certificate-authority-data: {}
users:
- name: keelson-sandbox
  user:
    client-certificate-data: {}
    client-key-data: {}
)";

}  // namespace

Result<net::Identity> write_cluster_keys(const Folder& folder) {
  net::Identity authority = KEELSON_TRY(net::create_authority("keelson-sandbox"));
  const net::Identity serving = KEELSON_TRY(net::issue_certificate(
      authority, {.common_name = "localhost",
                  .hosts = {"localhost", "127.0.0.1", std::string(RealNode::address), "10.96.0.1",
                            "kubernetes", "kubernetes.default", "kubernetes.default.svc",
                            "kubernetes.default.svc.cluster.local"},
                  .server = true}));
  const net::KeyPair tokens = KEELSON_TRY(net::generate_key_pair());
  KEELSON_TRY(write_file(folder.file("ca.crt"), authority.certificate));
  KEELSON_TRY(write_file(folder.file("serving.crt"), serving.certificate));
  KEELSON_TRY(write_file(folder.file("serving.key"), serving.private_key));
  KEELSON_TRY(write_file(folder.file("tokens.key"), tokens.private_key));
  KEELSON_TRY(write_file(folder.file("tokens.pub"), tokens.public_key));
  return authority;
}

std::string kubeconfig_path(const std::string& folder, std::string_view user) {
  if (user == users::admin) return folder + "/kubeconfig";
  // KUBECONFIG splits at colons, which the names of system users hold.
  std::string name;
  for (const unsigned char c : user) {
    name += std::isalnum(c) != 0 || c == '-' ? fmt::format("{:c}", c) : fmt::format("_{:02x}", c);
  }
  return fmt::format("{}/{}.kubeconfig", folder, name);
}

Result<std::string> write_kubeconfig(const Folder& folder, const net::Identity& authority,
                                     const std::string& server, std::string_view user,
                                     const std::vector<std::string>& groups) {
  const net::Identity identity = KEELSON_TRY(net::issue_certificate(
      authority, {.common_name = std::string(user), .organizations = groups, .client = true}));
  std::string path = kubeconfig_path(folder.path(), user);
  KEELSON_TRY(write_file(
      path, fmt::format(kubeconfig_form, server, base64_encode(authority.certificate),
                        base64_encode(identity.certificate), base64_encode(identity.private_key))));
  return path;
}

}  // namespace keelson::sandbox
