#pragma once

#include "output.hpp"

namespace darkling::cli {

Json to_json(const Evaluation& evaluation);
void print_scores(const Evaluation& evaluation);

}  // namespace darkling::cli
