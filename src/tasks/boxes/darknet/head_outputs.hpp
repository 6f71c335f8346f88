// The layouts and activations of Darknet's detection heads.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "tasks/detection_head.hpp"

namespace darkling {

inline SuppressionRule suppression_of(const nn::Yolo& yolo) {
  return {yolo.nms != nn::Yolo::Nms::plain, yolo.nms == nn::Yolo::Nms::diou ? yolo.nms_beta : nn::Yolo::kUsualNmsBeta};
}

/// With classfix=-1, a [region] gives no scores at or under this.
inline constexpr float kLeastSureObjectness = 0.5f;

/// One anchor at one cell.
struct AnchorCell {
  int slot;
  int row;
  int column;
};

/// Reads what a detection head of any kind makes of one picture's tensor. Only what is asked for is activated.
class HeadOutputs {
 public:
  HeadOutputs(const OutputLayer& head, Shape tensor, Shape input, const float* raw);
  explicit HeadOutputs(const Output& output, std::span<const float> raw = {})
      : HeadOutputs(*output.head, output.shape, output.input, raw.data()) {}

  int slots() const { return static_cast<int>(anchors_.size()); }
  int classes() const { return classes_; }
  /// In fractions of the network's input.
  Anchor anchor(int slot) const { return anchors_[slot]; }

  Index index(AnchorCell cell, int entry) const {
    const Layout& layout = entry < kObjectness ? box_layout_ : entry == kObjectness ? object_layout_ : class_layout_;
    return layout.start + cell.slot * layout.slot + (Index{cell.row} * grid_.width + cell.column) * layout.cell +
           (entry < kFirstClass ? entry : entry - kFirstClass) * layout.entry;
  }
  /// A Gaussian head follows each box entry with its uncertainty.
  Index sigma_index(AnchorCell cell, int entry) const { return index(cell, entry) + grid_.area(); }
  float sigma(AnchorCell cell, int entry) const { return sigmoid(raw_[sigma_index(cell, entry)]); }

  /// A box entry or the objectness, as in Darknet's output tensor.
  float value(AnchorCell cell, int entry) const;
  /// What the class scores are multiplied by.
  float confidence(AnchorCell cell) const;
  /// Returns the share that a background class takes, if there is one.
  float class_scores(AnchorCell cell, std::span<float> scores) const;
  /// In fractions of the network's input.
  CentredBox box(AnchorCell cell) const;

  /// The cell that answers for a box, and the values with which it would describe it exactly.
  AnchorCell cell_of(int slot, const CentredBox& box) const;
  std::array<float, 4> targets(AnchorCell cell, const CentredBox& box) const;

  /// Calls visit(cell) in Darknet's order: cells row by row, then slots.
  template <class Visit>
  void for_each_cell(const Visit& visit) const {
    for (int row = 0; row < grid_.height; ++row) {
      for (int column = 0; column < grid_.width; ++column) {
        for (int slot = 0; slot < slots(); ++slot) visit(AnchorCell{slot, row, column});
      }
    }
  }

  /// The whole output tensor.
  void activate(std::span<float> out) const;

 private:
  /// Where some entries start in the tensor, and their strides.
  struct Layout {
    Index start;
    Index slot;
    Index cell;
    Index entry;
  };
  /// From an output to a size in anchors.
  enum class Growth { exponential, doubled_square, square, linear };

  float squashed(float raw) const { return squashes_ ? sigmoid(raw) : raw; }

  Shape grid_;
  int classes_;
  const float* raw_;
  Layout box_layout_ = {};
  Layout object_layout_ = {};
  Layout class_layout_ = {};
  std::vector<Anchor> anchors_;
  Growth growth_ = Growth::exponential;
  float scale_xy_ = 1;
  float point_offset_ = 0;
  bool squashes_ = true;
  bool has_sigmas_ = false;
  bool softmax_ = false;
  bool background_ = false;
  bool drops_unsure_ = false;
  const Tree* tree_ = nullptr;
};

// The same as ONNX nodes: Darknet's output tensor, flattened or not, and then the boxes in it.
onnx::Value activate_head(onnx::Writer& writer, const Output& output, const onnx::Value& raw);
DetectionHead::OnnxBoxes decode_head(onnx::Writer& writer, const Output& output, const onnx::Value& activated);

}  // namespace darkling
