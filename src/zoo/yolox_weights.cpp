// Exporters name and order a YOLOX's tensors as they like, so its convolutions are known by what they read: the file's
// graph and the network's are walked together, from the outputs back to the picture.
#include <numeric>

#include "data/importers/class_names.hpp"
#include "formats/onnx/reader/file.hpp"
#include "model/coco_classes.hpp"
#include "zoo/yolox.hpp"

namespace darkling {
namespace {

using onnx::reader::Array;
using onnx::reader::File;
using onnx::reader::Operator;

constexpr int kStemColours = 3;
constexpr int kStemChannels = 4 * kStemColours;

/// The nearest nodes before these that `is_wanted`, in order and each once.
std::vector<int> nearest_before(std::vector<int> nodes, const auto& is_wanted, const auto& inputs_of) {
  std::vector<int> found;
  std::set<int> seen;
  for (std::ranges::reverse(nodes); !nodes.empty();) {
    const int node = nodes.back();
    nodes.pop_back();
    if (!seen.insert(node).second) continue;
    if (is_wanted(node)) {
      found.push_back(node);
    } else {
      const std::vector<int> inputs = inputs_of(node);
      nodes.insert(nodes.end(), inputs.rbegin(), inputs.rend());
    }
  }
  return found;
}

/// Its convolutions are known by the tensors that they give.
class YoloxFile {
 public:
  struct Filters {
    Array weights;
    std::vector<float> biases;
  };

  explicit YoloxFile(const std::filesystem::path& path) : file_(onnx::reader::read_file(path)) {
    for (const Operator& op : file_.operators) {
      for (const int output : op.outputs) makers_[output] = &op;
    }
  }

  [[noreturn]] void refuse(std::string_view reason) const {
    fail("{}: is not a float YOLOX as its makers export it: {}", file_.path, reason);
  }

  /// For each level: those of the box, of the objectness and of the classes.
  std::vector<int> predictions() const {
    return convolutions_before(file_.outputs, [](const Operator& op) { return op.inputs; });
  }

  std::vector<int> sources_of(int convolution) const {
    return convolutions_before({makers_.at(convolution)->inputs.at(0)}, [&](const Operator& op) {
      const auto is_one_of = [&](std::initializer_list<std::string_view> types) {
        return std::ranges::count(types, op.type) > 0;
      };
      if (is_one_of({"Sigmoid", "MaxPool", "Resize", "Upsample", "Slice", "Identity"}))
        return std::vector{op.inputs.at(0)};
      const auto is_constant = [&](int input) { return file_.constants.contains(input); };
      if (!is_one_of({"Mul", "Add", "Concat"}) || std::ranges::any_of(op.inputs, is_constant))
        refuse(fmt::format("it has a {} that YOLOX has not", op.type));
      return op.inputs;
    });
  }

  Filters filters_of(int convolution) const {
    const std::vector<int>& inputs = makers_.at(convolution)->inputs;
    if (inputs.size() != 3 || !file_.constants.contains(inputs[1]) || !file_.constants.contains(inputs[2]))
      refuse("a convolution lacks plain weights or biases");
    Filters filters = {file_.constants.at(inputs[1]), file_.constants.at(inputs[2]).as_floats()};
    const auto is_finite = [](float value) { return std::isfinite(value); };
    if (filters.weights.rank() != 4 || filters.weights.floats.empty() ||
        filters.weights.shape[0] != std::ssize(filters.biases) ||
        !std::ranges::all_of(filters.weights.floats, is_finite) || !std::ranges::all_of(filters.biases, is_finite))
      refuse("a convolution's weights are damaged");
    return filters;
  }

  std::optional<YoloxSize> size() const {
    std::optional<YoloxSize> size;
    bool depthwise = false;
    for (const Operator& op : file_.operators) {
      if (op.type != "Conv" || op.inputs.size() < 2 || !file_.constants.contains(op.inputs[1])) continue;
      const onnx::reader::Dims& shape = file_.constants.at(op.inputs[1]).shape;
      if (shape.size() != 4) continue;
      if (shape[1] == kStemChannels && shape[2] == 3) size = {static_cast<int>(shape[0]), false};
      depthwise = depthwise || shape[1] == 1;
    }
    if (size) size->depthwise = depthwise;
    return size;
  }

 private:
  std::vector<int> convolutions_before(const std::vector<int>& tensors, const auto& follow) const {
    return nearest_before(
        tensors, [&](int tensor) { return makers_.contains(tensor) && makers_.at(tensor)->type == "Conv"; },
        [&](int tensor) { return makers_.contains(tensor) ? follow(*makers_.at(tensor)) : std::vector<int>(); });
  }

  File file_;
  std::map<int, const Operator*> makers_;  // By tensor.
};

/// The file's stem takes BGR from 0 to 255, with each block of 2x2 pixels spread over the channels, column by column.
std::vector<float> as_plain_stem(const Array& weights) {
  constexpr int kSide = 6;
  std::vector<float> plain;
  for (Index filter = 0; filter < weights.shape[0]; ++filter) {
    for (int i = 0; i < kStemColours * kSide * kSide; ++i) {
      const int y = i / kSide % kSide;
      const int x = i % kSide;
      const int channel = (x % 2 * 2 + y % 2) * kStemColours + kStemColours - 1 - i / (kSide * kSide);
      plain.push_back(255 * weights.floats[((filter * kStemChannels + channel) * 3 + y / 2) * 3 + x / 2]);
    }
  }
  return plain;
}

class YoloxLoader {
 public:
  YoloxLoader(const YoloxFile& file, const Network& network, std::span<float> parameters)
      : file_(file), network_(network), graph_(network.graph), parameters_(parameters) {}

  /// `predictions` are the level's three. `coco_ids` has -1 for a class that is new.
  void fill_level(ValueId level, std::span<const int> predictions, std::span<const int> coco_ids) {
    const std::vector<ValueId> towers = sources_of(level);
    const auto* op = graph_[level].as<Convolution>();
    if (op == nullptr || !op->bias || op->window.taps() != 1 || towers.size() != 2) differ_at(level);
    fill(towers[0], only_source_of(predictions[2]));
    fill(towers[1], only_source_of(predictions[0]));

    const YoloxFile::Filters box = file_.filters_of(predictions[0]);
    const YoloxFile::Filters objectness = file_.filters_of(predictions[1]);
    const YoloxFile::Filters classes = file_.filters_of(predictions[2]);
    const Index width = graph_[towers[0]].shape.channels;
    if (box.weights.size() != nn::Boxes::kSides * width || objectness.weights.size() != width ||
        classes.weights.inner(0) != width || tensor(op->weights).size() != 2 * width * tensor(*op->bias).size())
      differ_at(level);
    const std::span weights = tensor(op->weights);
    const std::span biases = tensor(*op->bias);
    std::fill_n(weights.begin(), (nn::Boxes::kSides + std::ssize(coco_ids)) * 2 * width, 0.0f);
    const auto copy = [&](const YoloxFile::Filters& from, Index filter, Index output, int tower) {
      std::ranges::copy(from.weights.floats.subspan(filter * width, width), &weights[(2 * output + tower) * width]);
      return from.biases[filter];
    };
    // YOLOX counts from a cell's corner.
    for (int i = 0; i < nn::Boxes::kSides; ++i) biases[i] = copy(box, i, i, 1) - (i < 2 ? 0.5f : 0);
    // Its score is the product of two probabilities, which the sum of their logits comes near, less this.
    constexpr float kSurplus = 2;
    for (Index output = nn::Boxes::kSides; const int id : coco_ids) {
      biases[output] = copy(objectness, 0, output, 1) + (id >= 0 ? copy(classes, id, output, 0) - kSurplus
                                                                 : -std::log(static_cast<float>(coco_ids.size())));
      ++output;
    }
  }

  [[noreturn]] void differ_at(ValueId value) const {
    fail(
        "{}: does not have the layers of this YOLOX, from which it differs at {}; `darkling new small --backbone FILE` "
        "writes a cfg that does",
        network_.source, network_.describe_layer(graph_[value].layer));
  }

 private:
  std::span<float> tensor(ParameterId id) const { return graph_.parameters()[id].in(parameters_); }

  std::vector<ValueId> sources_of(ValueId convolution) const {
    return nearest_before(
        graph_[convolution].inputs, [&](ValueId value) { return graph_[value].is<Convolution>(); },
        [&](ValueId value) { return graph_[value].inputs; });
  }

  int only_source_of(int prediction) const {
    const std::vector<int> sources = file_.sources_of(prediction);
    if (sources.size() != 1) file_.refuse("its head has no two towers");
    return sources.front();
  }

  /// With all that it reads.
  void fill(ValueId value, int convolution) {
    if (const auto [known, is_new] = matches_.emplace(value, convolution); !is_new) {
      if (known->second != convolution) differ_at(value);
      return;
    }
    const std::vector<ValueId> own = sources_of(value);
    const std::vector<int> theirs = file_.sources_of(convolution);
    if (own.size() != theirs.size()) differ_at(value);
    for (std::size_t i = 0; i < own.size(); ++i) fill(own[i], theirs[i]);

    const YoloxFile::Filters filters = file_.filters_of(convolution);
    if (own.empty() && filters.weights.inner(0) != Index{kStemChannels} * 3 * 3) file_.refuse("it has another stem");
    unfold(value, own.empty() ? as_plain_stem(filters.weights) : filters.weights.as_floats(), filters.biases);
  }

  /// Each filter gets a length of 1, so that one rate suits them all, and its batch norm makes up for that.
  void unfold(ValueId value, std::span<const float> weights, std::span<const float> biases) const {
    const std::span own = tensor(graph_[value].as<Convolution>()->weights);
    const auto* norm = value + 1 < graph_.size() ? graph_[value + 1].as<BatchNorm>() : nullptr;
    if (norm == nullptr || own.size() != weights.size() || tensor(norm->shift).size() != biases.size())
      differ_at(value);
    const std::size_t depth = weights.size() / biases.size();
    for (std::size_t filter = 0; filter < biases.size(); ++filter) {
      const std::span row = weights.subspan(filter * depth, depth);
      const float length = std::sqrt(std::inner_product(row.begin(), row.end(), row.begin(), 1e-20f));
      std::ranges::transform(row, &own[filter * depth], [&](float weight) { return weight / length; });
      tensor(norm->scale)[filter] = length;
    }
    std::ranges::copy(biases, tensor(norm->shift).begin());
    std::ranges::fill(tensor(norm->mean), 0.0f);
    std::ranges::fill(tensor(norm->variance), 1 - norm->epsilon);
  }

  const YoloxFile& file_;
  const Network& network_;
  const Graph& graph_;
  std::span<float> parameters_;
  std::map<ValueId, int> matches_;
};

}  // namespace

std::optional<YoloxSize> find_yolox_size(const std::filesystem::path& file) { return YoloxFile(file).size(); }

std::vector<std::string> load_yolox(const std::filesystem::path& path, const Network& network,
                                    std::span<float> parameters) {
  constexpr std::array kStrides = {8, 16, 32};
  constexpr std::size_t kEach = 3;
  const YoloxFile file(path);
  const std::vector<int> predictions = file.predictions();
  if (predictions.size() != kStrides.size() * kEach) file.refuse("its head has no three levels");

  // A YOLOX with another count of classes was not trained on COCO, or not only.
  const auto has_coco = [&](std::size_t level) {
    return file.filters_of(predictions[level * kEach + 2]).biases.size() == kCocoClasses.size();
  };
  std::vector<int> ids(network.classes(), -1);
  if (has_coco(0) && has_coco(1) && has_coco(2) && network.class_names.size() == ids.size())
    ids = indices_among(network.class_names, {kCocoClasses.begin(), kCocoClasses.end()});

  YoloxLoader loader(file, network, parameters);
  for (const Output& output : network.outputs()) {
    if (!output.has_classes) continue;
    const auto* head = output.head != nullptr ? output.head->as<nn::Boxes>() : nullptr;
    const std::size_t level = std::ranges::find(kStrides, output.input.width / output.shape.width) - kStrides.begin();
    if (head == nullptr || head->coding != nn::Boxes::Coding::centre || level == kStrides.size())
      loader.differ_at(output.value);
    loader.fill_level(output.value, std::span(predictions).subspan(level * kEach, kEach), ids);
  }
  std::vector<std::string> known;
  for (std::size_t k = 0; k < ids.size(); ++k) {
    if (ids[k] >= 0) known.push_back(network.class_names[k]);
  }
  return known;
}

}  // namespace darkling
