#include <keelson/scheduler/scheduler.h>

int main() {
  namespace ks = keelson::scheduler;
  const auto configs = ks::Scheduler::open("k8s").value().configs("default");
  configs.create({.metadata = {.name = "uses-scheduler"}, .data = {{"colour", "blue"}}}).value();

  const ks::Config read = configs.get("uses-scheduler").value();
  if (!configs.remove("uses-scheduler")) return 1;
  return read.data.at("colour") == "blue" ? 0 : 1;
}
