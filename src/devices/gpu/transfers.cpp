#include "devices/gpu/transfers.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "runtime/bytes.hpp"

namespace darkling::gpu {
namespace {

bool are_finite(std::span<const float> values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

}  // namespace

InputBuffer::InputBuffer(const Plan& plan)
    : may_round_(plan.request.precision == Precision::fp16 || plan.request.precision == Precision::bf16) {
  for (const Node& node : plan.nodes) {
    if (const auto* input = node.as<Input>(); input != nullptr && input->time_steps == 1)
      size_ = (input->offset + node.shape.size()) * plan.request.batch;
  }
  block_.reserve(size_);
  bytes_ = block_.reserve(may_round_ ? divide_up(size_, 4) : 0);
}

void InputBuffer::send(Driver& driver, std::span<const float> values, bool pictures) const {
  const Index count = std::min(std::ssize(values), size_);
  const std::span room = std::as_writable_bytes(std::span(host_.get(), count));
  if (pictures && may_round_) {
    round_to_bytes(values.first(count), room.data());
    driver.queue_early_upload(bytes_, room.first(count));
    launch(driver, "widen_bytes", threads(count), Arguments(count, bytes_, on_device()));
  } else {
    std::copy_n(values.begin(), count, host_.get());
    driver.queue_early_upload(on_device(), room);
  }
  launch(driver, "clear_vector", threads(size_ - count), Arguments(size_ - count, on_device() + count));
}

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

bool OutputCompactor::unpack(Driver& driver) const {
  bool finite = true;
  for (std::size_t i = 0; i < filters_.size(); ++i) {
    const std::span all = outputs_.on_host(i);
    const float* kept = &host_[starts_[i]];
    const int count = std::bit_cast<int>(*kept++);
    if (!filters_[i] || count > capacity(i)) {
      if (filters_[i]) {
        const Driver::Lock lock(driver);
        driver.download(outputs_.on_device(i).start, all);
      }
      finite &= are_finite(all);
      continue;
    }
    const Index area = outputs_.on_device(i).shape.area();
    const int channels = outputs_.on_device(i).shape.channels / filters_[i]->groups;
    for (Index run = 0; run < std::ssize(all); run += channels * area)
      std::fill_n(&all[run + filters_[i]->first * area], filters_[i]->count * area,
                  std::numeric_limits<float>::lowest());
    for (int k = 0; k < count; ++k, kept += channels) {
      const int place = std::bit_cast<int>(*kept++);
      for (int c = 0; c < channels; ++c) all[(place / area * channels + c) * area + place % area] = kept[c];
      finite &= are_finite(std::span(kept, channels));
    }
  }
  return finite;
}

}  // namespace darkling::gpu
