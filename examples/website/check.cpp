// Tests the operator on a real control plane: `website-check OPERATOR CRD`.

#include <iostream>

#include <website_api.h>

#include <keelson/client/wait.h>
#include <keelson/sandbox/fixture.h>

using namespace keelson;
using namespace website::v1;

void check(const std::string& program, const std::string& crd) {
  sandbox::Fixture::configure(sandbox::ClusterOptions::complete(1));
  const sandbox::Fixture fixture;
  fixture.kubectl({"apply", "-f", crd});
  fixture.kubectl({"wait", "--for=condition=Established", "-f", crd});
  const Process running = sandbox::Fixture::start({program});

  const auto sites = fixture.client().api<Website>(fixture.ns());
  const auto blog = WebsiteBuilder("blog").spec(WebsiteSpecBuilder().image("blog:1").replicas(3));
  sites.apply(blog).value();
  const auto serving = [](const Website& site) { return site.status().ready_replicas() == 3; };
  wait_until(sites, "blog", serving, std::chrono::minutes(1)).value();
}

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("Usage: website-check OPERATOR CRD");
  check(argv[1], argv[2]);
  std::cout << "The site is served.\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
