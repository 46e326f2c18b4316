#include <gtest/gtest.h>

#include <keelson/net/listen_address.h>

namespace keelson::net {
namespace {

TEST(ListenAddress, every_usual_spelling_is_read) {
  for (const auto& [text, ip] : {std::pair{"10.0.0.1:80", "10.0.0.1"},
                                 {":80", "0.0.0.0"},
                                 {"localhost:80", "127.0.0.1"},
                                 {"[::1]:80", "::1"}}) {
    const ListenAddress address = ListenAddress::parse(text).value();
    EXPECT_EQ(address.ip(), ip);
    EXPECT_EQ(address.port, 80);
  }
}

TEST(ListenAddress, it_needs_a_port) {
  for (const char* text : {"", "8080", "host", "host:", "[::1]", ":65536", ":-1", ":http"}) {
    EXPECT_TRUE(failed_with(ListenAddress::parse(text), Code::invalid)) << text;
  }
}

}  // namespace
}  // namespace keelson::net
