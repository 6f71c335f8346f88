#include "data/fit.hpp"

#include <fmt/ranges.h>

#include "tasks/registry.hpp"

namespace darkling {
namespace {

std::string shape_text(const Tensor& tensor) { return fmt::format("{}", fmt::join(tensor.shape, " x ")); }

void require_class(float value, Index sample, const std::filesystem::path& file, int classes) {
  if (value != std::trunc(value) || value < 0 || value >= static_cast<float>(classes)) {
    fail("{}: sample {} has class {}, but the classes are 0 to {}", file, sample, value, classes - 1);
  }
}

void require_arrays_fit(const Dataset& dataset, const Network& network, LabelLevel level) {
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
  if (level == LabelLevel::object) {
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

void require_text_fits(const Dataset& dataset, const Network& network, LabelLevel level) {
  const int highest =
      std::ranges::max(std::span(reinterpret_cast<const unsigned char*>(dataset.text.data()), dataset.text.size()));
  const Shape input = network.graph.input_shape();
  if (level != dataset.labels || input.area() != 1 || highest >= std::min(input.channels, network.classes())) {
    fail(
        "{}: is text with bytes up to {}, so it needs a network with at least {} inputs and outputs; {} takes {} and "
        "gives {}",
        dataset.source, highest, highest + 1, network.source, input.text(), network.classes());
  }
}

}  // namespace

LabelCensus take_census(const Dataset& dataset) {
  LabelCensus census = {dataset.source, dataset.labels, dataset.keypoints};
  dataset.for_each_example([&](const Example& example) {
    for (const Instance& label : example.instances) census.add(label, example.size);
  });
  return census;
}

void require_fit(const Dataset& dataset, const Network& network) {
  if (!dataset.names.empty() && std::ssize(dataset.names) != network.classes()) {
    fail("{}: has {} classes, but {} has {}",
         dataset.names_origin.empty() ? path_text(dataset.source) : dataset.names_origin, dataset.names.size(),
         network.source, network.classes());
  }
  const LabelKind& kind = label_kind_of(network, dataset.form);
  kind.require_fit(take_census(dataset), network);
  if (dataset.form == DataForm::arrays) return require_arrays_fit(dataset, network, kind.facts().level);
  if (dataset.form == DataForm::text) return require_text_fits(dataset, network, kind.facts().level);
  network.require_picture_input();
  if (kind.facts().level != dataset.labels)
    fail("{}: is data for a {}, but {} is not one", dataset.source,
         dataset.labels == LabelLevel::object ? "detector" : "classifier", network.source);
}

}  // namespace darkling
