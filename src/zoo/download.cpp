#include "zoo/download.hpp"

// Its newer way to limit protocols is ignored by the libraries of older systems.
#define CURL_DISABLE_DEPRECATION
#include <curl/curl.h>
#include <sha1.h>
#include <sha2.h>

#include <array>
#include <fstream>

#include <thread>
#include "base/error.hpp"
#include "base/stopwatch.hpp"
#include "base/text.hpp"
#include "platform/machine.hpp"
#include "platform/shared_library.hpp"
#include "platform/whole_files.hpp"

// These macros only check types, and would get in the way of importing.
#undef curl_easy_setopt
#undef curl_easy_getinfo

namespace darkling {
namespace {

// Loading libcurl and its TLS takes longer than detecting objects in a picture.
struct Curl {
  SharedLibrary library{library_file("curl", 4), "downloads need " + where_to_get(Dependency::curl)};
  DARKLING_IMPORT(library, curl_easy_init);
  DARKLING_IMPORT(library, curl_easy_cleanup);
  DARKLING_IMPORT(library, curl_easy_setopt);
  DARKLING_IMPORT(library, curl_easy_getinfo);
  DARKLING_IMPORT(library, curl_easy_perform);
  DARKLING_IMPORT(library, curl_easy_strerror);
};

struct Receiver {
  std::ofstream file;
  Index size;
  Index most_bytes;
  const std::function<bool(Index)>& go_on;
  std::exception_ptr failure = {};

  static std::size_t write(char* bytes, std::size_t /*one*/, std::size_t count, void* receiver) {
    auto& self = *static_cast<Receiver*>(receiver);
    self.size += static_cast<Index>(count);
    return self.size <= self.most_bytes && self.file.write(bytes, static_cast<std::streamsize>(count)).flush() ? count
                                                                                                               : 0;
  }

  static int report(void* receiver, curl_off_t /*total*/, curl_off_t /*done*/, curl_off_t /*to_send*/,
                    curl_off_t /*sent*/) {
    auto& self = *static_cast<Receiver*>(receiver);
    try {
      return !self.go_on || self.go_on(self.size) ? 0 : 1;
    } catch (...) {
      self.failure = std::current_exception();
      return 1;
    }
  }
};

struct Transfer {
  CURLcode result;
  long status = 0;
  std::string explanation = {};
  curl_off_t retry_after = 0;  // Seconds.

  bool may_pass() const {
    constexpr std::array kStatuses = {408L, 429L, 500L, 502L, 503L, 504L};
    constexpr std::array kResults = {CURLE_COULDNT_CONNECT, CURLE_OPERATION_TIMEDOUT, CURLE_GOT_NOTHING,
                                     CURLE_PARTIAL_FILE,    CURLE_SEND_ERROR,         CURLE_RECV_ERROR,
                                     CURLE_HTTP2_STREAM};
    return std::ranges::count(kStatuses, status) + std::ranges::count(kResults, result) > 0;
  }
};

Transfer transfer(const Curl& curl, const RemoteFile& remote, Receiver& receiver) {
  const std::string& address = remote.address;
  const std::string& token = remote.token;
  constexpr long kPatienceSeconds = 30;
  const std::unique_ptr<CURL, void (*)(CURL*)> handle(curl.curl_easy_init(), curl.curl_easy_cleanup.function);
  if (!handle) fail("libcurl cannot start");
  const auto set = [&](CURLoption option, auto value) { curl.curl_easy_setopt(handle.get(), option, value); };
  std::array<char, CURL_ERROR_SIZE> explanation{};
  set(CURLOPT_URL, address.c_str());
  set(CURLOPT_USERAGENT, "darkling/" DARKLING_VERSION);
  set(CURLOPT_FOLLOWLOCATION, 1L);
  set(CURLOPT_MAXREDIRS, 10L);
  set(CURLOPT_REDIR_PROTOCOLS, long{CURLPROTO_HTTPS | (address.starts_with("https:") ? 0 : CURLPROTO_HTTP)});
  // libcurl leaves these variables to its callers.
  if (const auto bundle = environment("SSL_CERT_FILE")) {
    set(CURLOPT_CAINFO, bundle->c_str());
    set(CURLOPT_PROXY_CAINFO, bundle->c_str());
  }
  if (const auto folder = environment("SSL_CERT_DIR")) {
    set(CURLOPT_CAPATH, folder->c_str());
    set(CURLOPT_PROXY_CAPATH, folder->c_str());
  }
  if (!token.empty()) {
    set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    set(CURLOPT_XOAUTH2_BEARER, token.c_str());
  }
  set(CURLOPT_FAILONERROR, 1L);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_CONNECTTIMEOUT, kPatienceSeconds);
  set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  set(CURLOPT_LOW_SPEED_TIME, kPatienceSeconds);
  set(CURLOPT_RESUME_FROM_LARGE, curl_off_t{receiver.size});
  set(CURLOPT_ERRORBUFFER, explanation.data());
  set(CURLOPT_WRITEFUNCTION, &Receiver::write);
  set(CURLOPT_WRITEDATA, &receiver);
  set(CURLOPT_XFERINFOFUNCTION, &Receiver::report);
  set(CURLOPT_XFERINFODATA, &receiver);
  set(CURLOPT_NOPROGRESS, 0L);
  Transfer outcome = {curl.curl_easy_perform(handle.get())};
  curl.curl_easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &outcome.status);
  curl.curl_easy_getinfo(handle.get(), CURLINFO_RETRY_AFTER, &outcome.retry_after);
  outcome.explanation = explanation[0] != '\0' ? explanation.data() : curl.curl_easy_strerror(outcome.result);
  return outcome;
}

/// False if the caller has had enough.
bool wait_to_retry(double seconds, Index size, const std::function<bool(Index)>& go_on) {
  for (const Stopwatch waited; waited.seconds() < seconds; std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    if (go_on && !go_on(size)) return false;
  }
  return true;
}

}  // namespace

std::string mirrored(const std::string& address) {
  const auto mirror = environment("DARKLING_MIRROR");
  return mirror ? *mirror + (mirror->ends_with('/') ? "" : "/") + address.substr(address.rfind('/') + 1) : address;
}

void download(const RemoteFile& remote, const std::filesystem::path& file, Index most_bytes,
              const std::function<bool(Index)>& go_on) {
  constexpr long kNoSuchRange = 416;
  constexpr double kFirstPause = 0.5;
  constexpr double kLastPause = 4;
  constexpr curl_off_t kLongestWait = 120;
  const std::string& address = remote.address;
  const Curl curl;
  double pause = kFirstPause;
  std::error_code ignored;
  for (Index furthest = 0;;) {
    std::ofstream stream(file, std::ios::binary | std::ios::app);
    if (!stream) fail("{}: cannot write: {}", file, std::generic_category().message(errno));
    const auto had = static_cast<Index>(std::filesystem::file_size(file));
    Receiver receiver = {std::move(stream), had, most_bytes, go_on};
    const Transfer outcome = transfer(curl, remote, receiver);
    receiver.file.close();  // Or Windows would not remove it.
    const auto& [result, status, explanation, retry_after] = outcome;
    if (receiver.failure) std::rethrow_exception(receiver.failure);
    if (had > 0 && (result == CURLE_RANGE_ERROR || status == kNoSuchRange)) {
      std::filesystem::resize_file(file, 0);
      continue;
    }
    if (result == CURLE_OK) return;
    if (receiver.size > most_bytes) {
      std::filesystem::remove(file, ignored);
      fail("{}: is longer than the {} bytes expected", address, most_bytes);
    }
    if (!receiver.file) fail("{}: cannot write: {}", file, std::generic_category().message(errno));
    if (receiver.size == 0) std::filesystem::remove(file, ignored);
    if (result != CURLE_ABORTED_BY_CALLBACK && receiver.size > std::max(had, furthest)) {
      furthest = receiver.size;
      pause = kFirstPause;
      continue;
    }
    if (result != CURLE_ABORTED_BY_CALLBACK && (!outcome.may_pass() || (remote.has_stand_in && status == 0) ||
                                                pause > kLastPause || retry_after > kLongestWait))
      fail("{}: cannot download: {}{}{}", address, explanation,
           retry_after > 0 ? fmt::format("; the server asks to be left for {} seconds", retry_after) : "",
           receiver.size > 0 ? "; what has come is kept for next time" : "");
    if (result == CURLE_ABORTED_BY_CALLBACK ||
        !wait_to_retry(std::max(pause, static_cast<double>(retry_after)), receiver.size, go_on))
      fail("{}: the download was stopped; it goes on from there next time", address);
    pause *= 2;
  }
}

void require_digest(const std::filesystem::path& file, const std::vector<std::string>& digests) {
  if (digests.empty()) return;
  const std::string bytes = read_file(file);
  std::array<char, SHA256_DIGEST_STRING_LENGTH> digest{};
  (digests.front().size() + 1 == digest.size() ? SHA256Data : SHA1Data)(
      reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size(), digest.data());
  if (std::ranges::count(digests, digest.data()) == 0)
    fail("its checksum is {}, but should be {}", digest.data(), join(digests, " or "));
}

}  // namespace darkling
