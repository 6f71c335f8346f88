// The ops that draw random numbers in training, as terms in the manner of moving_ops.hpp.
#pragma once

#include <cmath>

#include "devices/reference/ops.hpp"

namespace darkling::reference {

void for_each_term(const Dropout& op, const Call& call, auto term) {
  const Shape shape = call.out.shape;
  for_each_cell(call.out.batch, shape, [&](int n, int c, int y, int x) {
    const Index element = ((Index{n} * shape.height + y) * shape.width + x) * shape.channels + c;
    const Index at = call.out.index(n, c, y, x);
    term(0, at, at, call.training ? op.factor(call.seed, static_cast<std::uint32_t>(element)) : 1);
  });
}

void for_each_term(const DropBlock& op, const Call& call, auto term) {
  const Shape shape = call.out.shape;
  const DropBlock::Draw draw = op.draw(call.out.batch, shape, call.training ? call.progress : 0, Random(call.seed));
  for_each_cell(call.out.batch, shape, [&](int n, int c, int y, int x) {
    const Index at = call.out.index(n, c, y, x);
    if (!draw.blocks[Index{n} * shape.channels + c].covers(y, x)) term(0, at, at, draw.gains[n]);
  });
}

/// The terms of one source pixel after its saturation and exposure are scaled, which is linear until it clips.
void for_each_recoloured(const Tensor& in, Index at, Index first_channel, const Crop::Framing& framing, auto term) {
  if (framing.saturation == 1 && framing.exposure == 1) return term(at, 1);
  Index brightest = first_channel;
  for (int c = 1; c < in.shape.channels; ++c) {
    const Index other = first_channel + c * in.shape.area();
    if (in.data[other] > in.data[brightest]) brightest = other;
  }
  const float own = framing.exposure * framing.saturation;
  const float shared = framing.exposure - own;
  const float value = own * in.data[at] + shared * in.data[brightest];
  if (value >= 1) term(kOne, 1);
  if (value <= 0 || value >= 1) return;
  term(at, own);
  term(brightest, shared);
}

void for_each_term(const Crop& op, const Call& call, auto term) {
  const Tensor& in = call.in[0];
  const std::vector<Crop::Framing> framings = op.draw(in.batch, in.shape, call.training, Random(call.seed));
  const float gain = op.to_signed ? 2 : 1;
  for_each_cell(in.batch, call.out.shape, [&](int n, int c, int y, int x) {
    const Crop::Framing& framing = framings[n];
    const Index to = call.out.index(n, c, y, x);
    term(0, kOne, to, 1 - gain + framing.shift[c % 3]);
    const auto [row, column] = framing.source(y, x);
    const auto top = static_cast<int>(std::floor(row));
    const auto left = static_cast<int>(std::floor(column));
    for (int i = std::max(top, 0); i < std::min(top + 2, in.shape.height); ++i) {
      for (int j = std::max(left, 0); j < std::min(left + 2, in.shape.width); ++j) {
        const float share =
            (1 - std::abs(row - static_cast<float>(i))) * (1 - std::abs(column - static_cast<float>(j)));
        if (share == 0) continue;
        for_each_recoloured(in, in.index(n, c, i, j), in.index(n, 0, i, j), framing,
                            [&](Index from, float weight) { term(0, from, to, gain * share * weight); });
      }
    }
  });
}

}  // namespace darkling::reference
