#include <algorithm>

#include <keelson/core/text.h>

#include "hub/api_call.h"
#include "targets.h"

namespace keelson::fuzz {

// A node's request: its method, path, query and content type on a line each, and then the body.
bool check_request(std::string_view input) {
  const auto line = [&] {
    const std::string text(input.substr(0, input.find('\n')));
    input.remove_prefix(std::min(text.size() + 1, input.size()));
    return text;
  };
  const auto call = edge::hub::parse_call({.method = line(),
                                           .path = line(),
                                           .query = line(),
                                           .content_type = line(),
                                           .body = std::string(input)});
  if (!call) return refused(call.error());
  const RawRequest& sent = call->request;
  require(sent.path.starts_with('/') && sent.path.find_first_of("%?# \\") == std::string::npos);
  require((sent.path + '/').find("/../") == std::string::npos);
  require(printable(sent.path + sent.content_type) == sent.path + sent.content_type);
  require(sent.method != "POST" || Json::parse(sent.body).value().is_object());
  return true;
}

}  // namespace keelson::fuzz
