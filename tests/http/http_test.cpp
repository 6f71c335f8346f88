// The guards of the HTTP server, and the forms that it reads.
#include <deque>

#include "http/forms.hpp"
#include "http/server.hpp"
#include "support/http_client.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

constexpr const char* kFormHeader = "Content-Type: multipart/form-data; boundary=edge\r\n";

http::Server echo_server(http::Options options = {}) {
  options.max_body_bytes = 30'000'000;
  return {options, {[](const http::Request& request) { return http::Response{request.body}; }}};
}

std::string form_part(const std::string& disposition, const std::string& content) {
  return "--edge\r\nContent-Disposition: form-data; " + disposition + "\r\n\r\n" + content + "\r\n";
}

TEST(Http, AFormIsTheSameInPiecesOfAnySize) {
  const std::string form = "preamble\r\n" + form_part("name=nms", "0.5") +
                           form_part(R"(filename="a;\"b.png"; NAME="photo")", "\r\n--edg\r\n") +
                           form_part("name=\"empty\"", "") + "--edge--";
  for (const std::size_t size : {1, 2, 7, 1000}) {
    http::Request request = {.headers = {{"content-type", "Multipart/Form-Data; charset=utf-8; boundary=\"edge\""}}};
    http::FormReader reader = http::FormReader::of(request).value();
    for (std::size_t at = 0; at < form.size(); at += size) {
      request.body += form.substr(at, size);
      reader.advance(request);
    }
    reader.finish(request);
    EXPECT_EQ(request.body, "\r\n--edg\r\n");
    EXPECT_EQ(request.form, (http::Fields{{"nms", "0.5"}, {"empty", ""}}));
  }
}

TEST(Http, FaultyAndEndlessRequestsAreToldWhy) {
  const http::Server server = echo_server();
  const auto status_of = [&](const std::string& bytes) { return Client(server.port()).send(bytes).reply().status; };
  const std::string chunked = "POST / HTTP/1.1\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n";
  EXPECT_EQ(status_of("\x16\x03\x01 hello\r\n\r\n"), 400);
  EXPECT_EQ(status_of("GET /" + std::string(100'000, 'a')), 431);
  EXPECT_EQ(status_of(chunked + "1;" + std::string(100'000, 'a')), 431);
  EXPECT_EQ(status_of("POST / HTTP/1.1\r\nContent-Length: 30000001\r\n\r\n"), 413);
  EXPECT_EQ(ask_at(server.port(), "/", "x", "Content-Encoding: gzip\r\n").status, 415);
  EXPECT_EQ(ask_at(server.port(), "/", form_part("name=image", "x"), kFormHeader).status, 400);
  EXPECT_EQ(Client(server.port()).send(chunked + "2\r\nab\r\n1\r\nc\r\n0\r\n\r\n").reply().body, "abc");
}

TEST(Http, WithoutAKeyOnlyItsOwnSiteIsAnswered) {
  const http::Server server = echo_server();
  for (const char* own :
       {"Host: LocalHost:1\r\n", "Host: [::1]:1\r\n", "Host: 127.0.0.1:1\r\nOrigin: http://127.0.0.1:1\r\n"})
    EXPECT_EQ(ask_at(server.port(), "/", "x", own).status, 200) << own;
  for (const char* other : {"Host: localhost.example\r\n", "Host: 127.0.0.1.example:1\r\n", "Origin: null\r\n",
                            "Host: localhost:1\r\nOrigin: http://localhost:2\r\n"})
    EXPECT_EQ(ask_at(server.port(), "/", "x", other).status, 403) << other;
  EXPECT_THAT(error_of([] { echo_server({.host = "0.0.0.0"}); }), HasSubstr("anyone"));
}

TEST(Http, StrangersTakeNoPlaceAndHoldOffNoStop) {
  std::deque<Client> strangers;
  const http::Server server = echo_server({.key = "sesame", .places = 1});
  for (int i = 0; i < 8; ++i)
    strangers.emplace_back(server.port())
        .send(fmt::format("POST / HTTP/1.1\r\nContent-Length: 99\r\n{}\r\n--", kFormHeader));
  EXPECT_EQ(Client(server.port()).send("POST / HTTP/1.1\r\nContent-Length: 99\r\n\r\n").reply().status, 401);
  const std::string key = form_part("name=api_key", "sesame");
  const auto status_of = [&](const std::string& form) {
    return ask_at(server.port(), "/", form + "--edge--", kFormHeader).status;
  };
  const std::string huge = form_part("name=image", std::string(std::size_t{17} << 20, 'x'));
  EXPECT_EQ(status_of(key + huge), 200);
  EXPECT_EQ(status_of(huge + key), 401);
  EXPECT_EQ(status_of(form_part("name=image", std::string(100'000, 'x')) + key), 200);
}

TEST(Http, AStalledUploadIsCutOffWhenTheServerStops) {
  std::unique_ptr<Client> stalled;
  {
    const http::Server server = echo_server({.places = 1});
    stalled = std::make_unique<Client>(server.port());
    stalled->send("POST / HTTP/1.1\r\nContent-Length: 99\r\n\r\nx");
    EXPECT_EQ(ask_at(server.port(), "/", "x").status, 503);
  }
  EXPECT_EQ(stalled->reply().status, 408);
}

}  // namespace
}  // namespace darkling::test
