// Errors and messages, formatted.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <string_view>
#include <utility>

#include "base/path_text.hpp"
#include "darkling/error.hpp"

template <>
struct fmt::formatter<std::filesystem::path> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  static auto format(const std::filesystem::path& path, format_context& context) {
    const std::string text = darkling::path_text(path);
    // Not format_to(), whose symbol in a libfmt built by GCC is not the one that Clang asks for.
    return std::copy(text.begin(), text.end(), context.out());
  }
};

namespace darkling {

/// Reports a fault in the user's input or machine.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(fmt::format(message, std::forward<Args>(args)...));
}

template <class... Args>
void log_info(const MessageHandler& handler, fmt::format_string<Args...> message, Args&&... args) {
  if (handler) handler({Message::Level::info, fmt::format(message, std::forward<Args>(args)...)});
}

template <class... Args>
void log_warning(const MessageHandler& handler, fmt::format_string<Args...> message, Args&&... args) {
  if (handler) handler({Message::Level::warning, fmt::format(message, std::forward<Args>(args)...)});
}

/// Guards against bugs of our own. It throws, since the process may be a user's.
inline void ensure(bool holds, const char* expectation) {
  if (!holds) throw std::logic_error(fmt::format("bug in Darkling: expected that {}", expectation));
}

}  // namespace darkling
