// Decoded pictures, and the pass that finds those that cannot be decoded.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "base/communicator.hpp"
#include "data/dataset.hpp"
#include "image/resample.hpp"
#include "platform/thread_pool.hpp"

namespace darkling {

struct Picture {
  Image image;
  Fill mean = {};  // Its average colour, from 0 to 1.
};

/// Keeps decoded pictures until its budget is spent. Nothing is evicted: every epoch reads every picture once, so no
/// picture is a better one to keep than another. Threads may share it.
class PictureCache {
 public:
  /// A large picture that is wanted only for a while is kept apart, among the last few: as many as fit this many bytes,
  static constexpr Index kPassingBytes = 320 << 20;
  static constexpr Index kLeastPassing = 5;  // but at least so many.
  enum class Stay { lasting, passing };

  PictureCache(int channels, Index budget_bytes)
      : channels_(channels), budget_(budget_bytes), bytes_left_(budget_bytes) {}

  int channels() const { return channels_; }
  /// Every call must give the same range, or none. Without one, a 16-bit or float picture is scaled by its own values,
  /// keeps them, and is not cached.
  std::shared_ptr<const Picture> get(const Example& example, std::optional<ValueRange> range, Stay stay);

 private:
  using Entry = std::pair<std::string, std::shared_ptr<const Picture>>;

  std::shared_ptr<const Picture> find(const std::string& file);
  void keep(Entry entry, Stay stay);

  int channels_;
  Index budget_;
  std::mutex mutex_;
  Index bytes_left_;
  std::unordered_map<std::string, std::shared_ptr<const Picture>> pictures_;
  std::list<Entry> passing_;  // The last used comes first.
  Index passing_bytes_ = 0;
};

/// Decodes every picture, on one rank each, to note its size and the spread of its values, or else its fault.
void inspect_pictures(Dataset& dataset, PictureCache& cache, ThreadPool& threads, Communicator& communicator,
                      Findings& findings);

/// The range of a model that is to learn from inspected pictures: its own, or else one that fits them, if they need
/// one.
std::optional<ValueRange> settle_value_range(const Dataset& dataset, std::optional<ValueRange> own);

}  // namespace darkling
