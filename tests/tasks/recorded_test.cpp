// What each of Darknet's heads gives on the reference device, against tests/fixtures/heads. After a change that is
// meant to alter a result, run these with DARKLING_RECORD=1.
#include "api/internals.hpp"
#include "platform/whole_files.hpp"
#include "selftest/comparison.hpp"
#include "support/support.hpp"

#include <nlohmann/json.hpp>

namespace darkling::test {
namespace {

const std::map<std::string, std::string> kHeads = {
    {"yolo", "[conv] filters=14 activation=linear [yolo] classes=2 num=2 anchors=4,6,9,7"},
    {"yolov4",
     "[conv] filters=14 activation=linear [yolo] classes=2 num=2 anchors=4,6,9,7 scale_x_y=1.1 iou_loss=ciou "
     "iou_thresh=.2 max_delta=5 nms_kind=greedynms label_smooth_eps=.1"},
    {"yolov7",
     "[conv] filters=14 activation=logistic [yolo] classes=2 num=2 anchors=4,6,9,7 new_coords=1 scale_x_y=2 "
     "iou_loss=giou objectness_smooth=1 ignore_thresh=.2"},
    {"gaussian", "[conv] filters=22 activation=linear [Gaussian_yolo] classes=2 num=2 anchors=4,6,9,7 iou_loss=giou"},
    {"region",
     "[conv] filters=14 activation=linear [region] classes=2 num=2 anchors=1,1.5,2,1 softmax=1 rescore=1 bias_match=1 "
     "object_scale=5"},
    {"grid",
     "[conn] output=48 activation=linear [detection] classes=2 coords=4 side=2 num=2 sqrt=1 softmax=1 rescore=1"},
    {"contrastive",
     "[conv] filters=7 [yolo] classes=2 anchors=6,6 [route] layers=0 [conv] filters=4 activation=linear [contrastive] "
     "yolo_layer=2 temperature=.5"},
    {"softmax", "[conn] output=3 activation=linear [softmax] temperature=2"},
    {"logistic", "[conn] output=3 activation=linear [logistic]"},
    {"cost", "[conn] output=3 activation=linear [cost] type=smooth"},
    {"text", "[conn] output=4 activation=tanh [gru] output=4 [conn] output=3 activation=linear [softmax]"},
};

std::map<std::string, std::vector<float>> results_of(const std::string& head) {
  const Network network = network_of("[net] width=16 height=12 channels=2 [conv] filters=4 size=4 stride=4 " + head);
  const OutputLayer& last = network.heads.back();
  const std::vector<float> parameters = testcases::random_parameters(network.graph, Random(1));
  const std::vector<float> inputs = testcases::random_values(2 * network.graph.input_shape().size(), Random(2));
  const Device device("reference");
  std::map<std::string, std::vector<float>> results;

  std::vector<ValueId> values = network.output_values();
  values.push_back(last.tensors[0].reads);
  const auto program = backend_of(device).compile_inference(network.graph, parameters, {2, values});
  program->run(inputs);
  const SampleOutputs outputs = sample_outputs(network, *program, 1);
  const Head& decoder = head_of(network);
  results["outputs"].resize(outputs[0].size());
  decoder.activate(network.outputs()[0], outputs[0], results["outputs"]);
  for (const Instance& one :
       decoder.decode(network, outputs, {.threshold = 0.1f, .overlap = 0.45f, .most_classes = 3})) {
    const auto [x, y, width, height] = one.box;
    results["decoded"].insert(results["decoded"].end(),
                              {static_cast<float>(one.class_id), one.score, x, y, width, height});
  }

  const std::vector<Truth> truths = {
      {{{1, {0.3f, 0.4f, 0.3f, 0.5f}, 1, 1}, {1, {0.8f, 0.7f, 0.4f, 0.4f}, 1, 2}}, {0, 1, 0}},
      {{{1, {0.6f, 0.2f, 0.5f, 0.3f}, 1, 1}, {0, {0.2f, 0.8f, 0.2f, 0.3f}, 1, 3}}, {1, 0, 0}}};
  const std::span read = program->output(1);
  double loss = 0;
  results["gradient"] = gradient_at(network, last, {read.begin(), read.end()}, truths, &loss);
  results["loss"] = {static_cast<float>(loss)};
  return results;
}

TEST(Recorded, HeadsDecodeAndLearnAsBefore) {
  for (const auto& [name, head] : kHeads) {
    const fs::path file = fs::path(DARKLING_FIXTURES) / "heads" / (name + ".json");
    const auto results = results_of(head);
    if (environment("DARKLING_RECORD")) write_file(file, nlohmann::json(results).dump() + "\n");
    const auto recorded = nlohmann::json::parse(read_file(file)).get<decltype(results_of(""))>();
    ASSERT_THAT(recorded, SizeIs(4)) << name;
    for (const auto& [part, values] : recorded)
      EXPECT_LE(testcases::distance(results.at(part), values), 1e-5) << name << ": " << part;
  }
}

}  // namespace
}  // namespace darkling::test
