#include "printing.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <system_error>

#include "darkling/video.hpp"
#include "platform/process.hpp"

namespace darkling::cli {
namespace {

void write_line(std::FILE* stream, std::string line) {
  line += '\n';
  // A failure leaves the stream's error flag for flush_results().
  static_cast<void>(std::fwrite(line.data(), 1, line.size(), stream));
}

std::string ascii_text(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace); }

std::size_t columns_of(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const bool starts_c1_control = byte == 0xc2 && i + 1 < text.size() && (text[i + 1] & 0xe0) == 0x80;
    if (starts_c1_control) {
      safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[++i]));
    } else {
      safe += byte < ' ' || byte == 0x7f ? fmt::format("\\x{:02x}", byte) : std::string(1, text[i]);
    }
  }
  return safe;
}

void print_line(std::string_view line) { write_line(stdout, printable(line)); }

void print_text(std::string_view text) {
  std::string safe;
  for (std::size_t end = 0; (end = text.find_first_of("\n\t")) != std::string_view::npos; text.remove_prefix(end + 1))
    safe += printable(text.substr(0, end)) + text[end];
  write_line(stdout, safe + printable(text));
}

void print_json(const Json& object) { write_line(stdout, ascii_text(object)); }

void print_json(const Json& object, std::string_view key, std::string_view value) {
  std::string text = ascii_text(object);
  text.pop_back();
  write_line(stdout, fmt::format("{},\"{}\":{}}}", text, key, value));
}

void flush_results() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw Error("cannot write the results: " + std::generic_category().message(errno));
  }
}

bool results_go_to_terminal() { return is_terminal(stdout); }

void print_note(std::string_view text) {
  // The library continues a message on indented lines.
  for (std::size_t end = 0; (end = text.find("\n  ")) != std::string_view::npos; text.remove_prefix(end + 1)) {
    write_line(stderr, printable(text.substr(0, end)));
  }
  write_line(stderr, printable(text));
}

void print_error(std::string_view text) { print_note(without_secrets(fmt::format("darkling: {}", text))); }

std::string as_text(const Message& message) {
  return message.level == Message::Level::warning ? "warning: " + message.text : message.text;
}

void print_table(std::string_view alignment, const Table& rows) {
  std::vector<std::size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], columns_of(printable(row[i])));
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - columns_of(printable(row[i])), ' ');
      line += (alignment[i] == 'l' ? row[i] + padding : padding + row[i]) + "  ";
    }
    print_line(line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

double tidy(float value) {
  const std::string text = fmt::format("{}", value);
  double exact = value;
  std::from_chars(text.data(), text.data() + text.size(), exact);
  return exact;
}

}  // namespace darkling::cli
