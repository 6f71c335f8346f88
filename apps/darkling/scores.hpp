// An evaluation as JSON and as tables.
#pragma once

#include "darkling/evaluation.hpp"
#include "printing.hpp"

namespace darkling::cli {

Json to_json(const Evaluation& evaluation);
void print_scores(const Evaluation& evaluation);

}  // namespace darkling::cli
