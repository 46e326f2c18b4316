#include <keelson/sync/kubernetes.h>
#include <keelson/sync/mirror.h>
#include <keelson/sync/query.h>

int main() {
  namespace mirrors = keelson::sync;
  const auto client = keelson::Client::from_environment().value();
  const auto store = mirrors::open_store("sqlite:uses-sync.db").value();
  mirrors::Mirror mirror(*store, {.once = true});
  mirror.add("here", {mirrors::kubernetes_source(client, {.resources = {"namespaces"}})});
  if (!mirror.run({})) return 1;

  const auto reader = mirrors::open_reader("sqlite:uses-sync.db").value();
  const mirrors::Page page = reader->find({.filter = {.names = {"default"}}}).value();
  return page.records.size() == 1 && page.records[0].cluster == "here" ? 0 : 1;
}
