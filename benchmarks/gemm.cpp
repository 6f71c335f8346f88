// darkling::blas::gemm beside OpenBLAS. They take short turns, so that a noisy machine treats both alike.
#include <cblas.h>
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <thread>
#include <vector>

#include "base/random.hpp"
#include "base/stopwatch.hpp"
#include "darkling/blas.hpp"

namespace darkling {
namespace {

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

double time_briefly(const std::function<void()>& multiply) {
  // The other library's threads may still be spinning.
  std::this_thread::sleep_for(std::chrono::milliseconds(150));
  std::vector<double> seconds;
  for (const Stopwatch slot; slot.seconds() < 0.15;) {
    const Stopwatch one;
    multiply();
    seconds.push_back(one.seconds());
  }
  return median_of(seconds);
}

void compare(int threads, int side) {
  std::vector<float> values(Index{side} * side);
  Random random(0);
  for (float& value : values) value = random.uniform(-1, 1);
  const std::vector<float> second = values;
  std::vector<float> result(values.size());
  const Device device("cpu", threads);
  const blas::Matrix a = {blas::Buffer(device, values)};
  const blas::Matrix b = {blas::Buffer(device, values)};
  const blas::Matrix c = {blas::Buffer(device, values)};
  openblas_set_num_threads(threads);

  std::vector<double> ours;
  std::vector<double> theirs;
  std::vector<double> ratios;
  for (int round = 0; round < 15; ++round) {
    ours.push_back(
        time_briefly([&] { blas::gemm(blas::Transpose::no, blas::Transpose::no, side, side, side, 1, a, b, 0, c); }));
    theirs.push_back(time_briefly([&] {
      cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, side, side, side, 1, values.data(), side, second.data(),
                  side, 0, result.data(), side);
    }));
    ratios.push_back(theirs.back() / ours.back());
  }
  const double gflop = 2e-9 * side * side * side;
  fmt::print("{:>7} {:>5} {:>9.0f} {:>9.0f} {:>6.2f}\n", threads, side, gflop / median_of(ours),
             gflop / median_of(theirs), median_of(ratios));
}

}  // namespace
}  // namespace darkling

int main() try {
  fmt::print("GFLOP/s on {}; OpenBLAS uses its {} kernels\n", darkling::Device("cpu").description(),
             openblas_get_corename());
  fmt::print("threads  side  Darkling  OpenBLAS  ratio\n");
  for (const int threads : {1, 2}) {
    for (const int side : {256, 512, 1024, 2048}) darkling::compare(threads, side);
  }
} catch (const std::exception& error) {
  static_cast<void>(std::fputs(error.what(), stderr));
  return 1;
}
