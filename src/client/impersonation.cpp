#include <keelson/client/impersonation.h>

#include "attempts.h"
#include "session.h"

namespace keelson {

Result<net::Response> request_as(const Client& client, const Impersonation& user,
                                 const RawRequest& request, const std::stop_token& stop) {
  if (user.user.empty()) return fail(Code::invalid, "impersonation needs a user's name");
  if (!client.config().impersonate.user.empty()) {
    return fail(Code::invalid, "this client already impersonates a user, and can't be two at once");
  }
  detail::Attempts attempts(client, KEELSON_TRY(detail::raw_operation(request)), stop);
  while (true) {
    net::Request prepared = KEELSON_TRY(attempts.prepare());
    detail::add_impersonation(prepared.headers, user);
    Result<net::Response> answer = detail::Attempts::http(client).send(
        std::move(prepared), detail::Attempts::stop_for(client, stop));
    Result<net::Response> judged = answer;
    const bool may_retry = attempts.conclude(judged).has_value();
    if (!answer) return judged;
    if (!may_retry || answer->status != 401) return answer;
  }
}

}  // namespace keelson
