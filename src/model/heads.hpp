// The settings of the output layers. src/tasks decodes their tensors, and computes their losses.
#pragma once

#include <limits>
#include <memory>
#include <string>

#include "model/labels.hpp"
#include "model/layers.hpp"
#include "model/recipe.hpp"

namespace darkling {

struct Anchor {
  float width = 0.5f;
  float height = 0.5f;
};

/// The entries of one anchor at one cell, in Darknet's heads.
enum BoxEntry : int { kBoxX, kBoxY, kBoxWidth, kBoxHeight, kObjectness, kFirstClass };

enum class BoxMeasure { mse, iou, giou, diou, ciou };

struct YoloLossSettings {
  BoxMeasure box_loss = BoxMeasure::mse;
  BoxMeasure anchor_measure = BoxMeasure::iou;
  float ignore_threshold = 0.5f;
  float truth_threshold = 1;
  float anchor_threshold = 1;
  float box_weight = 0.75f;
  float object_weight = 1;
  float class_weight = 1;  // Acts only together with class_counts, as in Darknet.
  float overall_weight = 1;
  float max_gradient = std::numeric_limits<float>::max();
  float label_smoothing = 0;
  bool focal = false;
  bool smooth_objectness = false;
  float sigma_weight = 1;                // Of a Gaussian head's uncertainties.
  std::vector<float> class_counts = {};  // If given, rare classes weigh more.
};

/// What the losses of YOLOv1 and YOLOv2 share.
struct ClassicLossWeights {
  float box = 1;
  float object = 1;
  float no_object = 1;
  float classes = 1;
  bool rescore = false;  // The objectness should be the box's overlap, not 1.
};

/// What a file beside the model holds.
template <class T>
struct Attachment {
  std::string file = {};
  std::shared_ptr<const T> content = {};
};

namespace nn {

struct Softmax {
  static constexpr std::string_view kName = "softmax";
  int groups = 1;
  float temperature = 1;
  Attachment<Tree> tree = {};
  bool spatial = false;
  bool no_loss = false;
  ValueId build(NetworkBuilder& builder) const;
};

struct Logistic {
  static constexpr std::string_view kName = "logistic";
  static ValueId build(NetworkBuilder& builder);
};

struct Cost {
  static constexpr std::string_view kName = "cost";
  enum class Kind { sse, masked, smooth, l1 };
  Kind kind = Kind::sse;
  float scale = 1;
  static ValueId build(NetworkBuilder& builder);
};

/// What Darknet's heads that find boxes share.
struct DarknetHead {
  int classes = 20;
  Attachment<std::vector<int>> class_map = {};  // From the labels' classes to the network's.
  BoxJitter jitter = {};                        // That of the last head holds.
};

/// Channels are [slot][x, y, w, h, objectness, classes]. Anchors are in input pixels.
struct Yolo : DarknetHead {
  static constexpr std::string_view kName = "yolo";
  static constexpr float kUsualNmsBeta = 0.6f;
  enum class Nms { plain, greedy, diou };
  std::vector<Anchor> anchors = {};
  std::vector<int> mask = {};  // The anchor of each slot.
  float scale_xy = 1;
  bool new_coords = false;
  bool gaussian = false;   // Each of x, y, w and h is followed by its uncertainty.
  float point_offset = 0;  // x and y mark the point this far from the centre, in box sizes.
  Nms nms = Nms::plain;
  float nms_beta = kUsualNmsBeta;
  YoloLossSettings loss = {};
  ValueId build(NetworkBuilder& builder) const;
};

struct GaussianYolo : Yolo {
  static constexpr std::string_view kName = "Gaussian_yolo";
  GaussianYolo() { gaussian = true; }
};

/// YOLOv2's. Laid out like Yolo, with a slot for every anchor. Anchors are in grid cells.
struct Region : DarknetHead {
  static constexpr std::string_view kName = "region";
  std::vector<Anchor> anchors = {};
  bool softmax = false;
  bool background = false;  // The objectness is one more class in the softmax.
  int class_fix = 0;
  ClassicLossWeights weights = {};
  float ignore_threshold = 0.5f;
  bool match_anchors = false;  // Truths choose a slot by its anchor, not by its prediction.
  bool focal = false;
  Attachment<Tree> tree = {};
  ValueId build(NetworkBuilder& builder) const;
};

/// YOLOv1's flat vector: the classes of each cell, then the confidences of its slots, then their boxes.
struct Grid : DarknetHead {
  static constexpr std::string_view kName = "detection";
  Grid() : DarknetHead{.classes = 1} {}
  int side = 7;
  int slots = 1;
  bool square_root = false;
  bool softmax = false;
  ClassicLossWeights weights;
  bool forced = false;  // Slots are chosen by a box's area.
  bool random = false;  // Early on, at random.
  ValueId build(NetworkBuilder& builder) const;
};

/// Channels are [slot][embedding], for the slots of a Yolo.
struct Contrastive {
  static constexpr std::string_view kName = "contrastive";
  References yolo = {};
  float temperature = 1;
  float weight = 1;
  float max_gradient = std::numeric_limits<float>::max();
  int most_negatives = 3;
  int detector = 0;  // In Network::heads, once built.
  ValueId build(NetworkBuilder& builder) const;
};

/// The anchor-free head. It reads a tensor for each level of a feature pyramid, whose channels are four for a cell's
/// box, then a logit for each class, and then the extras of the heads that derive from it.
struct Boxes {
  static constexpr std::string_view kName = "boxes";
  static constexpr int kSides = 4;
  enum class Coding {
    sides,   // The logarithms of the distances from the cell's centre to the left, top, right and bottom, as in FCOS.
    centre,  // The way from there to the box's centre, and the logarithms of its width and height, as in YOLOX.
  };
  References from = {};
  int classes = 1;
  Coding coding = Coding::sides;
  // The assignment takes the best `top_k` cells for each object, by score^score_power · IoU^iou_power.
  int top_k = 10;
  float score_power = 0.5f;
  float iou_power = 3;
  float box_weight = 7.5f;
  float class_weight = 2;
  float shape_weight = 0;  // Of the extras' loss.
  WindowSampling windows = {};
  int extras = 0;  // Once built.
  ValueId build(NetworkBuilder& builder) const;
};

/// The extras weigh the prototypes, and then terms of the place in the box.
struct Masks : Boxes {
  static constexpr std::string_view kName = "masks";
  static constexpr int kPlaceTerms = 6;
  Masks() : Boxes{.shape_weight = 6} {}
  References prototypes;
  ValueId build(NetworkBuilder& builder) const;
};

/// A cell's box is the upright one around its rectangle, with the same centre. The extras are the logarithms of the
/// rectangle's length and width, and the cosine and sine of twice its angle, which do not jump where the angle wraps.
struct Rotated : Boxes {
  static constexpr std::string_view kName = "rotated";
  static constexpr int kExtras = 4;
  Rotated() : Boxes{.box_weight = 2.5f, .shape_weight = 7.5f} {}
  ValueId build(NetworkBuilder& builder) const;
};

/// The extras are x and y of each keypoint, from the cell's centre and in its level's unit, and then a logit for each
/// being in the picture.
struct Keypoints : Boxes {
  static constexpr std::string_view kName = "keypoints";
  static constexpr int kExtrasEach = 3;
  Keypoints() : Boxes{.shape_weight = 2.5f} {}
  Skeleton skeleton = {.count = 1};
  ValueId build(NetworkBuilder& builder) const;
};

}  // namespace nn

}  // namespace darkling
