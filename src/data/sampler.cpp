#include "data/sampler.hpp"

#include "data/augment/window_augmenter.hpp"
#include "data/fit.hpp"

namespace darkling {
namespace {

Truth one_hot(int class_id, int classes) {
  Truth truth = {.values = std::vector<float>(classes)};
  truth.values[class_id] = 1;
  return truth;
}

class PlainSampler final : public Sampler {
 public:
  explicit PlainSampler(const SampleSource& source) : source_(source), classes_(source.network.classes()) {}

  Truth make(Index index, SampleRandom /*random*/, float /*progress*/, const Canvas& input) const override {
    switch (source_.dataset.form) {
      case DataForm::arrays: return from_arrays(source_.split.rows[index], input);
      case DataForm::text: return from_text(source_.split.rows[index], input);
      case DataForm::pictures: break;
    }
    return from_picture(source_.split.examples[index], input);
  }

 private:
  Truth from_picture(const Example& example, const Canvas& input) const {
    const auto picture = source_.picture(example);
    const Preprocessing& preprocessing = source_.network.preprocessing;
    fit_picture(picture->image, preprocessing, input);
    if (source_.dataset.labels == LabelLevel::picture) return one_hot(example.class_id, classes_);

    const Transform view = Transform::fitting({picture->image.width, picture->image.height},
                                              {input.shape.width, input.shape.height}, preprocessing);
    Truth truth;
    for (const Instance& instance : example.instances) truth.instances.push_back(view.apply(instance));
    return truth;
  }

  Truth from_arrays(Index row, const Canvas& input) const {
    std::ranges::copy(row_of(source_.dataset.inputs, row), input.data);
    const std::span target = row_of(source_.dataset.targets, row);
    if (source_.label_kind().facts().level == LabelLevel::picture) {
      return std::ssize(target) == classes_ ? Truth{.values = {target.begin(), target.end()}}
                                            : one_hot(static_cast<int>(target[0]), classes_);
    }
    Truth truth;
    for (std::size_t i = 0; i < target.size() && target[i + 3] > 0; i += kBoxFields) {
      truth.instances.push_back({static_cast<int>(target[i]),
                                 {target[i + 1], target[i + 2], target[i + 3], target[i + 4]},
                                 1,
                                 row * std::ssize(target) + static_cast<Index>(i)});
    }
    return truth;
  }

  Truth from_text(Index position, const Canvas& input) const {
    const auto byte = [&](Index at) { return static_cast<unsigned char>(source_.dataset.text[at]); };
    std::fill_n(input.data, input.shape.size(), 0.0f);
    input.data[byte(position)] = 1;
    return one_hot(byte(position + 1), classes_);
  }

  SampleSource source_;
  int classes_;
};

/// Augmentation works on RGB from 0 to 1, so the rest of the preprocessing comes after it.
class NormalisingSampler final : public Sampler {
 public:
  NormalisingSampler(std::unique_ptr<Sampler> inner, const Preprocessing& preprocessing)
      : inner_(std::move(inner)), preprocessing_(preprocessing) {}

  Truth make(Index index, SampleRandom random, float progress, const Canvas& input) const override {
    Truth truth = inner_->make(index, random, progress, input);
    normalise(preprocessing_, input);
    return truth;
  }

 private:
  std::unique_ptr<Sampler> inner_;
  const Preprocessing& preprocessing_;
};

}  // namespace

Index epoch_size(const Split& split, const Network& network) {
  if (network.preprocessing.tiling.scale == 0) return split.size();
  Index tiles = 0;
  for (const Example& example : split.examples) {
    const Size scaled = fitted_size(example.size, network.input_size(), network.preprocessing);
    tiles += divide_up(Index{scaled.width} * scaled.height, network.graph.input_shape().area());
  }
  return tiles;
}

std::unique_ptr<Sampler> make_picture_sampler(const SampleSource& source, bool augment) {
  if (!augment && source.network.preprocessing.tiling.scale > 0) return make_tile_sampler(source);
  if (!augment) return std::make_unique<PlainSampler>(source);
  if (source.network.windows) return make_window_augmenter(source);
  return source.dataset.labels == LabelLevel::object ? make_detection_augmenter(source)
                                                     : make_classification_augmenter(source);
}

std::unique_ptr<Sampler> make_sampler(const SampleSource& source, bool augment) {
  if (source.dataset.form != DataForm::pictures) return std::make_unique<PlainSampler>(source);
  return std::make_unique<NormalisingSampler>(make_picture_sampler(source, augment), source.network.preprocessing);
}

}  // namespace darkling
