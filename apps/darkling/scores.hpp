#pragma once

#include "output.hpp"

namespace darkling::cli {

/// The headline figures, in a few words.
std::string summarise(const Evaluation& evaluation);
Json to_json(const Evaluation& evaluation);
void print_scores(const Evaluation& evaluation);

}  // namespace darkling::cli
