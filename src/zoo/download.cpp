#include "zoo/download.hpp"

#include <curl/curl.h>
#include <fcntl.h>
#include <sha1.h>
#include <sha2.h>
#include <sys/file.h>

#include <array>
#include <fstream>

#include "base/error.hpp"
#include "base/text.hpp"
#include "platform/shared_library.hpp"

// These macros only check types, and would get in the way of importing.
#undef curl_easy_setopt
#undef curl_easy_getinfo

namespace darkling {
namespace {

// Loading libcurl and its TLS takes longer than detecting objects in a picture.
struct Curl {
  SharedLibrary library{"libcurl.so.4", "downloads need libcurl (libcurl4)"};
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
};

Transfer transfer(const Curl& curl, const std::string& address, Receiver& receiver) {
  constexpr long kPatienceSeconds = 30;
  const std::unique_ptr<CURL, void (*)(CURL*)> handle(curl.curl_easy_init(), curl.curl_easy_cleanup.function);
  if (!handle) fail("libcurl cannot start");
  const auto set = [&](CURLoption option, auto value) { curl.curl_easy_setopt(handle.get(), option, value); };
  std::array<char, CURL_ERROR_SIZE> explanation{};
  set(CURLOPT_URL, address.c_str());
  set(CURLOPT_USERAGENT, "darkling/" DARKLING_VERSION);
  set(CURLOPT_FOLLOWLOCATION, 1L);
  set(CURLOPT_MAXREDIRS, 10L);
  set(CURLOPT_REDIR_PROTOCOLS_STR, address.starts_with("https:") ? "https" : "http,https");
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
  outcome.explanation = explanation[0] != '\0' ? explanation.data() : curl.curl_easy_strerror(outcome.result);
  return outcome;
}

}  // namespace

void download(const std::string& address, const std::filesystem::path& file, Index most_bytes,
              const std::function<bool(Index)>& go_on) {
  constexpr long kNoSuchRange = 416;
  const Curl curl;
  std::error_code ignored;
  for (Index furthest = 0;;) {
    std::ofstream stream(file, std::ios::binary | std::ios::app);
    if (!stream) fail("{}: cannot write: {}", file, std::generic_category().message(errno));
    const auto had = static_cast<Index>(std::filesystem::file_size(file));
    Receiver receiver = {std::move(stream), had, most_bytes, go_on};
    const auto [result, status, explanation] = transfer(curl, address, receiver);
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
    if (result == CURLE_ABORTED_BY_CALLBACK)
      fail("{}: the download was stopped; it goes on from there next time", address);
    if (receiver.size <= std::max(had, furthest))
      fail("{}: cannot download: {}{}", address, explanation,
           receiver.size > 0 ? "; what has come is kept for next time" : "");
    furthest = receiver.size;
  }
}

void require_digest(const std::filesystem::path& file, const std::vector<std::string>& digests) {
  if (digests.empty()) return;
  std::array<char, SHA256_DIGEST_STRING_LENGTH> digest{};
  (digests.front().size() + 1 == digest.size() ? SHA256File : SHA1File)(file.c_str(), digest.data());
  if (std::ranges::count(digests, digest.data()) == 0)
    fail("its checksum is {}, but should be {}", digest.data(), join(digests, " or "));
}

FolderLock::FolderLock(const std::filesystem::path& folder)
    : folder_(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  flock(folder_.get(), LOCK_EX);
}

}  // namespace darkling
