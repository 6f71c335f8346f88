// Masks as labels: outlines, which are matched by the IoU of their pixels.
#include "base/error.hpp"
#include "geometry/mask.hpp"
#include "geometry/polygon.hpp"
#include "image/draw.hpp"
#include "tasks/kinds.hpp"

namespace darkling {
namespace {

double mask_overlap(const Instance& found, const Instance& truth, Size /*picture*/) {
  const Index common = common_area(found.mask, truth.mask);
  if (common == 0) return 0;
  return static_cast<double>(common) /
         static_cast<double>(found.mask.area() + (truth.crowd ? 0 : truth.mask.area() - common));
}

class MasksKind final : public ObjectKind {
 public:
  MasksKind() : ObjectKind(TaskKind::masks) {}

  std::optional<std::string> recognise(const LabelCensus& labels) const override {
    if (!labels.are_usual_outlines(labels.free_outlines())) return std::nullopt;
    return fmt::format("{} of the {} objects have an outline", labels.outlines, labels.objects);
  }

  const char* find_lacking(const LabelCensus& labels) const override {
    return labels.level == LabelLevel::object && labels.outlines == 0 ? "outlines" : ObjectKind::find_lacking(labels);
  }

  void require_fit(const LabelCensus& labels, const Network& network) const override {
    if (labels.outlines == 0) fail("{}: has no outlines, but {} finds masks", labels.source, network.source);
  }

  // Masks need more pixels than boxes do, and their loss is not counted in the cost of a step.
  TemplateNeeds template_needs(const LabelCensus& /*labels*/, int prototype_layer) const override {
    nn::Masks head;
    head.prototypes = {prototype_layer};
    return {.head = head, .extras = nn::Masks::kPlaceTerms, .prototypes = 0.25f, .enlargement = 1.75f, .budget = 0.8};
  }

 private:
  Instance as_scored(Instance label, Size picture) const override {
    const std::vector<Ring> box = {{corners_of(label.box)}};
    label.mask = rasterise(label.outline.empty() ? box : label.outline, picture);
    return label;
  }

  Matching matching(const Network& /*network*/) const override { return {mask_overlap}; }

  Instance draw_shape(Image& image, const Instance& label, Colour colour) const override {
    for (const Ring& ring : Transform::to_pixels({image.width, image.height}).apply(label).outline)
      draw_polygon(image, ring.corners, {colour, line_width_for(image)});
    return {label.class_id, label.box};
  }
};

}  // namespace

const ObjectKind& masks_kind() { return singleton<MasksKind>(); }

}  // namespace darkling
