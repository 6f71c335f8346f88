#include "base/text.hpp"

#include <fmt/ranges.h>
#include <utf8proc.h>

#include <array>
#include <charconv>
#include <cmath>
#include <memory>
#include <numeric>

#include "base/error.hpp"

namespace darkling {
namespace {

const utf8proc_uint8_t* as_utf8proc(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

void append_utf8(std::string& text, int code_point) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(code_point, bytes.data()));
}

/// Nothing if the text is not UTF-8.
std::optional<std::string> map_unicode(std::string_view text, int options) {
  utf8proc_uint8_t* mapped = nullptr;
  const Index length =
      utf8proc_map(as_utf8proc(text), std::ssize(text), &mapped, static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<void, void (*)(void*)> owner(mapped, std::free);
  return length < 0 ? std::nullopt : std::optional(std::string(mapped, mapped + length));
}

/// `bytes` start with a byte order mark.
std::string from_utf16(std::string_view bytes, const std::filesystem::path& origin) {
  constexpr int kHighSurrogates = 0xd800;
  constexpr int kLowSurrogates = 0xdc00;
  constexpr int kPayload = 0x3ff;
  const auto unit = [&, high = bytes[0] == '\xfe' ? 0 : 1](std::size_t at) {
    return at + 1 < bytes.size() ? as_utf8proc(bytes)[at + high] << 8 | as_utf8proc(bytes)[at + 1 - high] : -1;
  };
  std::string text;
  for (std::size_t at = 2; at < bytes.size(); at += 2) {
    int code_point = unit(at);
    if ((code_point & ~kPayload) == kHighSurrogates && (unit(at + 2) & ~kPayload) == kLowSurrogates)
      code_point = 0x10000 + ((code_point & kPayload) << 10) + (unit(at += 2) & kPayload);
    if (!utf8proc_codepoint_valid(code_point)) fail("{}: broken UTF-16 at byte {}; save it as UTF-8", origin, at);
    append_utf8(text, code_point);
  }
  return text;
}

/// Levenshtein's, with one row of the table.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string decode_text(std::string bytes, const std::filesystem::path& origin) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) bytes = from_utf16(bytes, origin);
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
  if (const auto zero = bytes.find('\0'); zero != std::string::npos) {
    fail("{}: byte {} is zero, so this is not text; expected UTF-8, or UTF-16 with a byte order mark", origin, zero);
  }
  std::size_t kept = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (bytes[i] == '\r' && bytes[i + 1] == '\n') continue;
    bytes[kept++] = bytes[i] == '\r' ? '\n' : bytes[i];
  }
  bytes.resize(kept);
  return bytes;
}

void require_utf8(std::string_view text, const std::filesystem::path& origin) {
  for (Index at = 0, length = 0; at < std::ssize(text); at += length) {
    int code_point = as_utf8proc(text)[at];
    length = code_point < 0x80 ? 1 : utf8proc_iterate(as_utf8proc(text) + at, std::ssize(text) - at, &code_point);
    if (length > 0) continue;
    const std::string_view before = text.substr(0, at);
    fail("{}: is not UTF-8 at line {}, column {}; save it as UTF-8, or as UTF-16 with a byte order mark", origin,
         1 + std::ranges::count(before, '\n'), before.size() - before.rfind('\n'));
  }
}

std::vector<int> code_points(std::string_view text) {
  constexpr int kReplacementCharacter = 0xfffd;
  std::vector<int> all;
  while (!text.empty()) {
    int code_point = 0;
    const Index length = utf8proc_iterate(as_utf8proc(text), std::ssize(text), &code_point);
    all.push_back(length > 0 ? code_point : kReplacementCharacter);
    text.remove_prefix(std::max<Index>(length, 1));
  }
  return all;
}

std::string as_valid_utf8(std::string_view text) {
  std::string valid;
  for (const int code_point : code_points(text)) append_utf8(valid, code_point);
  return valid;
}

std::string fold_case(std::string_view text) {
  return map_unicode(text, UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD).value_or(lower_case(text));
}

std::string normal_form(std::string_view text) {
  // The soft hyphen, the space without width, the marks of direction, the word joiner and the byte order mark.
  constexpr std::array kInvisible = {0xad, 0x200b, 0x200e, 0x200f, 0x2060, 0xfeff};
  const auto composed = map_unicode(text, UTF8PROC_COMPOSE);
  if (!composed) return std::string(text);
  std::string plain;
  for (const int code_point : code_points(*composed)) {
    if (utf8proc_category(code_point) == UTF8PROC_CATEGORY_ZS) {
      if (!plain.ends_with(' ')) plain += ' ';
    } else if (std::ranges::count(kInvisible, code_point) == 0) {
      append_utf8(plain, code_point);
    }
  }
  return plain;
}

std::vector<Line> split_lines(std::string_view text) {
  std::vector<Line> lines;
  int number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (!trim(line).empty()) lines.push_back({number, trim(line)});
  }
  return lines;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> fields;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos; text.remove_prefix(end + 1)) {
    fields.push_back(text.substr(0, end));
  }
  fields.push_back(text);
  return fields;
}

std::vector<std::string_view> split_words(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  for (std::size_t begin = 0, end = 0; (begin = text.find_first_not_of(separators, end)) != std::string_view::npos;) {
    end = text.find_first_of(separators, begin);
    words.push_back(text.substr(begin, end - begin));
  }
  return words;
}

std::string join(std::span<const std::string> items, std::string_view separator) {
  return fmt::format("{}", fmt::join(items, separator));
}

std::string_view trim(std::string_view text) {
  // With the no-break space that comes from web pages, and the end-of-file mark of DOS.
  static constexpr std::array<std::string_view, 7> kBlanks = {" ", "\t", "\n", "\r", "\f", "\xc2\xa0", "\x1a"};
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view blank : kBlanks) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

std::string_view unquote(std::string_view text) {
  const bool quoted = text.size() >= 2 && text.front() == text.back() && (text.front() == '"' || text.front() == '\'');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

std::optional<double> parse_real(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::optional<Index> parse_integer(std::string_view text) {
  const auto value = parse_real(text);
  if (!value || *value != std::trunc(*value) || std::abs(*value) > 0x1p53) return std::nullopt;
  return static_cast<Index>(*value);
}

std::optional<std::string> nearest_word(std::string_view word, std::span<const std::string> candidates) {
  std::optional<std::string> nearest;
  constexpr std::size_t kMostEdits = 4;
  std::size_t least = 1 + std::min(word.size() / 3 + 1, kMostEdits);
  for (const std::string& candidate : candidates) {
    if (word.size() >= candidate.size() + least) continue;
    if (const std::size_t distance = edit_distance(lower_case(word), lower_case(candidate));
        distance < least && (distance <= 2 || lower_case(word.substr(0, 1)) == lower_case(candidate.substr(0, 1)))) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  return fmt::format("\"{}{}\"", text.substr(0, kLongest), text.size() > kLongest ? "..." : "");
}

std::string indented(std::string_view text) {
  std::string lines;
  for (const Line& line : split_lines(text)) lines.append("\n  ").append(line.text);
  return lines;
}

std::string describe_bytes(Index bytes) {
  const auto amount = static_cast<double>(bytes);
  if (amount >= 1e9) return fmt::format("{:.1f} GB", amount / 1e9);
  if (amount >= 1e6) return fmt::format("{:.1f} MB", amount / 1e6);
  return fmt::format("{} bytes", bytes);
}

}  // namespace darkling
