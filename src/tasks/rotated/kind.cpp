// Rotated boxes as labels, which are matched by the exact IoU of their polygons.
#include "geometry/overlap.hpp"
#include "geometry/polygon.hpp"
#include "tasks/kinds.hpp"

namespace darkling {
namespace {

/// Shares of an area are the same in fractions of the picture as in pixels.
double exact_overlap(const Instance& found, const Instance& truth, Size /*picture*/) {
  if (intersection(found.box, truth.box) == 0) return 0;
  const Polygon& own = found.outline.front().corners;
  const Polygon& other = truth.outline.front().corners;
  return truth.crowd ? std::abs(signed_area(clip_polygon(own, other)) / signed_area(own)) : convex_iou(other, own);
}

class RotatedKind final : public ObjectKind {
 public:
  RotatedKind() : ObjectKind(TaskKind::rotated) {}

  std::optional<std::string> recognise(const LabelCensus& labels) const override {
    if (!labels.are_usual_outlines(labels.tilted) || !labels.are_most(labels.rectangles)) return std::nullopt;
    return fmt::format("{} of the {} objects are rectangles at any angle", labels.rectangles, labels.objects);
  }

  // Stretching would turn rectangles into parallelograms.
  TemplateNeeds template_needs(const LabelCensus& /*labels*/, int /*prototype_layer*/) const override {
    return {.head = nn::Rotated(), .extras = nn::Rotated::kExtras, .keeps_proportions = true};
  }

  Polygon direction_of(const Instance& label, Size picture) const override {
    return as_rotated_box(label, picture).outline.front().corners;
  }

 private:
  // Four corners count as they were labelled, unless they are not in the order of a walk around them.
  Instance as_scored(Instance label, Size picture) const override {
    constexpr double kLeastFilled = 0.6;
    const Instance fitted = as_rotated_box(label, picture);
    const bool is_quadrilateral = label.outline.size() == 1 && label.outline.front().corners.size() == 4 &&
                                  area_of(label.outline) > kLeastFilled * area_of(fitted.outline);
    return is_quadrilateral ? label : fitted;
  }

  Matching matching(const Network& /*network*/) const override { return {exact_overlap}; }

  Instance draw_shape(Image& /*image*/, const Instance& label, Colour /*colour*/) const override {
    return {.class_id = label.class_id, .box = label.box, .outline = label.outline};
  }
};

}  // namespace

const ObjectKind& rotated_kind() { return singleton<RotatedKind>(); }

}  // namespace darkling
