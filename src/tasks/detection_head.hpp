// What the heads that find objects share: NMS, and the outputs of an ONNX file.
#pragma once

#include "geometry/nms.hpp"
#include "tasks/head.hpp"

namespace darkling {

class DetectionHead : public Head {
 public:
  /// Takes a box in fractions of the picture, and a score for each class, which is 0 unless above the threshold.
  using CandidateVisitor =
      std::function<void(const CentredBox& box, float objectness, const std::vector<float>& scores)>;

  struct OnnxBoxes {
    onnx::Value boxes;   // N x count x 4: left, top, right and bottom, in pixels of the input.
    onnx::Value scores;  // N x count x classes.
    Index count;
    onnx::Value extras = {};  // N x count x any: what else each says of its object.
  };

  /// The metric that chooses the best weights.
  virtual std::string_view fitness() const = 0;
  virtual SuppressionRule suppression(const Network& /*network*/) const { return {}; }
  /// Whether an object is reported only under its best class.
  virtual bool reports_once() const { return false; }
  /// Visits what one output proposes, before NMS.
  virtual void for_each_candidate(const Output& output, std::span<const float> raw, const Decoding& decoding,
                                  const CandidateVisitor& visit) const = 0;

  void write_results(onnx::Writer& writer, const Network& network, const std::vector<onnx::Value>& values,
                     const ExportOptions& options) const override;

 private:
  /// All that for_each_candidate() could visit, given what write_activation() gives.
  virtual OnnxBoxes write_boxes(onnx::Writer& writer, const Output& output, const onnx::Value& activated) const = 0;
  /// Declares the outputs for shapes. With NMS, `found` has no batch axis, and `pictures` says which each row is from.
  virtual void write_shapes(onnx::Writer& /*writer*/, const Network& /*network*/,
                            const std::vector<onnx::Value>& /*values*/, const OnnxBoxes& /*found*/,
                            const onnx::Value& /*pictures*/) const {}
};

/// Fails unless both are from 0 to 1.
void require_thresholds(float score, float nms);

/// A little under the logit whose sigmoid is `threshold`, to allow for rounding.
float least_logit(float threshold);

}  // namespace darkling
