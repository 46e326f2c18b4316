#include <keelson/net/certificates.h>
#include <keelson/net/http_client.h>
#include <keelson/net/http_server.h>

int main() {
  namespace net = keelson::net;
  const net::Identity authority = net::create_authority("test").value();
  const net::Identity own =
      net::issue_certificate(authority,
                             {.common_name = "echo", .hosts = {"127.0.0.1"}, .server = true})
          .value();
  const auto echo = [](const net::ServerRequest& request) {
    return net::ServerResponse{.body = request.parameter("say")};
  };
  const auto server =
      net::HttpServer::start({.certificate = own.certificate, .key = own.private_key}, echo)
          .value();

  const auto client =
      net::HttpClient::create({.tls = {.authority = authority.certificate}}).value();
  const net::Response response = client.send({.url = server.url() + "/?say=hello"}).value();
  return response.status == 200 && response.body == "hello" ? 0 : 1;
}
