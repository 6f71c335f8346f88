// The help of the program and its commands, and what it says of wrong usage.
#pragma once

#include <CLI/CLI.hpp>

namespace darkling::cli {

std::string help_for(const CLI::App& parser);

/// Throws a UsageError for a command or an option that does not exist, with the one that was probably meant.
void reject_unknown_words(const CLI::App& program, const std::vector<std::string>& words);

}  // namespace darkling::cli
