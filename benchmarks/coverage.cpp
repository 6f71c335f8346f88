// Runs each cfg that is named, and says how much of its time goes to ops that the CPU device has no kernels for.
#include <algorithm>
#include <cstdio>
#include <span>

#include "base/error.hpp"
#include "darkling/darkling.hpp"

namespace darkling {
namespace {

double reference_share(const std::filesystem::path& cfg) {
  constexpr double kMostOperations = 30e9;
  LoadOptions options = {Device("cpu")};
  const NetworkInfo info = describe(cfg);
  const bool has_fixed_size =
      std::ranges::any_of(info.layers, [](const LayerInfo& layer) { return layer.type == "crop"; });
  // Every other published network that is this large takes sides in multiples of 128.
  if (info.operations > kMostOperations && info.size.width > 256 && !has_fixed_size) options.size = Size{256, 256};
  double all = 0;
  double fallback = 0;
  for (const StepProfile& step : bench({cfg}, {.profile = true, .seconds = 0}, options).steps) {
    all += step.milliseconds;
    if (step.name.ends_with("(reference)")) fallback += step.milliseconds;
  }
  fmt::print("{:>8.2f} ms {:>5.1f}%  {}\n", all, 100 * fallback / all, cfg);
  return fallback / all;
}

}  // namespace
}  // namespace darkling

int main(int count, char** words) try {
  double largest = 0;
  for (const char* cfg : std::span(words, count).subspan(1))
    largest = std::max(largest, darkling::reference_share(cfg));
  fmt::print("{} cfgs; the largest share of time in reference loops is {:.1f}%\n", count - 1, 100 * largest);
} catch (const std::exception& error) {
  static_cast<void>(std::fputs(error.what(), stderr));
  return 1;
}
