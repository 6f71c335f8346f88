// Decoded pictures, and the pass that finds those that cannot be decoded.
#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "base/communicator.hpp"
#include "base/thread_pool.hpp"
#include "data/dataset.hpp"
#include "image/resample.hpp"

namespace darkling {

struct Picture {
  Image image;
  Fill mean = {};            // Its average colour, from 0 to 1.
  std::string warning = {};  // What was assumed in decoding it.
};

/// Keeps decoded pictures until its budget is spent. Nothing is evicted: every epoch reads every picture once, so no
/// picture is a better one to keep than another. Threads may share it.
class PictureCache {
 public:
  PictureCache(int channels, Index budget_bytes) : channels_(channels), bytes_left_(budget_bytes) {}

  int channels() const { return channels_; }
  std::shared_ptr<const Picture> get(const Example& example);

 private:
  int channels_;
  std::mutex mutex_;
  Index bytes_left_;
  std::unordered_map<std::string, std::shared_ptr<const Picture>> pictures_;
};

/// Decodes every picture, on one rank each, to note its size or else its fault.
void inspect_pictures(Dataset& dataset, PictureCache& cache, ThreadPool& threads, Communicator& communicator,
                      Findings& findings);

}  // namespace darkling
