#include "model/builder.hpp"

#include "base/text.hpp"

namespace darkling {
namespace {

Shape input_shape_of(const ModelSpec& model) {
  const Shape shape = model.input.size() > 0 ? model.input : Shape{model.flat_input, 1, 1};
  if (shape.size() == 0)
    fail("{} needs the keys width, height and channels, or inputs, in lower case", model.origin.place);
  if (shape.size() > kLargestTensor)
    fail("{} has an input of {}, over the limit of 2^31 values", model.origin.place, shape.text());
  for (const auto& [field, values] :
       {std::pair("mean", model.preprocessing.mean), {"std", model.preprocessing.deviation}}) {
    if (!values.empty() && std::ssize(values) != shape.channels)
      fail("{} has {} values, but needs one for each of the {} channels", model.origin.locate(field), values.size(),
           shape.channels);
  }
  return shape;
}

Network build_layers(const ModelSpec& model, int time_steps = 1) {
  Network network = {model, Graph(input_shape_of(model))};
  NetworkBuilder builder(network, time_steps);
  for (int index = 0; Layer & layer : network.layers) {
    if (layer.origin.place.empty()) layer.origin.place = network.describe_layer(index);
    const auto note_references = [&](const auto& op) {
      if constexpr (requires { op.from; }) {
        for (const int from : op.from) builder.referred_to.insert(from < 0 ? from + index : from);
      }
    };
    std::visit(note_references, layer.op);
    ++index;
  }
  for (const Layer& layer : network.layers) {
    BuiltLayer& built = network.built.emplace_back();
    built.output = std::visit([&](const auto& op) { return op.build(builder); }, layer.op);
  }
  return network;
}

/// The nearest sides below and above at which the maps of every route agree, as advice. Empty if this side is not at
/// fault.
std::string advise_on_side(ModelSpec model, std::string_view name, int side) {
  constexpr int kFarthest = 128;
  constexpr int kGrain = 32;
  const auto works = [&](int length) {
    try {
      // A square, so that the other side cannot be what fails.
      model.resize(length, length);
      build_layers(model);
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  if (works(side)) return "";
  std::vector<std::string> lengths;
  for (const int direction : {-1, 1}) {
    int length = side / kGrain * kGrain + (direction > 0 ? kGrain : 0);
    while (std::abs(length - side) <= kFarthest && !works(length)) length += kGrain * direction;
    if (std::abs(length - side) <= kFarthest) lengths.push_back(std::to_string(length));
  }
  if (lengths.empty()) return "";
  return fmt::format("; {}={} does not fit this network, and the nearest multiples of 32 that do are {}", name, side,
                     join(lengths, " and "));
}

}  // namespace

Network build_network(ModelSpec model, std::optional<Size> size) {
  if (size) model.resize(size->width, size->height);
  try {
    return build_layers(model);
  } catch (const MismatchedMaps& error) {
    fail("{}{}{}", error.what(), advise_on_side(model, "width", model.input.width),
         advise_on_side(model, "height", model.input.height));
  }
}

Network build_unrolled_network(ModelSpec model, Size size) {
  model.resize(size.width, size.height);
  return build_layers(model, model.recipe.time_steps);
}

ValueId NetworkBuilder::output_of(int layer) const {
  if (const Layer& other = network.layers[layer]; other.finds_objects())
    reject("", "reads the output of the [{}] at line {}, which is not supported; route to an earlier layer",
           other.type(), other.origin.line);
  return network.built[layer].output;
}

std::vector<int> NetworkBuilder::resolve(std::string_view field, nn::References layers) const {
  if (layers.empty()) reject(field, "is missing; it lists earlier layers, such as {}=-2", field);
  for (int& layer : layers) {
    if (layer >= index() || layer < -index())
      reject(field, "refers to {}, but this is layer {}: only 0 to {}, or -1 to {}, come before it", layer, index(),
             index() - 1, -index());
    if (layer < 0) layer += index();
  }
  return layers;
}

int NetworkBuilder::resolve_one(std::string_view field, const nn::References& layers) const {
  const std::vector<int> found = resolve(field, layers);
  if (found.size() > 1) reject(field, "lists {} layers, but takes one", found.size());
  return found.front();
}

void NetworkBuilder::require_usable(Shape from, Shape to) const {
  if (to.area() == 0) reject("", "leaves nothing of its {} input; a larger input is needed", from.text());
  if (std::max(to.width, to.height) > kLongestSide || to.size() > kLargestTensor)
    reject("", "gives an output of {}, over the limit of {} a side and 2^31 values", to.text(), kLongestSide);
}

Shape NetworkBuilder::flat(double size) const {
  if (size > kLargestTensor) reject("", "needs a tensor of {:.0f} values, over the limit of 2^31", size);
  return {static_cast<int>(size), 1, 1};
}

ValueId NetworkBuilder::add(const Op& op, std::vector<ValueId> inputs) {
  constexpr int kMostNodes = 1 << 20;
  if (network.graph.size() >= kMostNodes)
    reject("", "takes the network over the limit of 2^20 operations; use fewer time_steps");
  const Shape from = inputs.empty() ? Shape() : shape(inputs.front());
  const ValueId value = network.graph.add(op, std::move(inputs), index());
  require_usable(from, shape(value));
  return value;
}

ParameterId NetworkBuilder::add_parameter(ParameterTensor tensor) {
  if (tensor.size > kLargestTensor) reject("", "has {} weights, over the limit of 2^31 for one layer", tensor.size);
  tensor.layer = index();
  return network.graph.add_parameter(tensor);
}

ValueId NetworkBuilder::activate(ValueId value, const nn::Nonlinearity& activation) {
  if (activation.name() != "linear") summary() += fmt::format("{}{}", summary().empty() ? "" : ", ", activation.name());
  return activation.channel_norm ? add(ChannelNorm{*activation.channel_norm, kShareEpsilon}, {value})
                                 : activate(value, activation.function);
}

}  // namespace darkling
