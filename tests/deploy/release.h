#pragma once

#include "deploy/helm.h"
#include "support/root.h"

namespace keelson::test::deploy {

/// The chart with all its components on the real node, in namespaces that enforce `restricted`,
/// and the objects of workloads.yaml in `shop`. A test finds it as the one before left it, but
/// installed. The test's thread is inside the node's network. Whatever goes wrong throws.
class Release : public RootTest {
 protected:
  /// In the URL of the mirror's database.
  static constexpr const char* password = "correct-horse";

  void SetUp() override;
  void TearDown() override;

  /// Installs or upgrades, with `values` on top of those that enable everything.
  static void upgrade(const std::string& values);
  static void uninstall();
  /// Until Keelson has eight ready pods, and no others.
  static void await_pods();

  /// These run as the administrator, and return what was printed.
  static std::string kube(Words arguments, std::string input = {});
  static std::string keelson(Words arguments);

  static Json::Items own_pods();
  /// Gives the group a new release, and waits until `account` has brought it to the pods.
  static void roll(const std::string& account = "rollout");
  /// Until the etcd cluster has been founded, backed up and restored, and runs again.
  static void await_restored_etcd();
  /// Until the mirror has a config map that is made now.
  static void expect_mirroring();
  /// No pod's log has a refusal or the password.
  static void expect_clean_logs();
  /// `keelson doctor` finds that the account has all that the component needs.
  static void expect_doctors_approval(const std::string& component, const std::string& account,
                                      Words flags = {});
  /// A request is `VERB GROUP RESOURCE [NAMESPACE [NAME]]`, with `-` for what is empty.
  static bool may(const std::string& account, const std::string& request);
};

}  // namespace keelson::test::deploy
