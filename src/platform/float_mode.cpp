#include "platform/processor.hpp"

#if defined(__x86_64__) || defined(_M_X64)
#include <emmintrin.h>
#else
#include <cfenv>
#endif

namespace darkling {

#if defined(__x86_64__) || defined(_M_X64)
std::uint64_t float_mode() { return _mm_getcsr(); }
void set_float_mode(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
std::uint64_t with_flushed_denormals(std::uint64_t mode) { return mode | 0x8040; }
void relax() { _mm_pause(); }
#elif defined(__aarch64__)
std::uint64_t float_mode() {
  std::fenv_t all{};
  std::fegetenv(&all);
  return all.__fpcr;
}
void set_float_mode(std::uint64_t mode) {
  std::fenv_t all{};
  std::fegetenv(&all);
  all.__fpcr = static_cast<decltype(all.__fpcr)>(mode);
  std::fesetenv(&all);
}
std::uint64_t with_flushed_denormals(std::uint64_t mode) { return mode | 1U << 24; }
// Arm's hint does nothing on cores that run one thread.
void relax() {}
#else
std::uint64_t float_mode() { return 0; }
void set_float_mode(std::uint64_t /*mode*/) {}
std::uint64_t with_flushed_denormals(std::uint64_t mode) { return mode; }
void relax() {}
#endif

}  // namespace darkling
