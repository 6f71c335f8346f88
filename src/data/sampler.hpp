// From the examples of a data set to the inputs and truths of a network.
#pragma once

#include <memory>

#include "data/picture_cache.hpp"
#include "tasks/registry.hpp"

namespace darkling {

/// A sample's random numbers. Those for its colours may be another sample's too.
class SampleRandom : public Random {
 public:
  SampleRandom(const Random& own, const std::optional<Random>& colour = {}) : Random(own), colour_(colour) {}

  Random& colour() { return colour_ ? *colour_ : *this; }

 private:
  std::optional<Random> colour_;
};

/// Turns the examples of one split into inputs and truths. The result depends on the arguments alone, so any thread
/// may make any sample.
class Sampler {
 public:
  virtual ~Sampler() = default;
  /// `progress` is the share of the schedule that has passed.
  virtual Truth make(Index index, SampleRandom random, float progress, const Canvas& input) const = 0;
};

/// What a sampler draws on. All of it must outlive the sampler.
struct SampleSource {
  const Dataset& dataset;
  const Split& split;
  const Network& network;
  PictureCache& cache;

  /// In the levels that the network is to see.
  std::shared_ptr<const Picture> picture(const Example& example) const {
    const std::optional<ValueRange>& own = network.preprocessing.value_range;
    return cache.get(
        example, own ? own : dataset.assumed_range,
        network.preprocessing.tiling.scale > 0 ? PictureCache::Stay::passing : PictureCache::Stay::lasting);
  }
  /// Whether the inputs run from 0 to 1.
  bool gives_unit_range() const { return dataset.form == DataForm::pictures && network.preprocessing.keeps_values(); }
  const LabelKind& label_kind() const { return label_kind_of(network, dataset.form); }
};

/// How many inputs it takes to show all of a split once. That is more than its size only if pictures are tiled.
Index epoch_size(const Split& split, const Network& network);

/// Without augmentation, pictures are fitted as at inference, or a tile of each is taken. Arrays and text are never
/// augmented.
std::unique_ptr<Sampler> make_sampler(const SampleSource& source, bool augment);
/// The same for pictures, whose values stay RGB from 0 to 1.
std::unique_ptr<Sampler> make_picture_sampler(const SampleSource& source, bool augment);

std::unique_ptr<Sampler> make_detection_augmenter(const SampleSource& source);
std::unique_ptr<Sampler> make_classification_augmenter(const SampleSource& source);

}  // namespace darkling
