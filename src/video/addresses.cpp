// The secret parts of a source's address.
#include <algorithm>

#include "base/text.hpp"
#include "darkling/video.hpp"

namespace darkling {

std::string without_secrets(std::string text) {
  const auto hide = [&](std::size_t from, std::size_t to) {
    text.replace(from, to - from, "***");
    return from + 3;
  };
  for (std::size_t start = 0; (start = text.find("://", start)) != std::string::npos;) {
    start += 3;
    const auto end = [&] { return std::min({text.find_first_of(" \n", start), text.find("://", start), text.size()}); };
    // People paste passwords as they are, with any of @, / and ? in them. A space too, if no host has come before it.
    const std::size_t colon = text.find_first_of(":/ ", start);
    const bool has_colon = colon != std::string::npos && text[colon] == ':';
    const bool is_port =
        has_colon && text.find_first_not_of("0123456789", colon + 1) >= text.find_first_of("/ ", colon);
    const std::size_t at =
        text.rfind('@', has_colon && !is_port ? std::min(text.find("://", start), text.find('\n', start)) : end());
    if (at != std::string::npos && at > start) start = hide(has_colon && colon < at ? colon + 1 : start, at);
    // Some makers' cameras take them in the path or the query.
    for (const std::string_view word :
         {"password=", "passwd=", "pass=", "pwd=", "pas=", "token=", "key=", "secret=", "auth="}) {
      for (std::size_t found = start; (found = lower_case(text).find(word, found)) < end();)
        found = hide(found + word.size(), std::min(text.find('&', found), end()));
    }
  }
  return text;
}

}  // namespace darkling
