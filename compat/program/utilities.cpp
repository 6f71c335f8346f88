// partial, average, denormalize, ops and speed.
#include <algorithm>
#include <cmath>

#include "program/console.hpp"
#include "program/job.hpp"

namespace darkling::compat {
namespace {

using Role = WeightTensor::Role;

void save_apart(const std::string& out, const std::vector<WeightTensor>& tensors, std::uint64_t seen,
                const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    if (is_same(input, out)) throw Error(out + ": is an input, and would be replaced; choose another name");
  }
  note("Saving weights to " + out);
  save_weights(out, tensors, seen);
}

/// Works one layer's batch norm into its weights and biases, and empties the rest.
void fold_norm(std::span<WeightTensor> layer) {
  constexpr double kEpsilon = 1e-5;
  const auto count = [&](Role role) { return std::ranges::count(layer, role, &WeightTensor::role); };
  if (count(Role::mean) == 0 || count(Role::weights) == 0) return;
  if (count(Role::weights) > 1)
    throw Error(fmt::format(
        "layer {} is recurrent, and Darkling can only denormalize convolutional and connected layers", layer[0].layer));
  const auto values = [&](Role role) -> std::vector<float>& {
    return std::ranges::find(layer, role, &WeightTensor::role)->values;
  };
  const std::size_t filters = values(Role::bias).size();
  const std::size_t depth = values(Role::weights).size() / filters;
  for (std::size_t f = 0; f < filters; ++f) {
    const auto gain = static_cast<float>(values(Role::scale)[f] / std::sqrt(values(Role::variance)[f] + kEpsilon));
    for (float& weight : std::span(values(Role::weights)).subspan(f * depth, depth)) weight *= gain;
    values(Role::bias)[f] -= gain * values(Role::mean)[f];
  }
  for (const Role role : {Role::scale, Role::mean, Role::variance}) values(role).clear();
}

}  // namespace

int partial(CommandLine& line) {
  const ModelFiles files = {line.take("the cfg"), line.take("the weights file"), {}};
  const std::string out = line.take("the output file");
  const int layers = line.take_integer("the count of layers");
  if (layers < 1) throw UsageError(fmt::format("{} layers were asked for; give at least 1", layers));
  std::vector<WeightTensor> tensors = load_weights(files);
  std::erase_if(tensors, [&](const WeightTensor& tensor) { return tensor.layer >= layers; });
  save_apart(out, tensors, 0, {path_text(files.cfg), path_text(files.weights)});
  return 0;
}

int average(CommandLine& line) {
  std::vector<std::string> inputs = {line.take("the cfg")};
  const std::string out = line.take("the output file");
  std::vector<WeightTensor> mean;
  for (std::string file = line.take("a weights file"); !file.empty(); file = line.take_optional()) {
    const std::vector<WeightTensor> next = load_weights({inputs[0], file, {}});
    if (mean.empty()) mean = next;
    const float share = 1 / static_cast<float>(inputs.size());
    for (std::size_t i = 0; i < mean.size(); ++i)
      std::ranges::transform(mean[i].values, next[i].values, mean[i].values.begin(),
                             [&](float old, float value) { return std::lerp(old, value, share); });
    inputs.push_back(file);
  }
  save_apart(out, mean, samples_seen({inputs[0], inputs[1], {}}), inputs);
  return 0;
}

int denormalize(CommandLine& line) {
  const ModelFiles files = {line.take("the cfg"), line.take("the weights file"), {}};
  const std::string out = line.take("the output file");
  const NetworkInfo info = describe(files.cfg, {Device("cpu", 1)});
  std::vector<WeightTensor> tensors = load_weights(files);
  for (int layer = 0; layer < std::ssize(info.layers); ++layer) {
    const auto from = [&](int index) { return std::ranges::lower_bound(tensors, index, {}, &WeightTensor::layer); };
    // Their files hold the weights by input, not by filter.
    if (info.layers[layer].type != "deconvolutional") fold_norm(std::span(from(layer), from(layer + 1)));
  }
  save_apart(out, tensors, samples_seen(files), {path_text(files.cfg), path_text(files.weights)});
  return 0;
}

int count_operations(CommandLine& line) {
  double operations = 0;
  for (const LayerInfo& layer : describe(line.take("the cfg"), {Device("cpu", 1), {}, note}).layers) {
    const bool multiplies = layer.type != "shortcut" && !layer.type.ends_with("pool");
    operations += multiplies ? layer.operations : 0;
  }
  print("Floating Point Operations: {:.0f}\nFloating Point Operations: {:.2f} Bn\n", operations, operations / 1e9);
  return 0;
}

int speed(CommandLine& line) {
  const Model model({line.take("the cfg"), {}, {}}, line.load_options());
  const int passes = std::max(line.take_integer("the count of passes", 1000), 1);
  const std::vector<float> zeros(static_cast<std::size_t>(model.input_size().width) * model.input_size().height *
                                 model.input_channels());
  const Timer timer;
  for (int i = 0; i < passes; ++i) model.predict(zeros);
  const double seconds = timer.seconds();
  print("\n{} evals, {:f} Seconds\nSpeed: {:f} sec/eval\nSpeed: {:f} Hz\n", passes, seconds, seconds / passes,
        passes / seconds);
  return 0;
}

}  // namespace darkling::compat
