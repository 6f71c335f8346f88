#include "data/sampler.hpp"

#include "base/text.hpp"
#include "data/augment/window_augmenter.hpp"
#include "data/task_choice.hpp"
#include "tasks/keypoints/task.hpp"
#include "tasks/registry.hpp"

namespace darkling {
namespace {

constexpr int kBoxFields = 5;

std::span<const float> row_of(const Tensor& tensor, Index row) {
  const std::size_t size = tensor.values.size() / tensor.shape[0];
  return std::span(tensor.values).subspan(row * size, size);
}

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
    const auto picture = source_.cache.get(example);
    const Fitting fitting = default_fitting(source_.network);
    fit_picture(picture->image, fitting, input);
    if (source_.dataset.labels == LabelLevel::picture) return one_hot(example.class_id, classes_);

    const Transform view = Transform::fitting({picture->image.width, picture->image.height},
                                              {input.shape.width, input.shape.height}, fitting);
    Truth truth;
    for (const Instance& instance : example.instances) truth.instances.push_back(view.apply(instance));
    return truth;
  }

  Truth from_arrays(Index row, const Canvas& input) const {
    std::ranges::copy(row_of(source_.dataset.inputs, row), input.data);
    const std::span target = row_of(source_.dataset.targets, row);
    if (!source_.network.is_detector()) {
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

std::string shape_text(const Tensor& tensor) {
  std::vector<std::string> sides(tensor.shape.size());
  std::ranges::transform(tensor.shape, sides.begin(), [](Index side) { return std::to_string(side); });
  return join(sides, " x ");
}

void require_class(float value, Index sample, const std::filesystem::path& file, int classes) {
  if (value != std::trunc(value) || value < 0 || value >= static_cast<float>(classes)) {
    fail("{}: sample {} has class {}, but the classes are 0 to {}", file, sample, value, classes - 1);
  }
}

void require_arrays_fit(const Dataset& dataset, const Network& network) {
  const Shape input = network.graph.input_shape();
  const Tensor& x = dataset.inputs;
  const Tensor& y = dataset.targets;
  const std::vector<Index> wanted = {x.shape[0], input.channels, input.height, input.width};
  if (x.shape.size() == 4 ? x.shape != wanted : std::ssize(row_of(x, 0)) != input.size()) {
    fail("{}: is {}, but {} takes N x {} x {} x {}", dataset.source / "x.npy", shape_text(x), network.source,
         input.channels, input.height, input.width);
  }
  const std::filesystem::path file = dataset.source / "y.npy";
  const Index width = std::ssize(row_of(y, 0));
  if (network.is_detector()) {
    if (dataset.labels != LabelLevel::object)
      fail("{}: is {}, but a detector needs N x boxes x 5", file, shape_text(y));
    for (Index i = 0; i < std::ssize(y.values); i += kBoxFields) {
      const std::span box = std::span(y.values).subspan(i + 1, 4);
      if (box[2] == 0) continue;
      require_class(y.values[i], i / width, file, network.classes());
      if (std::ranges::min(box) < 0 || std::ranges::max(box) > 1 || box[3] == 0) {
        fail("{}: sample {} has the box ({}, {}, {}, {}), but values run from 0 to 1", file, i / width, box[0], box[1],
             box[2], box[3]);
      }
    }
  } else if (width != network.classes()) {
    if (width != 1)
      fail("{}: is {}, but {} needs N x {}, or N class numbers", file, shape_text(y), network.source,
           network.classes());
    for (Index i = 0; i < y.shape[0]; ++i) require_class(y.values[i], i, file, network.classes());
  }
}

void require_text_fits(const Dataset& dataset, const Network& network) {
  const int highest =
      std::ranges::max(std::span(reinterpret_cast<const unsigned char*>(dataset.text.data()), dataset.text.size()));
  const Shape input = network.graph.input_shape();
  if (network.is_detector() || input.area() != 1 || highest >= std::min(input.channels, network.classes())) {
    fail(
        "{}: is text with bytes up to {}, so it needs a network with at least {} inputs and outputs; {} takes {} and "
        "gives {}",
        dataset.source, highest, highest + 1, network.source, input.text(), network.classes());
  }
}

}  // namespace

std::unique_ptr<Sampler> make_sampler(const SampleSource& source, bool augment) {
  if (!augment || source.dataset.form != DataForm::pictures) return std::make_unique<PlainSampler>(source);
  if (source.network.recipe.augmentation.windows) return make_window_augmenter(source);
  return source.dataset.labels == LabelLevel::object ? make_detection_augmenter(source)
                                                     : make_classification_augmenter(source);
}

void require_fit(const Dataset& dataset, const Network& network) {
  if (!dataset.names.empty() && std::ssize(dataset.names) != network.classes()) {
    fail("{}: has {} classes, but {} has {}",
         dataset.names_origin.empty() ? dataset.source.native() : dataset.names_origin, dataset.names.size(),
         network.source, network.classes());
  }
  if (const int count = keypoint_count(network); count > 0 && count != dataset.keypoints.count)
    fail("{}: has {} keypoints to an object, but {} has {}", dataset.source, dataset.keypoints.count, network.source,
         count);
  if (task_of(network).facts().kind == TaskKind::masks && !has_outlines(dataset))
    fail("{}: has no outlines, but {} finds masks", dataset.source, network.source);
  if (dataset.form == DataForm::arrays) return require_arrays_fit(dataset, network);
  if (dataset.form == DataForm::text) return require_text_fits(dataset, network);
  default_fitting(network);
  if (task_of(network).facts().labels != dataset.labels) {
    fail("{}: is data for a {}, but {} is not one", dataset.source,
         dataset.labels == LabelLevel::object ? "detector" : "classifier", network.source);
  }
}

}  // namespace darkling
