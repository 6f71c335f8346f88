#pragma once

#include <string>

namespace darkling {

struct ProcessorFacts {
  std::string name = "processor";
  bool has_avx2 = false;    // With FMA and BMI2.
  bool has_avx512 = false;  // With VL, DQ and BW.
};

ProcessorFacts processor_facts();

/// Of those that this process may run on.
int physical_cores();

}  // namespace darkling
