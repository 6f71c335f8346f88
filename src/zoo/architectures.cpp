#include "zoo/architectures.hpp"

#include <cmath>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "zoo/layer_writer.hpp"

namespace darkling {
namespace {

/// A convolution for the three anchors of one level, and their head.
void add_yolo(LayerWriter& writer, const DetectorSpec& spec, int level, std::string_view activation,
              std::string_view keys) {
  std::vector<std::string> pairs;
  for (const Anchor anchor : spec.anchors)
    pairs.push_back(
        fmt::format("{},{}", std::max(1L, std::lround(anchor.width)), std::max(1L, std::lround(anchor.height))));
  writer.plain_convolution(3 * (kFirstClass + spec.classes), activation);
  writer.add("yolo", fmt::format("mask={},{},{} anchors={} classes={} num={} {}", 3 * level, 3 * level + 1,
                                 3 * level + 2, join(pairs, ","), spec.classes, spec.anchors.size(), keys));
}

int residual_pair(LayerWriter& writer, int filters) {
  writer.convolution(filters / 2, 1);
  writer.convolution(filters, 3);
  return writer.add("shortcut", "from=-3 activation=linear");
}

/// yolov4-tiny's block, which sends half its channels through two convolutions. Returns the transition.
int partial_block(LayerWriter& writer, int filters) {
  const int entry = writer.convolution(filters, 3);
  writer.route({entry}, "groups=2 group_id=1");
  const int first = writer.convolution(filters / 2, 3);
  writer.route({writer.convolution(filters / 2, 3), first});
  const int transition = writer.convolution(filters, 1);
  writer.route({entry, transition});
  writer.maxpool(2, 2);
  return transition;
}

/// yolov7-tiny's block, which gathers four branches of growing depth.
int aggregation_block(LayerWriter& writer, int branch) {
  const int side = writer.convolution(branch, 1);
  writer.route({side - 1});
  const int first = writer.convolution(branch, 1);
  const int second = writer.convolution(branch, 3);
  writer.route({side, first, second, writer.convolution(branch, 3)});
  return writer.convolution(2 * branch, 1);
}

int pooling_pyramid(LayerWriter& writer, int filters) {
  const int side = writer.convolution(filters, 1);
  writer.route({side - 1});
  const int base = writer.convolution(filters, 1);
  const int small = writer.maxpool(5, 1);
  writer.route({base});
  const int medium = writer.maxpool(9, 1);
  writer.route({base});
  writer.route({writer.maxpool(13, 1), medium, small, base});
  writer.route({side, writer.convolution(filters, 1)});
  return writer.convolution(filters, 1);
}

}  // namespace

std::string nano_layers(const DetectorSpec& spec, int finest) {
  constexpr std::string_view kKeys =
      "jitter=.1 scale_x_y=1.1 iou_loss=ciou iou_normalizer=0.05 iou_thresh=0.5 ignore_thresh=.7 "
      "max_delta=5 nms_kind=greedynms";
  const auto heads = static_cast<int>(spec.anchors.size() / 3);
  const int coarsest = finest << (heads - 1);
  const auto width = [](int stride) { return std::min(8 * stride, 192); };
  LayerWriter writer;
  std::map<int, int> features;
  writer.convolution(16, 3, 2);
  for (int stride = 4; stride <= coarsest; stride *= 2) {
    features[stride] = writer.convolution(width(stride), 3, 2);
    if (stride >= std::min(finest, 8)) features[stride] = residual_pair(writer, width(stride));
  }
  int merged = residual_pair(writer, width(coarsest));
  for (int stride = coarsest, level = heads - 1; level >= 0; stride /= 2, --level) {
    if (stride < coarsest) {
      writer.route({merged});
      writer.convolution(width(stride) / 2, 1);
      writer.route({writer.upsample(), features[stride]});
      merged = writer.convolution(width(stride), 1);
    }
    writer.convolution(width(stride), 3);
    add_yolo(writer, spec, level, "linear", kKeys);
  }
  return std::move(writer).text();
}

std::string yolov4_tiny_layers(const DetectorSpec& spec) {
  constexpr std::string_view kKeys =
      "jitter=.3 resize=1.5 scale_x_y=1.05 iou_loss=ciou iou_normalizer=0.07 ignore_thresh=.7 nms_kind=greedynms";
  LayerWriter writer;
  writer.convolution(32, 3, 2);
  writer.convolution(64, 3, 2);
  std::map<int, int> features;
  for (const int filters : {64, 128, 256}) features[filters] = partial_block(writer, filters);
  writer.convolution(512, 3);
  int trunk = writer.convolution(256, 1);
  writer.convolution(512, 3);
  int level = static_cast<int>(spec.anchors.size() / 3) - 1;
  add_yolo(writer, spec, level, "linear", kKeys);
  for (int filters = 256; level > 0; filters /= 2) {
    writer.route({trunk});
    writer.convolution(filters / 2, 1);
    writer.route({writer.upsample(), features[filters]});
    trunk = writer.convolution(filters, 3);
    add_yolo(writer, spec, --level, "linear", kKeys);
  }
  return std::move(writer).text();
}

std::string yolov7_tiny_layers(const DetectorSpec& spec) {
  constexpr std::string_view kKeys =
      "jitter=.1 resize=1.5 scale_x_y=2.0 new_coords=1 objectness_smooth=1 iou_loss=ciou iou_normalizer=0.05 "
      "iou_thresh=0.2 "
      "ignore_thresh=.7 max_delta=2 nms_kind=diounms beta_nms=0.6";
  LayerWriter writer;
  writer.convolution(32, 3, 2);
  writer.convolution(64, 3, 2);
  std::map<int, int> features;  // By channels.
  for (const int branch : {32, 64, 128, 256}) {
    if (branch > 32) writer.maxpool(2, 2);
    features[2 * branch] = aggregation_block(writer, branch);
  }
  std::map<int, int> neck = {{256, pooling_pyramid(writer, 256)}};
  for (const int filters : {128, 64}) {
    writer.convolution(filters, 1);
    const int enlarged = writer.upsample();
    writer.route({features[2 * filters]});
    writer.route({writer.convolution(filters, 1), enlarged});
    neck[filters] = aggregation_block(writer, filters / 2);
  }
  for (const int filters : {128, 256}) {
    writer.route({writer.convolution(filters, 3, 2), neck[filters]});
    neck[filters] = aggregation_block(writer, filters / 2);
  }
  int level = 0;
  for (const auto& [filters, layer] : neck) {
    writer.route({layer});
    writer.convolution(2 * filters, 3);
    add_yolo(writer, spec, level++, "logistic", kKeys);
  }
  return std::move(writer).text();
}

std::string character_layers(int symbols) {
  LayerWriter writer;
  writer.add("connected", "output=48 activation=linear");
  writer.add("lstm", "output=320");
  writer.add("dropout", "probability=0.15");
  writer.add("connected", fmt::format("output={} activation=linear", symbols));
  writer.add("softmax");
  return std::move(writer).text();
}

std::string classifier_layers(int classes, int longer_side) {
  LayerWriter writer;
  for (int filters = 16; longer_side > 40; longer_side /= 2, filters = 32) writer.convolution(filters, 3, 2);
  for (const int filters : {24, 48}) {
    writer.convolution(filters, 3);
    writer.convolution(filters, 3);
    writer.maxpool(2, 2);
  }
  writer.convolution(96, 3);
  writer.convolution(96, 3);
  writer.add("avgpool");
  writer.add("connected", fmt::format("output={} activation=linear", classes));
  writer.add("softmax");
  return std::move(writer).text();
}

}  // namespace darkling
