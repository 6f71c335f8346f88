// Results go to standard output, and everything else to standard error.
#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "base/path_text.hpp"
#include "darkling/error.hpp"
#include "darkling/evaluation.hpp"

namespace darkling::cli {

using Json = nlohmann::ordered_json;
using Table = std::vector<std::vector<std::string>>;

/// Spells out control characters, so that a file or class name cannot steer the terminal.
std::string printable(std::string_view text);

void print_line(std::string_view line);
template <class First, class... Rest>
void print_line(fmt::format_string<First, Rest...> format, First&& first, Rest&&... rest) {
  print_line(fmt::format(format, std::forward<First>(first), std::forward<Rest>(rest)...));
}
/// Keeps line ends and tabs.
void print_text(std::string_view text);
void print_json(const Json& object);
/// With one more member, whose value is JSON already.
void print_json(const Json& object, std::string_view key, std::string_view value);
/// Throws if the results could not be written.
void flush_results();
bool results_go_to_terminal();

void print_note(std::string_view text);
void print_error(std::string_view text);
/// With its level, if it is a warning.
std::string as_text(const Message& message);

/// `alignment` has an l or an r for each column.
void print_table(std::string_view alignment, const Table& rows);

Json to_json(const Evaluation& evaluation);
void print_scores(const Evaluation& evaluation);
/// A column for each model.
void print_comparison(const std::vector<std::string>& names, const std::vector<Evaluation>& evaluations);

/// A float as the shortest decimal that gives it back, in place of 0.30000001192.
double tidy(float value);

}  // namespace darkling::cli
