// A CUDA device in the host's memory. Work is queued, and done only when it is waited for, so a missing wait gives
// wrong results. A call against NVIDIA's documented rules ends the process with a message. This tests our calls, not a
// GPU.
//
// STAND_IN_FAIL lists the functions that are to fail, and STAND_IN_WRONG the convolutions that are a fifth too large.
// STAND_IN_CUDA is the driver's major version, STAND_IN_CUDNN that library's version, and STAND_IN_SM the architecture.
// STAND_IN_FREE_MB is the free memory, STAND_IN_TOTAL_GB all of it, and STAND_IN_SHARED makes it an integrated GPU.
// With STAND_IN_IDLE it does no work, which leaves the host's own time, and it counts what it is given.
#pragma once

#include <cuda.h>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string_view>
#include <vector>

namespace stand_in {

using Work = std::function<void()>;

/// Of an environment variable.
int setting(const char* name, int otherwise);

/// Each function of the libraries starts with one of these.
class Call {
 public:
  enum class Needs { nothing, context };

  explicit Call(const char* name, Needs needs = Needs::context);
  bool fails() const { return is_listed_to_fail(name_); }
  bool errs() const;
  void require(bool holds, const char* rule) const;
  void require_on_device(const void* start, std::size_t bytes) const;
  /// Or records it, while the stream is being captured.
  void queue(CUstream stream, Work work) const;

  /// Every object is counted, so that a leak or a second release shows.
  template <class Object>
  Object* adopt(Object* object) const {
    note_made(object);
    return object;
  }
  template <class Object>
  void destroy(Object* object) const {
    note_gone(object);
    delete object;
  }
  void note_made(const void* object) const;
  void note_gone(const void* object) const;
  void require_alive(const void* object) const;

  static bool is_listed_to_fail(std::string_view name);

 private:
  const char* name_;
  std::lock_guard<std::recursive_mutex> lock_;
};

inline float from_half(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const auto fraction = static_cast<float>(bits & 1023);
  const float size = exponent == 31 ? (fraction > 0 ? NAN : INFINITY)
                                    : std::ldexp(exponent > 0 ? 1024 + fraction : fraction, std::max(exponent, 1) - 25);
  return bits >> 15 != 0 ? -size : size;
}

inline std::uint16_t to_half(float value) {
  if (std::isnan(value)) return 0x7e00;
  const float size = std::min(std::abs(value), 65536.0f);
  const int exponent = std::ilogb(std::max(size, 0x1p-14f));
  // A carry out of the fraction raises the exponent, as far as infinity.
  const int bits = (exponent + 14) * 1024 + static_cast<int>(std::nearbyint(std::ldexp(size, 10 - exponent)));
  return static_cast<std::uint16_t>(bits | (std::signbit(value) ? 0x8000 : 0));
}

inline constexpr unsigned kBlockSize = 256;
/// Copies a launch's arguments, and gives the work of all its blocks.
using Binder = std::function<Work(const Call& call, unsigned blocks, void** arguments)>;
const Binder* find_kernel(std::string_view name);

}  // namespace stand_in
