// The output layers that find no boxes.
#include "formats/cfg_builder.hpp"

namespace darkling {

ValueId read_softmax(NetworkBuilder& builder) {
  Section& section = builder.section;
  const ValueId input = builder.input();
  const Shape shape = builder.shape(input);
  Softmax softmax = {section.integer("groups", 1, kPositiveCount), section.real("temperature", 1, {1e-6}),
                     builder.read_tree(shape.size())};
  if (shape.size() % softmax.groups != 0) section.reject("groups", "must divide the {} inputs", shape.size());
  const bool spatial = section.flag("spatial") && !softmax.tree;
  const ValueId output = spatial
                             ? builder.add(Rearrange::reshape(builder.flat(static_cast<double>(shape.size()))),
                                           {builder.add(ChannelNorm{ChannelNorm::Term::shifted_exponential}, {input})})
                             : builder.add(softmax, {input});
  builder.context.logits.emplace(output, input);
  if (!section.flag("noloss")) builder.network.heads.push_back({SoftmaxHead{}, builder.index(), output, input});
  return output;
}

ValueId read_logistic(NetworkBuilder& builder) {
  const ValueId output = builder.activate(builder.input(), Activation::logistic);
  builder.context.logits.emplace(output, builder.input());
  builder.network.heads.push_back({LogisticHead{}, builder.index(), output, builder.input()});
  return output;
}

ValueId read_cost(NetworkBuilder& builder) {
  using enum CostHead::Kind;
  Section& section = builder.section;
  section.ignore({"ratio", "noobj"});
  builder.refuse_in_training({"thresh", "smooth"});
  const CostHead cost = {
      section.choice<CostHead::Kind>("type", {{"sse", sse}, {"masked", masked}, {"smooth", smooth}, {"L1", l1}}),
      section.real("scale", 1)};
  const ValueId input = builder.input();
  const auto logits = builder.context.logits.find(input);
  builder.network.heads.push_back(
      {cost, builder.index(), input, logits != builder.context.logits.end() ? logits->second : input});
  return input;
}

ValueId read_contrastive(NetworkBuilder& builder) {
  Section& section = builder.section;
  section.ignore({"classes"});
  const int layer = builder.reference("yolo_layer");
  const std::vector<Head>& heads = builder.network.heads;
  const auto yolo = std::ranges::find(heads, layer, &Head::layer);
  if (yolo == heads.end() || yolo->as<YoloHead>() == nullptr)
    section.reject("yolo_layer", "refers to {}, but needs a [yolo]", builder.network.describe_layer(layer));

  const ValueId input = builder.input();
  const Shape embeddings = builder.shape(input);
  const Shape grid = builder.shape(yolo->reads);
  const auto slots = std::ssize(yolo->as<YoloHead>()->mask);
  if (embeddings.width != grid.width || embeddings.height != grid.height || embeddings.channels % slots != 0) {
    section.reject("", "receives {}, but needs a {}x{} map with equally many channels for each of {} anchors",
                   embeddings.text(), grid.width, grid.height, slots);
  }
  const ContrastiveHead contrastive = {static_cast<int>(yolo - heads.begin()), section.real("temperature", 1, {0.02}),
                                       section.real("cls_normalizer", 1),
                                       section.real("max_delta", std::numeric_limits<float>::max(), {0, kAnyReal.high}),
                                       section.integer("contrastive_neg_max", 3, kNotNegative)};
  builder.network.heads.push_back({contrastive, builder.index(), input, input});
  return input;
}

}  // namespace darkling
