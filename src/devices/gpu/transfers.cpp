#include "devices/gpu/transfers.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace darkling::gpu {
namespace {

bool are_finite(std::span<const float> values) {
  // Without an early end, so that it is vectorised.
  int faults = 0;
  for (const float value : values) faults |= std::isfinite(value) ? 0 : 1;
  return faults == 0;
}

}  // namespace

StagingBuffer::StagingBuffer(Block& block, const Plan& plan, std::span<const ValueId> values)
    : start_(block.at(block.size)) {
  for (const ValueId value : values) {
    const Node& node = plan.nodes[value];
    size_ += tensors_.emplace_back(Tensor::dense(start_ + size_, node.rows(plan.request.batch), node.shape)).size();
  }
  block.reserve(size_);
}

OutputCompactor::OutputCompactor(Block& block, const StagingBuffer& outputs) : outputs_(outputs) {
  constexpr Index kShare = 16;  // There is room for one value in this many.
  constexpr Index kFewestPlaces = 64;
  for (std::size_t i = 0; i < outputs.count(); ++i) {
    const Tensor& output = outputs.on_device(i);
    const Index least = std::min(kFewestPlaces, output.rows * output.shape.area()) * (1 + output.shape.channels);
    starts_.push_back(starts_.back() + 1 + std::max(output.size() / kShare, least));
  }
  start_ = block.reserve(starts_.back());
}

int OutputCompactor::capacity(std::size_t output) const {
  const int channels = outputs_.on_device(output).shape.channels / filters_[output]->groups;
  return static_cast<int>((starts_[output + 1] - starts_[output] - 1) / (1 + channels));
}

void OutputCompactor::receive(Driver& driver, std::vector<std::optional<ScoreFilter>> filters) {
  const bool compacts = std::ranges::any_of(filters, [](const auto& filter) { return filter.has_value(); });
  filters_ = std::move(filters);
  filters_.resize(outputs_.count());
  if (!compacts) return outputs_.receive(driver);
  for (std::size_t i = 0; i < filters_.size(); ++i) {
    if (!filters_[i]) {
      outputs_.receive(driver, i);
      continue;
    }
    const Tensor& output = outputs_.on_device(i);
    launch(driver, "clear_vector", threads(1), Arguments(Index{1}, start_ + starts_[i]));
    launch(driver, "compact", threads(output.shape.area() * output.rows * filters_[i]->groups),
           Arguments(start_ + starts_[i], capacity(i), output, *filters_[i]));
  }
  driver.queue_download(start_, std::span(host_.get(), starts_.back()));
}

void OutputCompactor::unpack(Driver& driver) {
  passed_.assign(filters_.size(), {});
  for (std::size_t i = 0; i < filters_.size(); ++i) {
    if (!filters_[i]) continue;
    const Tensor& output = outputs_.on_device(i);
    const std::span all = outputs_.on_host(i);
    const float* kept = &host_[starts_[i]];
    const int count = std::bit_cast<int>(*kept++);
    if (count > capacity(i)) {
      const Driver::Lock lock(driver);
      driver.download(output.start, all);
      continue;
    }
    const Index area = output.shape.area();
    const int groups = filters_[i]->groups;
    const int channels = output.shape.channels / groups;
    passed_[i].resize(output.rows);
    for (int k = 0; k < count; ++k, kept += channels) {
      const auto [run, pixel] = std::div(Index{std::bit_cast<int>(*kept++)}, area);
      for (int c = 0; c < channels; ++c) all[(run * channels + c) * area + pixel] = kept[c];
      passed_[i][run / groups].push_back(static_cast<int>(pixel * groups + run % groups));
    }
    for (std::vector<int>& places : passed_[i]) std::ranges::sort(places);
  }
}

bool OutputCompactor::is_finite() const {
  bool finite = true;
  for (std::size_t i = 0; i < filters_.size(); ++i) {
    if (passed_[i].empty()) {
      finite &= are_finite(outputs_.on_host(i));
      continue;
    }
    const int channels = outputs_.on_device(i).shape.channels / filters_[i]->groups;
    for (Index k = 0; k < std::bit_cast<int>(host_[starts_[i]]); ++k)
      finite &= are_finite(std::span(&host_[starts_[i] + 2 + k * (1 + channels)], channels));
  }
  return finite;
}

std::optional<std::span<const int>> OutputCompactor::passed(int output, int row) const {
  if (passed_[output].empty()) return std::nullopt;
  return passed_[output][row];
}

}  // namespace darkling::gpu
