// Notes on each new pod who created it, and refuses images whose tag is `latest`.

#include <keelson/api/core/v1.h>
#include <keelson/runtime/webhooks.h>

using keelson::Admission;
using keelson::Verdict;
using keelson::core::v1::Pod;

int main(int argc, char** argv) {
  keelson::Webhooks webhooks;
  webhooks.mutate<Pod>("/sign", [](const Admission<Pod>& request, keelson::Json& pod) {
    pod["metadata"]["annotations"]["example.com/creator"] = request.user.name;
    return Verdict::allow();
  });
  webhooks.validate<Pod>("/check", [](const Admission<Pod>& request) {
    for (const auto container : request.object.spec().containers()) {
      if (container.image().ends_with(":latest")) {
        return Verdict::deny("give " + std::string(container.name()) + " a fixed version");
      }
    }
    return Verdict::allow();
  });

  const keelson::IssuedCertificates certificates{
      .secret = {.name = "pod-policy-tls"},
      .hosts = {argc > 2 ? argv[2] : "pod-policy.pod-policy.svc"},
      .validating = {"pod-policy"},
      .mutating = {"pod-policy"}};
  keelson::Manager manager(keelson::Client::from_environment().value());
  serve_webhooks(manager, webhooks,
                 {.address = argc > 1 ? argv[1] : ":9443", .issue = certificates});
  return manager.run_until_signal();
}
