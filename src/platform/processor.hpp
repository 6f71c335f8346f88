// The instruction sets and modes of the processor.
#pragma once

#include <cstdint>
#include <string>

namespace darkling {

struct ProcessorFacts {
  std::string name = "processor";
  bool has_avx2 = false;    // With FMA and BMI2.
  bool has_avx512 = false;  // With VL, DQ and BW.
  bool has_avx_vnni = false;
  bool has_avx512_vnni = false;
  bool has_arm_dot_products = false;
  bool has_bfloat16 = false;       // AVX-512's.
  bool has_fast_bfloat16 = false;  // Twice the rate of float32, as on AMD's. Intel's gain little or nothing.
};

ProcessorFacts processor_facts();

/// The control word of this thread's floating point.
std::uint64_t float_mode();
void set_float_mode(std::uint64_t mode);
std::uint64_t with_flushed_denormals(std::uint64_t mode);

/// For a loop that waits.
void relax();

}  // namespace darkling
