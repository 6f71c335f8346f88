// A folder with the inputs in x.npy and the targets in y.npy.
#include <cmath>
#include "data/importers/importer.hpp"

namespace darkling {
namespace {

Tensor read_samples(const fs::path& file) {
  Tensor tensor = load_npy(file);
  if (tensor.shape.empty() || tensor.values.empty())
    fail("{}: is empty; its first axis should count the samples", file);
  const auto bad = std::ranges::find_if(tensor.values, [](float value) { return !std::isfinite(value); });
  if (bad != tensor.values.end()) {
    fail("{}: sample {} holds {}; every value must be finite", file,
         (bad - tensor.values.begin()) / (std::ssize(tensor.values) / tensor.shape[0]), *bad);
  }
  return tensor;
}

bool holds_arrays(DataSource& source) { return is_file(source.path / "x.npy"); }

ImportedSet read_arrays(DataSource& source) {
  const fs::path& folder = source.path;
  Dataset dataset = {
      .form = DataForm::arrays, .inputs = read_samples(folder / "x.npy"), .targets = read_samples(folder / "y.npy")};
  const Index count = dataset.inputs.shape[0];
  if (dataset.targets.shape[0] != count)
    fail("{}: has {} samples, but x.npy has {}", folder / "y.npy", dataset.targets.shape[0], count);
  dataset.labels = dataset.targets.shape.size() == 3 && dataset.targets.shape[2] == kBoxFields ? LabelLevel::object
                                                                                               : LabelLevel::picture;
  dataset.training = Split::of_rows(count);
  if (const auto names = only_file_in(folder, ".names")) use_names(dataset, *names);
  return {std::move(dataset)};
}

}  // namespace

const Importer kNumpyArrays = {holds_arrays, read_arrays};

}  // namespace darkling
