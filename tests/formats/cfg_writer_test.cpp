
#include "support/support.hpp"

namespace darkling::test {
namespace {

ModelSpec model_of(std::string_view words) { return parse_cfg(cfg_text(words), "net.cfg"); }

ModelSpec without_document(ModelSpec model) {
  model.document.reset();
  return model;
}

/// What the graph computes, as far as names, shapes and costs tell.
std::vector<std::string> outline_of(const Network& network) {
  std::vector<std::string> nodes;
  nodes.reserve(network.graph.size());
  for (ValueId value = 0; value < network.graph.size(); ++value)
    nodes.push_back(fmt::format("{} {} {}", network.graph[value].name(), network.graph[value].shape.text(),
                                network.graph.operations(value)));
  return nodes;
}

TEST(CfgWriter, EveryLayerIsReadBackAsItWasWritten) {
  for (const char* layers :
       {"[conv] filters=4 size=3 stride_x=2 pad=1 groups=2 cbn=1 antialiasing=1 activation=normalize_channels",
        "[deconv] filters=2 size=2 stride=2 [local] size=3 pad=1 [batchnorm] [implicit] filters=3 atoms=2",
        "[maxpool] stride=2 [local_avg] size=3 padding=1 [upsample] stride=4 [reorg] stride=2 flatten=1 [reorg3d]",
        "[crop] crop_width=4 crop_height=5 noadjust=1 [lrn] size=3 [l2norm] [dropout] dropblock=1 [activation] "
        "activation=mish",
        "[empty] [conv] filters=4 [shortcut] from=0 weights_type=per_channel weights_normalization=relu [sam] from=-2",
        "[empty] [avg] [scale_channels] from=0 [route] layers=0,-1 groups=2 group_id=1 [logistic]",
        "[crnn] output_filters=2 hidden_filters=3 [conv_lstm] pad=1 peephole=1 [rnn] output=3 logistic=2 [gru] tanh=1 "
        "[lstm]",
        "[conn] output=6 [softmax] groups=2 [cost] type=L1",
        "[conv] filters=7 [yolo] classes=2 num=2 mask=1 anchors=1,2,3,4 random=1 [route] layers=0 [contrastive] "
        "yolo_layer=1",
        "[conv] filters=10 [Gaussian_yolo] classes=1 yolo_point=left_top",
        "[conv] filters=12 [region] classes=1 num=2 softmax=1",
        "[conn] output=28 [detection] coords=4 side=2 classes=2 random=1",
        "[empty] [conv] filters=15 [masks] layers=1 prototypes=0", "[conv] filters=9 [rotated] layers=0 turn=1"}) {
    const ModelSpec read =
        model_of(fmt::format("[net] width=8 height=8 channels=4 mixup=4 adam=1 max_ratio=3 {}", layers));
    std::string warnings;
    const ModelSpec again = parse_cfg(format_cfg(without_document(read)), "again.cfg", append_to(warnings));
    EXPECT_EQ(warnings, "") << layers;
    EXPECT_TRUE(have_same_cfg(again, read)) << layers;
    EXPECT_EQ(outline_of(build_network(again)), outline_of(build_network(read))) << layers;
  }
}

TEST(CfgWriter, KeepsTheUsersTextButForWhatHasChanged) {
  const std::string text =
      "# Mine\n[net]\nwidth = 8 # "
      "small\nheight=8\nchannels=3\nbatch=70\nbatch=2\nsubdivisions=8\nfreeze=1\nodd=1\n\n[conv]\nfilters=2\n";
  ModelSpec model = parse_cfg(text, "net.cfg");
  EXPECT_EQ(format_cfg(model), text);

  model.recipe.sequences = 64;
  model.recipe.frozen_layers = 0;
  model.threshold = 0.4f;
  std::get<nn::Convolutional>(model.layers[0].op).filters = 5;
  EXPECT_EQ(format_cfg(model),
            "# Mine\n[net]\nthreshold=0.4\nwidth = 8 # "
            "small\nheight=8\nchannels=3\nbatch=64\n\nsubdivisions=8\n\nodd=1\n\n[conv]\nfilters=5\n");
}

TEST(CfgWriter, KeypointsKeepAnyNames) {
  ModelSpec model = model_of("[net] width=8 height=8 channels=11 [empty] [keypoints] layers=0 keypoints=2");
  const std::vector<std::string> names = {"left eye, #1; 100%", "pointe_à"};
  std::get<nn::Keypoints>(model.layers[1].op).skeleton.names = names;
  EXPECT_EQ(build_network(parse_cfg(format_cfg(model), "net.cfg")).skeleton.names, names);
}

TEST(CfgWriter, ShowsTheLearningRateEvenAtItsDefault) {
  const std::string text = format_cfg({.layers = {{nn::Avgpool()}}});
  EXPECT_THAT(text, Mentions("learning_rate=0.001"));
  EXPECT_EQ(text.find("learning_rate"), text.rfind("learning_rate"));
}

}  // namespace
}  // namespace darkling::test
