// COCO's JSON, with a folder for each subset, as Roboflow lays it out.
#include <nlohmann/json.hpp>
#include "data/exporters/exporters.hpp"
#include "geometry/mask.hpp"
#include "geometry/polygon.hpp"

namespace darkling {
namespace {

using OrderedJson = nlohmann::ordered_json;

OrderedJson segmentation_of(const Instance& label, const Example& example) {
  // Polygons cannot have holes, and COCO keeps crowds as run lengths.
  if (!label.outline.empty() && (label.crowd || std::ranges::any_of(label.outline, &Ring::is_hole)))
    return {{"size", {example.size.height, example.size.width}},
            {"counts", rasterise(label.outline, example.size).coco_counts()}};
  OrderedJson pieces = OrderedJson::array();
  for (const Ring& ring : in_pixels(label, example).outline) {
    OrderedJson& numbers = pieces.emplace_back(OrderedJson::array());
    for (const auto [x, y] : ring.corners) numbers.insert(numbers.end(), {in_thousandths(x), in_thousandths(y)});
  }
  return pieces;
}

OrderedJson annotation_of(const Instance& label, const Example& example, Index id, Index image) {
  const Instance own = in_pixels(label, example);
  const CentredBox& box = own.box;
  const float area = own.area > 0          ? own.area
                     : own.outline.empty() ? box.area()
                                           : static_cast<float>(area_of(own.outline));
  OrderedJson annotation = {
      {"id", id},
      {"image_id", image},
      {"category_id", own.class_id + 1},
      {"bbox",
       {in_thousandths(box.left()), in_thousandths(box.top()), in_thousandths(box.width), in_thousandths(box.height)}},
      {"area", in_thousandths(area)},
      {"iscrowd", own.crowd ? 1 : 0},
      {"segmentation", segmentation_of(label, example)}};
  if (own.difficult) annotation["attributes"] = {{"difficult", true}};
  for (const auto& [at, visibility] : own.keypoints) {
    for (const float value : {at.x, at.y}) annotation["keypoints"].push_back(in_thousandths(value));
    annotation["keypoints"].push_back(static_cast<int>(visibility));
    annotation["num_keypoints"] = annotation.value("num_keypoints", 0) + (visibility > 0 ? 1 : 0);
  }
  return annotation;
}

}  // namespace

void write_coco_set(const ExportedSet& set, const fs::path& folder) {
  const auto append = [](std::string& list, const OrderedJson& item) {
    list += (list.empty() ? "\n" : ",\n") + item.dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
  };
  std::string categories;
  for (std::size_t k = 0; k < set.names.size(); ++k) {
    OrderedJson category = {{"id", k + 1}, {"name", set.names[k]}};
    const KeypointLayout& layout = set.keypoints;
    if (layout.count > 0) category.update({{"keypoints", keypoint_names(layout)}, {"skeleton", layout.edges}});
    if (!layout.flip.empty()) category["flip_idx"] = layout.flip;
    if (!layout.sigmas.empty()) category["kpt_oks_sigmas"] = layout.sigmas;
    append(categories, category);
  }
  Index image = 0;
  Index id = 0;
  for (const auto& [part, pictures] : set.parts) {
    std::string images;
    std::string annotations;
    for (const ExportedSet::Picture& picture : pictures) {
      const Example& example = *picture.example;
      append(images, {{"id", ++image},
                      {"file_name", picture.name},
                      {"width", example.size.width},
                      {"height", example.size.height}});
      for (const Instance& label : example.instances) append(annotations, annotation_of(label, example, ++id, image));
    }
    write_file(
        folder / part / "_annotations.coco.json",
        fmt::format("{{\"info\":{},\"categories\":[{}],\n\"images\":[{}],\n\"annotations\":[{}]}}\n",
                    (set.origin.empty() ? OrderedJson::object() : OrderedJson{{"description", set.origin}}).dump(),
                    categories, images, annotations));
  }
}

}  // namespace darkling
