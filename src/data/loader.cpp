#include "data/loader.hpp"

#include <numeric>

#include "runtime/bytes.hpp"

namespace darkling {
namespace {

enum Stream : std::uint64_t { kOrder, kFramings, kOffsets, kStrides, kColours };

/// How many examples lie between the starts of neighbouring runs.
Index run_spacing(const Runs& runs) { return runs.strides.begin == 0 ? 1 : runs.length; }

}  // namespace

Loader::Loader(const Sampler& sampler, ThreadPool& threads, LoaderSettings settings)
    : sampler_(sampler),
      threads_(threads),
      settings_(std::move(settings)),
      share_(settings_.share.value_or(Range{0, settings_.batch})),
      order_(std::max<Index>(1, settings_.examples / run_spacing(settings_.runs))),
      examples_(share_.size()) {
  try {
    for (int i = 0; i < settings_.background_threads; ++i)
      background_.emplace_back(std::bind_front(&Loader::serve, this));
  } catch (const std::system_error&) {
    // With fewer threads, more is left for the pool.
  }
}

const Batch& Loader::get(Index number) {
  if (number_ < 0) begin(number);
  ensure(number == number_, "batches are taken in order");
  threads_.run(threads_.size(), [&](Index /*task*/, int /*worker*/) { make_samples(); });
  {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return unfinished_ == 0; });
    if (failure_) std::rethrow_exception(failure_);
    std::swap(ready_, next_);
  }
  begin(number + 1);
  return ready_;
}

void Loader::begin(Index number) {
  const std::lock_guard lock(mutex_);
  number_ = number;
  next_.shape = settings_.shape_of(number);
  next_.inputs.resize(share_.size() * next_.shape.size());
  if (settings_.wants_bytes) next_.bytes.resize(next_.inputs.size());
  next_.truths.resize(share_.size());
  for (Index i = 0; i < share_.size(); ++i) examples_[i] = example_at(number * settings_.batch + share_.begin + i);
  unclaimed_ = unfinished_ = static_cast<int>(share_.size());
  changed_.notify_all();
}

Index Loader::example_at(Index position) {
  const Runs& runs = settings_.runs;
  const Index run = position / runs.length;
  if (const Index epoch = run / std::ssize(order_); epoch != epoch_) {
    epoch_ = epoch;
    std::iota(order_.begin(), order_.end(), 0);
    if (settings_.shuffle) settings_.random.fork(kOrder).fork(epoch).shuffle(std::span(order_));
  }
  const auto draw = [&](Stream stream, Index key, Index limit) {
    return settings_.shuffle ? settings_.random.fork(stream).fork(key).below(limit) : 0;
  };
  // Each epoch cuts the examples into runs at other places.
  const Index start = order_[run % std::ssize(order_)] * run_spacing(runs) + draw(kOffsets, epoch_, run_spacing(runs));
  return (start + position % runs.length * (runs.strides.begin + draw(kStrides, run, runs.strides.size()))) %
         settings_.examples;
}

SampleRandom Loader::random_at(Index position) const {
  const Runs& runs = settings_.runs;
  const auto stream = [&](Stream kind, bool shared) {
    return settings_.random.fork(kind).fork(shared ? position - position % runs.length : position);
  };
  if (runs.share_framing == runs.share_colour) return stream(kFramings, runs.share_framing);
  return {stream(kFramings, runs.share_framing), stream(kColours, runs.share_colour)};
}

void Loader::make_samples(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (unclaimed_ > 0 && !stop.stop_requested()) {
    const int i = --unclaimed_;
    lock.unlock();
    std::exception_ptr failure;
    try {
      const Index first = i * next_.shape.size();
      next_.truths[i] = sampler_.make(examples_[i], random_at(number_ * settings_.batch + share_.begin + i),
                                      settings_.progress_of(number_), Canvas(&next_.inputs[first], next_.shape));
      if (settings_.wants_bytes)
        round_to_bytes(std::span(next_.inputs).subspan(first, next_.shape.size()), &next_.bytes[first]);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (failure) failure_ = failure;
    if (--unfinished_ == 0) changed_.notify_all();
  }
}

void Loader::serve(const std::stop_token& stop) {
  const FlushDenormals as_in_the_pool;
  for (; !stop.stop_requested(); make_samples(stop)) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, stop, [&] { return unclaimed_ > 0; });
  }
}

}  // namespace darkling
