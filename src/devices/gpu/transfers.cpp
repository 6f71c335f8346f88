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
  launch(driver, "fill_vector", threads(size_ - count), Arguments(size_ - count, 0.0f, on_device() + count, Index{1}));
}

StagingBuffer::StagingBuffer(Block& block, const Plan& plan, std::span<const ValueId> values)
    : start_(block.at(block.size)) {
  for (const ValueId value : values) {
    const Node& node = plan.nodes[value];
    size_ += tensors_.emplace_back(Tensor::dense(start_ + size_, node.rows(plan.request.batch), node.shape)).size();
  }
  block.reserve(size_);
}

Sifter::Sifter(Block& block, const StagingBuffer& outputs) : outputs_(outputs) {
  constexpr Index kShare = 16;
  constexpr Index kFewestPlaces = 64;
  for (std::size_t i = 0; i < outputs.count(); ++i) {
    const Tensor& output = outputs.on_device(i);
    const Index least = std::min(kFewestPlaces, output.rows * output.shape.area()) * (1 + output.shape.channels);
    starts_.push_back(starts_.back() + 1 + std::max(output.size() / kShare, least));
  }
  start_ = block.reserve(starts_.back());
}

int Sifter::capacity(std::size_t output) const {
  const int channels = outputs_.on_device(output).shape.channels / sieves_[output]->groups;
  return static_cast<int>((starts_[output + 1] - starts_[output] - 1) / (1 + channels));
}

void Sifter::receive(Driver& driver, std::vector<std::optional<ScoreFilter>> sieves) {
  const bool sifts = std::ranges::any_of(sieves, [](const auto& sieve) { return sieve.has_value(); });
  sieves_ = std::move(sieves);
  sieves_.resize(outputs_.count());
  if (!sifts) return outputs_.receive(driver);
  for (std::size_t i = 0; i < sieves_.size(); ++i) {
    if (!sieves_[i]) {
      outputs_.receive(driver, i);
      continue;
    }
    const Tensor& output = outputs_.on_device(i);
    launch(driver, "fill_vector", threads(1), Arguments(Index{1}, 0.0f, start_ + starts_[i], Index{1}));
    launch(driver, "sift", threads(output.shape.area() * output.rows * sieves_[i]->groups),
           Arguments(start_ + starts_[i], capacity(i), output, *sieves_[i]));
  }
  driver.queue_download(start_, std::span(host_.get(), starts_.back()));
}

bool Sifter::unpack(Driver& driver) const {
  bool finite = true;
  for (std::size_t i = 0; i < sieves_.size(); ++i) {
    const std::span all = outputs_.on_host(i);
    const float* kept = &host_[starts_[i]];
    const int count = std::bit_cast<int>(*kept++);
    if (!sieves_[i] || count > capacity(i)) {
      if (sieves_[i]) {
        const Driver::Lock lock(driver);
        driver.download(outputs_.on_device(i).start, all);
      }
      finite &= are_finite(all);
      continue;
    }
    const Index area = outputs_.on_device(i).shape.area();
    const int channels = outputs_.on_device(i).shape.channels / sieves_[i]->groups;
    for (Index run = 0; run < std::ssize(all); run += channels * area)
      std::fill_n(&all[run + sieves_[i]->first * area], sieves_[i]->count * area, std::numeric_limits<float>::lowest());
    for (int k = 0; k < count; ++k, kept += channels) {
      const int place = std::bit_cast<int>(*kept++);
      for (int c = 0; c < channels; ++c) all[(place / area * channels + c) * area + place % area] = kept[c];
      finite &= are_finite(std::span(kept, channels));
    }
  }
  return finite;
}

}  // namespace darkling::gpu
