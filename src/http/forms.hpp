// Queries, and forms as browsers, curl, Python, .NET and Java write them.
#pragma once

#include "http/message.hpp"

namespace darkling::http {

/// Fills in the path and the query.
void read_target(std::string_view target, Request& request);

/// Reads multipart/form-data (RFC 7578) as it arrives.
class FormReader {
 public:
  /// Nothing unless the request is such a form.
  static std::optional<FormReader> of(const Request& request);

  /// Takes the fields that the request's body has completed since the last call.
  void advance(Request& request);
  /// Leaves the file as the body.
  void finish(Request& request);

 private:
  explicit FormReader(const std::string& boundary) : delimiter_("\r\n--" + boundary) {}

  /// `start` and `end` are places in the body.
  void add_part(Request& request, std::size_t start, std::size_t end);

  std::string delimiter_;
  std::optional<std::size_t> part_start_;  // Just after the last delimiter.
  std::size_t searched_ = 0;
  std::optional<std::pair<std::size_t, std::size_t>> file_;  // Its start and its length.
  int parts_ = 0;
};

}  // namespace darkling::http
