#include <memory>

#include "agent/service.h"
#include "edge.h"

namespace keelson::cli {

Subcommand edge_agent_command() {
  struct Flags {
    std::string folder = edge::agent::default_folder;
    std::string key_file;
  };
  const auto flags = std::make_shared<Flags>();
  return {.name = "agent",
          .summary = "Serve this node's kubelet from a local store, online or not",
          .details =
              "Run `keelson edge join` first. The systemd credential store-key, if there is\n"
              "one, takes the place of any key file.",
          .flags = {{"--dir", "The node's folder", &flags->folder},
                    {"--key-file", "The store's key, if it has moved since the node joined",
                     &flags->key_file}},
          .run = [flags](const Context& context) {
            return edge::agent::run_agent(flags->folder, flags->key_file, context.stop);
          }};
}

}  // namespace keelson::cli
