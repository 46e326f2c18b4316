// Faults, from a fake. The real store is in backup_cluster_test.cpp.
#include <deque>
#include <mutex>

#include <gmock/gmock.h>

#include <keelson/net/http_server.h>

#include "backup/archive/s3_signing.h"
#include "etcd/backup/sample.h"

namespace keelson::etcd::backup::s3_tests {
namespace {

using test::must;
using test::backup_sample::error_of;
using test::backup_sample::source_of;
using testing::ElementsAre;
using testing::HasSubstr;

// The inputs and results are the examples in Amazon's description of the algorithm.
TEST(S3Signature, matches_the_published_examples) {
  const auto signed_with = [](std::map<std::string, std::string> query) {
    return sign({.host = "examplebucket.s3.amazonaws.com", .path = "/", .query = std::move(query)},
                {"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"}, "us-east-1",
                must(parse_time("2013-05-24T00:00:00Z")))
        .back()
        .value;
  };
  EXPECT_THAT(
      signed_with({{"lifecycle", ""}}),
      testing::EndsWith("fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543"));
  EXPECT_THAT(
      signed_with({{"max-keys", "2"}, {"prefix", "J"}}),
      testing::EndsWith("34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7"));
}

class S3Faults : public testing::Test {
 protected:
  /// Answers with these, and then with 500.
  std::unique_ptr<Store> store(std::deque<net::ServerResponse> answers) {
    const std::scoped_lock lock(mutex_);
    answers_ = std::move(answers);
    return must(s3_store({.endpoint = server_.url(),
                          .bucket = "b",
                          .folder = "f",
                          .credentials = {"access", "secret", "session-token"},
                          .part_size = 4,
                          .first_retry = std::chrono::milliseconds(1)}));
  }

  std::vector<std::string> requests() {
    const std::scoped_lock lock(mutex_);
    return requests_;
  }

 private:
  std::mutex mutex_;
  std::deque<net::ServerResponse> answers_;
  std::vector<std::string> requests_;
  net::HttpServer server_ =
      must(net::HttpServer::start({}, [this](const net::ServerRequest& request) {
        const std::scoped_lock lock(mutex_);
        requests_.push_back(request.method + ' ' + request.query);
        if (answers_.empty()) return net::ServerResponse{.status = 500};
        net::ServerResponse answer = answers_.front();
        answers_.pop_front();
        return answer;
      }));
};

TEST_F(S3Faults, a_busy_store_is_tried_again_but_not_for_ever) {
  must(store({{.status = 503}, {.status = 200}})->write("x", source_of("a")));
  EXPECT_TRUE(failed_with(store({})->remove("x"), Code::unavailable));
  EXPECT_EQ(requests().size(), 2U + 4U);
}

TEST_F(S3Faults, an_upload_that_fails_behind_a_200_is_aborted) {
  const net::ServerResponse part{.headers = {{"ETag", "\"e\""}}};
  const auto bucket = store({{.body = "<UploadId>u</UploadId>"},
                             part,
                             part,
                             {.body = "<Error><Code>InternalError</Code></Error>"}});
  EXPECT_FALSE(bucket->write("x", source_of("12345678", 4)));
  EXPECT_THAT(requests(), testing::Contains("PUT partNumber=2&uploadId=u"));
  EXPECT_EQ(requests().back(), "DELETE uploadId=u");
}

TEST_F(S3Faults, a_refusal_never_repeats_what_the_store_quotes) {
  const std::string error = error_of(
      store({{.status = 403,
              .body = "<Error><Code>InvalidToken</Code><Message>session-token</Message></Error>"}})
          ->list());
  EXPECT_THAT(error, HasSubstr("403 InvalidToken. Check the keys"));
  EXPECT_THAT(error, testing::Not(HasSubstr("session-token")));
  EXPECT_EQ(requests().size(), 1U);
}

TEST_F(S3Faults, a_list_follows_its_pages_and_a_web_page_is_no_empty_list) {
  const auto bucket =
      store({{.body = "<ListBucketResult><Key>f/a&amp;b</Key><IsTruncated>true</IsTruncated>"
                      "<NextContinuationToken>t/1</NextContinuationToken>"},
             {.body = "<ListBucketResult><Key>f/c</Key>"},
             {.body = "<html>Sign in</html>"}});
  EXPECT_THAT(must(bucket->list()), ElementsAre("a&b", "c"));
  EXPECT_THAT(requests().back(), HasSubstr("continuation-token=t%2F1"));
  EXPECT_THAT(error_of(bucket->list()), HasSubstr("Check the endpoint"));
}

TEST(S3Endpoint, has_no_default) {
  EXPECT_THAT(error_of(s3_store({.bucket = "b"})), HasSubstr("must be https://HOST"));
}

}  // namespace
}  // namespace keelson::etcd::backup::s3_tests
