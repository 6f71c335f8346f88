#include "platform/thread_pool.hpp"

#include <system_error>
#include <utility>

#include "base/error.hpp"
#include "base/stopwatch.hpp"
#include "platform/processor.hpp"

namespace darkling {
namespace {

// Long enough to bridge the gaps between a network's steps, short enough to waste little of a CPU quota.
constexpr double kSpinSeconds = 200e-6;

std::uint32_t await_change(const std::atomic<std::uint32_t>& word, std::uint32_t old) {
  for (const Stopwatch spinning; spinning.seconds() < kSpinSeconds;) {
    for (int i = 0; i < 32; ++i) {
      if (const std::uint32_t now = word.load(); now != old) return now;
      relax();
    }
  }
  word.wait(old);
  return word.load();
}

}  // namespace

FlushDenormals::FlushDenormals() : saved_(float_mode()) { set_float_mode(with_flushed_denormals(saved_)); }
FlushDenormals::~FlushDenormals() { set_float_mode(saved_); }

ThreadPool::ThreadPool(int threads) : shares_(std::max(threads, 1)) {
  try {
    for (int worker = 1; worker < threads; ++worker) threads_.emplace_back([this, worker] { serve(worker); });
  } catch (const std::system_error& error) {
    stop();
    fail("cannot start {} threads ({}); ask for fewer", threads, error.what());
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  stopping_ = true;
  ++generation_;
  generation_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::dispatch(Index tasks, Job job) {
  const FlushDenormals flush;
  if (tasks <= 1 || threads_.empty() || busy_.exchange(true)) {
    for (Index task = 0; task < tasks; ++task) job.call(job.closure, task, 0);
    return;
  }
  job_ = job;
  for (int worker = 0; worker < size(); ++worker) {
    const Range share = Range{0, tasks}.part(worker, size());
    shares_[worker].next.store(share.begin, std::memory_order_relaxed);
    shares_[worker].end = share.end;
  }
  gate_ |= kOpen;
  ++generation_;
  generation_.notify_all();
  work(0);
  for (std::uint32_t inside = gate_ &= ~kOpen; inside != 0;) inside = await_change(gate_, inside);
  const std::exception_ptr failure = std::exchange(failure_, nullptr);
  busy_ = false;
  if (failure) std::rethrow_exception(failure);
}

void ThreadPool::serve(int worker) {
  const FlushDenormals flush;
  for (std::uint32_t seen = 0; !stopping_; seen = await_change(generation_, seen)) {
    if ((gate_++ & kOpen) != 0) work(worker);
    if (--gate_ == 0) gate_.notify_one();
  }
}

void ThreadPool::work(int worker) {
  try {
    for (int offset = 0; offset < size(); ++offset) {
      Share& share = shares_[(worker + offset) % size()];
      for (Index task = share.next++; task < share.end; task = share.next++) job_.call(job_.closure, task, worker);
    }
  } catch (...) {
    const std::lock_guard lock(failure_mutex_);
    if (!failure_) failure_ = std::current_exception();
  }
}

}  // namespace darkling
