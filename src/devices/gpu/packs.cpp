#include "devices/gpu/packs.hpp"

namespace darkling::gpu {

Divisor::Divisor(Index by)
    : value(static_cast<std::uint32_t>(by)),
      multiplier(static_cast<std::uint32_t>(((std::bit_ceil(std::uint64_t{value}) - value) << 32) / value + 1)),
      shift(std::countr_zero(std::bit_ceil(std::uint64_t{value}))) {}

Walk walk_over(const Driver& driver, std::initializer_list<Tensor> tensors, Reach reach) {
  const Tensor& first = *tensors.begin();
  const int group = driver.properties().group;
  const bool by_planes = !first.is_16_bit();
  const int widest = by_planes ? 4 : 8;
  const Index run = by_planes ? first.shape.area() : first.shape.channels;
  const auto is_aligned = [&](const Tensor& tensor) {
    return tensor.is_16_bit() == first.is_16_bit() && tensor.first() % widest == 0 && tensor.stride % widest == 0 &&
           (by_planes || tensor.pixel_step % widest == 0);
  };
  const bool is_wide = run % widest == 0 && group >= widest && std::ranges::all_of(tensors, is_aligned) &&
                       !(by_planes && reach == Reach::other_pixels);
  const int width = is_wide ? widest : 1;
  const Index count = first.shape.size() / width;
  return {width,
          by_planes ? 1 : 0,
          static_cast<std::uint32_t>(count),
          Divisor(divide_up(count, group)),
          Divisor(run / width),
          Divisor(first.shape.width)};
}

}  // namespace darkling::gpu
