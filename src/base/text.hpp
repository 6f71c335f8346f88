// Text as users write it: encodings, lines, words and numbers.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/numbers.hpp"
#include "darkling/spelling.hpp"

namespace darkling {

/// The bytes of a text file as UTF-8 with plain line feeds, whatever its line ends and byte order mark.
std::string decode_text(std::string bytes, const std::filesystem::path& origin);

/// Throws at the first byte that is not UTF-8. Other encodings cannot be told apart, so they are not guessed at.
void require_utf8(std::string_view text, const std::filesystem::path& origin);

/// In both, each byte that is not UTF-8 becomes U+FFFD.
std::vector<int> code_points(std::string_view text);
std::string as_valid_utf8(std::string_view text);
/// For comparing names: case-folded and composed (NFC), since macOS stores accents apart from their letters.
std::string fold_case(std::string_view text);

/// One spelling for all that look the same: composed (NFC), without invisible marks, and with single plain spaces.
std::string normal_form(std::string_view text);

struct Line {
  int number;
  std::string_view text;
};

/// The lines that are not blank, trimmed and numbered from 1.
std::vector<Line> split_lines(std::string_view text);
/// Every field, empty ones too.
std::vector<std::string_view> split(std::string_view text, char separator);
/// The fields that are not empty.
std::vector<std::string_view> split_words(std::string_view text, std::string_view separators);
std::string join(std::span<const std::string> items, std::string_view separator);

std::string_view trim(std::string_view text);
std::string_view unquote(std::string_view text);
/// Only ASCII, so each byte keeps its place. For keywords and extensions.
std::string lower_case(std::string_view text);

/// The whole text as a finite number, in any locale.
std::optional<double> parse_real(std::string_view text);
/// Also accepts whole numbers written like "3.0".
std::optional<Index> parse_integer(std::string_view text);

/// A piece of a user's file, quoted and cut short for a message.
std::string excerpt(std::string_view text);
std::string describe_bytes(Index bytes);
/// Lines that continue a message, each after a line end and an indent.
std::string indented(std::string_view text);

}  // namespace darkling
