#include "devices/gpu/command_list.hpp"

#include "base/stopwatch.hpp"

namespace darkling::gpu {

void CommandList::begin_step(StepTime label) {
  steps_.push_back({std::move(label), {}});
  scratch_end_ = 0;
}

std::function<void()> CommandList::add(const LibraryKernel& kernel) {
  // The room is free again as soon as the kernel has run.
  const Index before = scratch_end_;
  add([run = kernel.run, room = scratch(kernel.scratch)] { run(room); });
  scratch_end_ = before;
  workspace_.setup.push_back(kernel.prepare);
  return steps_.back().calls.back();
}

Address CommandList::scratch(Index floats) {
  const Index start = std::exchange(scratch_end_, scratch_end_ + round_up(floats, Block::kAlignment));
  workspace_.scratch.size = std::max(workspace_.scratch.size, scratch_end_);
  return workspace_.scratch.at(start);
}

Address CommandList::from_host(Index floats, std::function<void(std::span<std::byte>)> write) {
  const Address place = workspace_.kept.reserve(floats);
  const auto pinned = std::make_shared<std::shared_ptr<float[]>>();
  workspace_.setup.emplace_back([=, &driver = driver_] { *pinned = driver.allocate_pinned(floats); });
  const auto bytes = [=] { return std::as_writable_bytes(std::span(pinned->get(), floats)); };
  // Each run waits for its outputs, so the last run's upload is over.
  host_writers_.emplace_back([bytes, write = std::move(write)] { write(bytes()); });
  add([=, &driver = driver_] { driver.queue_upload(place, bytes()); });
  return place;
}

Address CommandList::table(Index size, std::function<std::vector<int>()> make) {
  const Address place = workspace_.kept.reserve(size);
  workspace_.setup.emplace_back([&driver = driver_, place, make = std::move(make)] {
    const std::vector<int> values = make();
    driver.upload(place, std::as_bytes(std::span(values)));
  });
  return place;
}

void CommandList::run(std::vector<StepTime>* times) const {
  write_host_values();
  queue(times);
}

void CommandList::replay() {
  // Libraries set themselves up in their first run, which must not be recorded.
  if (!std::exchange(has_run_, true)) return run(nullptr);
  if (!recording_) record();
  write_host_values();
  recording_();
}

void CommandList::record() {
  recording_ = driver_.record([this] { queue(nullptr); });
}

void CommandList::write_host_values() const {
  for (const auto& write : host_writers_) write();
}

void CommandList::queue(std::vector<StepTime>* times) const {
  if (times != nullptr) driver_.finish();
  for (const auto& [label, calls] : steps_) {
    const Stopwatch stopwatch;
    for (const auto& call : calls) call();
    if (times == nullptr) continue;
    driver_.finish();
    times->emplace_back(label).seconds = stopwatch.seconds();
  }
}

}  // namespace darkling::gpu
