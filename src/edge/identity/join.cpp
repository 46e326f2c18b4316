#include <condition_variable>
#include <filesystem>
#include <mutex>
#include <optional>

#include <keelson/core/file.h>
#include <keelson/core/text.h>
#include <keelson/net/crypto.h>

#include "identity/token.h"
#include "identity/uplink.h"
#include "link/dialler.h"

namespace keelson::edge {
namespace {

/// Keeps the first of the certificate and the reason for there being none.
class JoinAnswer final : public Receiver {
 public:
  void receive(Message message) override {
    if (auto* issued = std::get_if<CertificateIssued>(&message)) settle(std::move(*issued));
  }
  void closed(const Error& /*why*/) override {}

  void settle(Result<CertificateIssued> answer) {
    const std::lock_guard lock(mutex_);
    if (!answer_) answer_ = std::move(answer);
    settled_.notify_all();
  }

  Result<CertificateIssued> wait(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    if (settled_.wait(lock, stop, [&] { return answer_.has_value(); })) return *answer_;
    return fail(Code::cancelled, "cancelled");
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any settled_;
  std::optional<Result<CertificateIssued>> answer_;
};

/// The key of an unfinished join with this token, or else a new one.
Result<net::KeyPair> key_for_joining(const std::string& path, const Token& token) {
  const std::string token_hash = net::sha256_hex(token.secret);
  const Json kept = read_file(path, 4096).and_then(Json::parse).value_or(Json());
  if (kept["format"] == 1 && kept["tokenHash"] == token_hash) {
    return net::KeyPair{std::string(kept["key"].string_or()),
                        std::string(kept["publicKey"].string_or())};
  }
  net::KeyPair keys = KEELSON_TRY(net::generate_key_pair());
  KEELSON_TRY(write_file(path, Json::object({{"format", 1},
                                             {"tokenHash", token_hash},
                                             {"key", keys.private_key},
                                             {"publicKey", keys.public_key}})
                                   .dump()));
  return keys;
}

}  // namespace

Result<Credentials> join(std::string_view token_text, std::vector<std::string> hubs,
                         const std::string& folder, std::stop_token stop) {
  const Token token = KEELSON_TRY(Token::parse(token_text));
  DiallerOptions options{.hubs = KEELSON_TRY(parse_hubs(hubs))};
  options.tls = KEELSON_TRY(node_tls({.authority_fingerprint = token.authority}));
  std::error_code error;
  if (!folder.empty() && std::filesystem::create_directories(folder, error)) {
    std::filesystem::permissions(folder, std::filesystem::perms::owner_all, error);
  }
  if (error) {
    return fail(Code::invalid, "can't make " + printable(folder) + ": " + error.message() +
                                   ". Run as root, or choose a folder with --dir");
  }
  const std::string unfinished = folder + "/joining.json";
  const net::KeyPair keys =
      KEELSON_TRY(folder.empty() ? net::generate_key_pair() : key_for_joining(unfinished, token));

  auto answer = std::make_shared<JoinAnswer>();
  const auto ask = [&](const Endpoint& /*hub*/, const std::shared_ptr<Channel>& channel) {
    channel->send(CertificateWanted{keys.public_key, token.node, token.secret});
    return answer;
  };
  const auto give_up = [&](const Endpoint& hub, const Error& why) {
    answer->settle(fail(why.during("join through " + hub.text())));
  };
  const Loop loop = KEELSON_TRY(Loop::start());
  const Dialler dialler(loop, std::move(options), {ask, give_up});
  const CertificateIssued issued = KEELSON_TRY(answer->wait(stop));

  Credentials credentials{
      token.node, std::move(hubs), issued.authority, {issued.certificate, keys.private_key}};
  KEELSON_TRY(net::check_issued_by(credentials.identity, credentials.authority));
  if (!folder.empty()) {
    KEELSON_TRY(save_credentials(folder, credentials));
    std::filesystem::remove(unfinished, error);
  }
  return credentials;
}

}  // namespace keelson::edge
