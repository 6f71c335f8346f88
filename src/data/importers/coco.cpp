#include "data/importers/coco.hpp"
#include <numbers>
#include <set>
#include <unordered_map>
#include "data/importers/class_names.hpp"
#include "data/importers/labels.hpp"
#include "data/importers/lists.hpp"
#include "geometry/mask.hpp"
#include "geometry/polygon.hpp"
#include "geometry/transform.hpp"

namespace darkling {
namespace {

/// In pixels of a picture of this size.
std::vector<Ring> read_segmentation(const JsonValue& segmentation, Size size) {
  if (segmentation.is_object()) {
    const JsonValue sides_field = segmentation["size"];
    const std::vector<float> sides = sides_field.numbers();
    if (sides != std::vector{static_cast<float>(size.height), static_cast<float>(size.width)})
      sides_field.reject(fmt::format("that of its image, [{},{}]", size.height, size.width));
    const JsonValue counts = segmentation["counts"];
    const std::vector<Index> lengths = counts.is_text() ? std::vector<Index>() : counts.integers();
    try {
      const Mask mask = from_run_lengths(counts.is_text() ? expand_coco_counts(counts.text()) : lengths, size);
      return Transform::to_pixels(size).apply({.outline = trace(mask)}).outline;
    } catch (const Error& error) {
      fail("{}: {}", segmentation.place(), error.what());
    }
  }
  std::vector<Ring> outline;
  segmentation.for_each([&](const JsonValue& piece) {
    const std::vector<float> numbers = piece.numbers();
    if (numbers.size() % 2 != 0) piece.reject("pairs of x and y");
    Polygon corners(numbers.size() / 2);
    for (std::size_t i = 0; i < corners.size(); ++i) corners[i] = {numbers[2 * i], numbers[2 * i + 1]};
    if (corners.size() > 3 && numbers[0] == corners.back().x && numbers[1] == corners.back().y) corners.pop_back();
    if (corners.size() >= 3) outline.push_back({std::move(corners)});
  });
  return outline;
}

class CocoReader {
 public:
  CocoReader(std::string_view file, const DataHints& hints, Findings& findings) : hints_(hints), findings_(findings) {
    dataset_.source = dataset_.names_origin = file;
  }

  Dataset read(const JsonValue& root, const PictureLocator& locate) && {
    root["categories"].for_each([&](const JsonValue& category) { add_category(category); });
    root["images"].for_each([&](const JsonValue& image) { add_image(image, locate); });
    int number = 0;
    for (auto& [id, category] : categories_) category.number = number++;
    if (const auto annotations = root.find("annotations"))
      annotations->for_each([&](const JsonValue& annotation) { add_annotation(annotation); });
    findings_.warn(empty_, "has no width or no height, and is passed over");
    name_classes();
    return std::move(dataset_);
  }

 private:
  struct Category {
    std::string name;
    int number = 0;
    bool occurs = false;
    bool is_root = false;
  };

  /// Ids may be numbers or text.
  static std::string key_of(const JsonValue& id) {
    return id.is_text() ? std::string(id.text()) : std::to_string(id.integer());
  }

  void add_category(const JsonValue& category) {
    const Index id = category["id"].integer();
    const auto name = category.find("name");
    const std::string own = !name ? "" : tidy_name(name->is_text() ? name->text() : name->json());
    if (!categories_.emplace(id, Category{own}).second)
      fail("{} has the id {}, which an earlier one has too", category.place(), id);
    if (const auto parent = category.find("supercategory"); parent && parent->is_text()) {
      // Roboflow lists the project's name as a category, which it gives the parent "none".
      categories_[id].is_root = parent->text() == "none";
      if (!categories_[id].is_root) parents_.insert(tidy_name(parent->text()));
    }
    std::vector<std::string> names;
    if (const auto keypoints = category.find("keypoints"))
      keypoints->for_each(
          [&](const JsonValue& one) { names.push_back(one.is_text() ? std::string(one.text()) : one.json()); });
    if (names.size() > kMostKeypoints) category["keypoints"].reject("up to 1000 names");
    if (std::ssize(names) <= dataset_.keypoints.count) return;
    dataset_.keypoints = {};
    dataset_.keypoints.set_names(std::move(names));
  }

  void add_image(const JsonValue& image, const PictureLocator& locate) {
    if (!images_.emplace(key_of(image["id"]), images_.size()).second)
      fail("{} has the id {}, which an earlier one has too", image.place(), image["id"].json());
    Example& example = dataset_.training.examples.emplace_back(
        Example{.file = with_slashes(image["file_name"].text()), .id = image["id"].json()});
    example.faulty = !findings_.attempt([&] {
      const auto side = [&](const char* key) { return image.find(key) ? image[key].number() : 0; };
      locate(example);
      example.labelled_size = example.size.width > 0 && side("width") < 1
                                  ? example.size
                                  : stated_size(side("width"), side("height"), example);
    });
  }

  void add_annotation(const JsonValue& annotation) {
    const auto image = images_.find(key_of(annotation["image_id"]));
    if (image == images_.end()) {
      return findings_.fault("{} has the image_id {}, which is not among the images", annotation.place(),
                             annotation["image_id"].json());
    }
    Example& example = dataset_.training.examples[image->second];
    if (example.labelled_size.width > 0 && !findings_.attempt([&] { add_label(annotation, example); }))
      example.faulty = true;
  }

  void add_label(const JsonValue& annotation, Example& example) {
    const auto category = categories_.find(annotation["category_id"].integer());
    if (category == categories_.end()) annotation["category_id"].reject("the id of one of the categories");
    category->second.occurs = true;
    Instance label = Transform::to_pixels(example.labelled_size).undo(read_label(annotation, example.labelled_size));
    label.class_id = category->second.number;
    if (!hints_.is_for_scoring) {
      if (label.box.area() == 0) return empty_.add(annotation.place());
      if (label.box = label.box.clipped(); label.box.area() <= 0)
        fail("{} lies outside its image of {}x{}; a bbox is [left, top, width, height] in pixels", annotation.place(),
             example.labelled_size.width, example.labelled_size.height);
    }
    example.instances.push_back(std::move(label));
  }

  /// In pixels.
  Instance read_label(const JsonValue& annotation, Size size) {
    Instance label;
    if (const auto crowd = annotation.find("iscrowd")) label.crowd = crowd->flag();
    if (const auto segmentation = annotation.find("segmentation"))
      label.outline = read_segmentation(*segmentation, size);
    const auto bbox = label.outline.empty() ? annotation["bbox"] : annotation.find("bbox");
    const std::vector<float> box = bbox ? bbox->numbers() : std::vector<float>();
    if (box.empty() && !label.outline.empty()) {
      label.box = bounds_of(label.outline);
    } else {
      if (box.size() != 4 || box[2] < 0 || box[3] < 0) bbox->reject("[left, top, width, height], with a positive size");
      label.box = CentredBox::from({box[0], box[1], box[2], box[3]});
    }
    const auto attributes = annotation.find("attributes");
    if (const auto rotation = attributes ? attributes->find("rotation") : std::nullopt;
        rotation && rotation->number() != 0 && label.outline.empty()) {
      // CVAT's way to give a rotated box.
      label.outline = {{corners_of(label.box, rotation->number() * std::numbers::pi / 180)}};
      label.box = bounds_of(label.outline);
    }
    if (const auto keypoints = annotation.find("keypoints")) read_keypoints(*keypoints, label);
    if (const auto area = annotation.find("area"); area && !label.keypoints.empty())
      label.area = static_cast<float>(area->number());
    return label;
  }

  void read_keypoints(const JsonValue& field, Instance& label) {
    const std::vector<float> numbers = field.numbers();
    if (numbers.size() % 3 != 0 || numbers.size() / 3 > kMostKeypoints)
      field.reject("x, y and a visibility for each of up to 1000 keypoints");
    for (std::size_t i = 0; i < numbers.size(); i += 3)
      label.keypoints.push_back(numbers[i + 2] > 0 ? Keypoint{{numbers[i], numbers[i + 1]},
                                                              std::min(std::ceil(numbers[i + 2]), kVisibleKeypoint)}
                                                   : Keypoint());
    KeypointLayout& layout = dataset_.keypoints;
    if (!layout.names.empty() && std::ssize(label.keypoints) > layout.count)
      field.reject(fmt::format("the {} keypoints that its category names", layout.count));
    layout.count = std::max(layout.count, static_cast<int>(label.keypoints.size()));
  }

  /// Leaves out the categories that only stand for a group or for the background.
  void name_classes() {
    std::vector<int> places;
    std::map<std::string, int> by_name;
    for (const auto& [id, category] : categories_) {
      const std::string name = category.name.empty() ? std::to_string(category.number) : category.name;
      const bool is_placeholder =
          (category.is_root && parents_.contains(name)) || name == "_background_" || name == "__background__";
      places.push_back(is_placeholder && !category.occurs ? -1 : by_name.emplace(name, by_name.size()).first->second);
      if (places.back() != std::ssize(dataset_.names)) continue;
      dataset_.names.push_back(name);
      dataset_.category_ids[name] = id;
    }
    dataset_.renumber_classes(places);
  }

  const DataHints& hints_;
  Findings& findings_;
  Dataset dataset_;
  std::map<Index, Category> categories_;
  std::set<std::string> parents_;
  std::unordered_map<std::string, std::size_t> images_;
  Tally empty_;
};

}  // namespace

bool is_coco(const JsonValue& root) { return root.find("images") && root.find("categories"); }

Dataset read_coco(const JsonValue& root, const PictureLocator& locate, const DataHints& hints, Findings& findings) {
  if (!is_coco(root))
    fail("{}: is not COCO's JSON with images, annotations and categories; for LabelMe's files, give their folder",
         root.key());
  return CocoReader(root.key(), hints, findings).read(root, locate);
}

void label_from_coco(Dataset& dataset, const fs::path& file, const DataHints& hints, Findings& findings) {
  std::map<std::string, Example*> wanted;
  for (Example& example : dataset.validation.examples) wanted[fs::path(example.file).filename()] = &example;
  const auto locate = [&](Example& example) {
    example.file = fs::path(example.file).filename();
    // Only its own pictures need a size.
    example.size = wanted.contains(example.file) ? wanted[example.file]->size : Size{1, 1};
  };
  Dataset coco = read_coco(JsonDocument(file).root(), locate, hints, findings);
  const auto count = static_cast<int>(coco.names.size());
  if (!hints.known_names.empty() && coco.names != numbered_names(count)) {
    match_classes(coco, hints.known_names, "the model", findings);
  } else if (count != hints.classes) {
    fail("{}: has {} categories, but the model has {} classes", file, count, hints.classes.value_or(0));
  }

  std::map<std::string, const Example*> by_name;
  for (const Example& example : coco.training.examples) {
    if (!by_name.emplace(example.file, &example).second)
      fail("{}: two images are called {}; pictures are matched by name, so names must differ", file, example.file);
  }
  for (Example& example : dataset.validation.examples) {
    const fs::path name = fs::path(example.file).filename();
    const auto entry = by_name.find(name);
    if (entry == by_name.end())
      fail("{}: has no image called {}, but every validation picture must be listed", file, name);
    example.instances = entry->second->instances;
    example.id = entry->second->id;
  }
  dataset.names = std::move(coco.names);
  dataset.names_origin = file;
  dataset.category_ids = std::move(coco.category_ids);
  dataset.keypoints = std::move(coco.keypoints);
}

}  // namespace darkling
