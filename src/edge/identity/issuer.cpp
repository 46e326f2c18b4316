#include "identity/issuer.h"

#include <keelson/client/retry.h>
#include <keelson/core/log.h>
#include <keelson/core/text.h>

#include "identity/record.h"
#include "identity/token.h"

namespace keelson::edge {

Issuer::Issuer(const Client& client, Authority authority, Options options)
    : records_(client.with_json().with_timeout(std::chrono::seconds(10)),
               builtin("v1", "ConfigMap"), options.ns),
      authority_(std::move(authority)),
      options_(std::move(options)),
      thread_([this](std::stop_token stop) { serve(stop); }) {}

bool Issuer::submit(std::shared_ptr<Connection> from, CertificateWanted wanted) {
  const std::lock_guard lock(mutex_);
  std::deque<Errand>& queue = from->subject() ? renewals_ : joins_;
  if (queue.size() >= max_waiting) return false;
  queue.push_back({std::move(from), std::move(wanted)});
  changed_.notify_one();
  return true;
}

void Issuer::serve(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait(lock, stop, [&] { return !joins_.empty() || !renewals_.empty(); })) return;
    std::deque<Errand>& queue = renewals_.empty() ? joins_ : renewals_;
    const Errand errand = std::move(queue.front());
    queue.pop_front();
    lock.unlock();
    answer(errand, stop);
  }
}

void Issuer::answer(const Errand& errand, const std::stop_token& stop) {
  const auto& [from, wanted] = errand;
  const std::optional<Subject>& subject = from->subject();
  const std::string node = subject ? subject->node : std::string(truncate(wanted.node, 253));
  const Result<std::string> certificate =
      subject ? for_renewal(*subject, wanted.public_key, stop) : for_token(wanted, stop);
  if (certificate) {
    ++issued_;
    log::info(subject ? "renewed a node's certificate" : "a node has joined",
              {{"node", node}, {"peer", from->address()}});
    from->send(CertificateIssued{*certificate, authority_.certificate()});
    return;
  }
  ++refused_;
  const Error& why = certificate.error();
  log::warn("issued no certificate",
            {{"node", node}, {"peer", from->address()}, {"error", why.text()}});
  // Only the API server's errors name an operation. They are not for strangers, and no reason to
  // drop a node whose certificate is still good.
  if (why.operation.empty()) {
    from->close(why);
  } else if (!subject) {
    from->close({Code::unavailable, "the hub can't check the token now: see its log. Try again"});
  }
}

Result<std::string> Issuer::for_token(const CertificateWanted& wanted,
                                      const std::stop_token& stop) {
  if (!check_node_name(wanted.node)) return unknown_token();
  Subject subject;
  const auto attempt = [&]() -> Result<std::string> {
    const Result<Object> found = records_.get(Record::name_for(wanted.node), {}, stop);
    if (failed_with(found, Code::not_found)) return unknown_token();
    const Object read = KEELSON_TRY(found);
    const Result<Record> before = Record::read(read);
    if (!before) return fail(before.error().during("read the enrolment"));
    const Time now = options_.clock->wall();
    const std::string identity = KEELSON_TRY(random_hex(8));
    const Record after =
        KEELSON_TRY(redeem(*before, wanted.token_secret, wanted.public_key, identity, now));
    subject = {after.node, after.identity, now, now + options_.lifetime};
    // A bad key must not spend the token. The write is conditional, so one of two racers loses.
    std::string certificate = KEELSON_TRY(authority_.sign(subject, wanted.public_key));
    KEELSON_TRY(records_.update(read, [&](Json& next) { after.write(next); }, {}, stop));
    return certificate;
  };
  std::string certificate = KEELSON_TRY(retry_on_conflict(attempt, {}, stop));
  for (int waits = 0; waits < 400 && !options_.is_known(subject); ++waits) {
    if (!Clock::system().sleep_for(std::chrono::milliseconds(5), stop)) break;
  }
  return certificate;
}

Result<std::string> Issuer::for_renewal(const Subject& subject, std::string_view public_key,
                                        const std::stop_token& stop) {
  const Object read = KEELSON_TRY(records_.get(Record::name_for(subject.node), {}, stop));
  const Record record = KEELSON_TRY(Record::read(read));
  const Time now = options_.clock->wall();
  KEELSON_TRY(check_standing(&record, subject, now));
  return authority_.sign({subject.node, subject.identity, now, now + options_.lifetime},
                         public_key);
}

}  // namespace keelson::edge
