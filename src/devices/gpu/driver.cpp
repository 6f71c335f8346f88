#include "devices/gpu/driver.hpp"

#include <limits>

#include "base/error.hpp"
#include "base/text.hpp"

namespace darkling::gpu {

void launch(Driver& driver, const char* kernel, Grid grid, const Arguments& arguments) {
  const Index count = grid.rows * divide_up(grid.threads, driver.properties().group);
  if (count > std::numeric_limits<int>::max())
    fail("{} would take {} groups of threads, over the limit of 2^31; use a smaller size or batch", kernel, count);
  if (count > 0) driver.launch(kernel, count, arguments);
}

void allocate(Driver& driver, std::span<Block* const> blocks, std::string_view what) {
  const DeviceInfo& device = driver.properties().info;
  Index total = 0;
  Index largest = 0;
  for (const Block* block : blocks) {
    total += block->size * Index{sizeof(float)};
    largest = std::max(largest, block->size * Index{sizeof(float)});
  }
  const Index free = driver.free_bytes();
  const auto refuse = [&] {
    fail(
        "{} needs {} of memory on {}, with {} in one piece, but {} is free, in pieces of up to {}; use a smaller size "
        "or batch",
        what, describe_bytes(total), device.name, describe_bytes(largest), describe_bytes(free),
        describe_bytes(std::min(free, device.largest_allocation_bytes)));
  };
  if (total > free || largest > device.largest_allocation_bytes) refuse();
  for (Block* block : blocks) {
    block->memory = driver.try_allocate(std::max<Index>(block->size, 1));
    if (!block->memory) refuse();
  }
}

Address grow(Driver& driver, Block& block, Index floats, std::string_view what) {
  if (!block.memory || floats > block.size) {
    block = {floats};
    allocate(driver, std::array{&block}, what);
  }
  return block.at(0);
}

void require_addressable(Index cells) {
  constexpr Index kMostCells = 2'000'000'000;
  if (cells > kMostCells)
    fail("one sample takes {} values in one tensor, over a GPU's limit of {}; use a smaller size", cells, kMostCells);
}

}  // namespace darkling::gpu
