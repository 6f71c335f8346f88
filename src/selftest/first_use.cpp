#include "selftest/first_use.hpp"

#include <set>

#include "devices/cpu/cpu.hpp"
#include "platform/cached_file.hpp"
#include "platform/files.hpp"
#include "platform/machine.hpp"
#include "selftest/comparison.hpp"

namespace darkling::testcases {
namespace {

/// The blocks of the default detector: a stem, separable convolutions, a CSP stage, and a feature pyramid with two
/// heads. It is shallow and has no kinks, so that rounding explains little and a fault stands out.
Problem detector_problem() {
  GraphMaker maker({3, 32, 48}, Random(0));
  const auto block = [&](ValueId in, int filters, int size = 1, int stride = 1, int groups = 1) {
    return maker.normalise(maker.convolve(in, square_window(size, stride), filters, groups, false), Activation::swish);
  };
  const ValueId stem = block(block(Graph::kInput, 16, 3, 2), 32, 3, 2);
  const ValueId half = block(stem, 16);
  const ValueId deeper = maker.add(Add{}, {half, block(block(half, 16, 3, 1, 16), 16)});
  const ValueId fine = block(maker.add(Concatenate{}, {deeper, maker.add(Slice{16, 16}, {stem})}), 32);
  const ValueId coarse = block(block(block(fine, 32, 3, 2, 32), 64), 32, 3);
  const ValueId merged = block(maker.add(Concatenate{}, {maker.add(Upsample{}, {coarse}), fine}), 32);
  const std::vector<ValueId> heads = {maker.pointwise(merged, 7), maker.pointwise(coarse, 7)};
  return {maker.graph, {2, heads, heads}, Random(0)};
}

/// Empty if it passes.
std::string find_fault(Backend& backend, Precision precision) {
  // A sound card must never be turned away, and a fault is seldom slight.
  constexpr double kLeeway = 3;
  const double found = distance_on_detector(backend, *cpu::make_backend(1), precision);
  if (found <= kLeeway * tolerance_in(precision)) return {};
  return fmt::format(
      "in {}, its results on a small detector differ from the CPU's by {:.2g}%, where {:.2g}% is allowed",
      precision_name(precision), 100 * found, 100 * kLeeway * tolerance_in(precision));
}

}  // namespace

double distance_on_detector(Backend& backend, Backend& trusted, Precision precision) {
  return distance_between(backend, trusted, detector_problem(), precision);
}

void require_proven(Backend& backend, std::string_view identity) {
  if (environment("DARKLING_TRUST_GPU") == "1") return;
  for (const Precision precision : std::set{backend.precision(), backend.resolve(Precision::automatic)}) {
    const CachedFile verdict("verdicts", fmt::format("{} {}", identity, precision_name(precision)));
    std::optional<std::string> fault = verdict.load();
    if (!fault) verdict.save(*(fault = find_fault(backend, precision)));
    if (!fault->empty())
      fail(
          "it computes wrongly: {}. Another driver may help, or on CUDA DARKLING_NO_CUDNN=1; DARKLING_TRUST_GPU=1 lets "
          "`darkling selftest` show more{}",
          *fault,
          is_file(verdict.path()) ? fmt::format(". This verdict holds until {} is deleted", verdict.path()) : "");
  }
}

}  // namespace darkling::testcases
