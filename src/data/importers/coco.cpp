#include "data/importers/coco.hpp"
#include <set>
#include <unordered_map>
#include "data/audit.hpp"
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

/// With what `convert` adds to a category.
KeypointLayout read_coco_layout(const JsonValue& category, std::vector<std::string> names) {
  KeypointLayout layout;
  layout.set_names(std::move(names));
  if (const auto skeleton = category.find("skeleton"); skeleton && skeleton->is_list()) {
    skeleton->for_each([&](const JsonValue& edge) {
      if (edge.size() != 2 || !edge.front().is_number()) return;
      const std::vector<Index> ends = edge.integers();
      layout.edges.push_back({static_cast<int>(ends[0]), static_cast<int>(ends[1])});
    });
  }
  if (const auto flip = category.find("flip_idx")) {
    const std::vector<Index> partners = flip->integers();
    layout.flip.assign(partners.begin(), partners.end());
  }
  if (const auto sigmas = category.find("kpt_oks_sigmas")) layout.sigmas = sigmas->numbers();
  require_sound_layout(layout, category.place());
  return layout;
}

class CocoReader {
 public:
  CocoReader(std::string_view file, const DataHints& hints, Findings& findings) : hints_(hints), findings_(findings) {
    dataset_.source = dataset_.names_origin = file;
  }

  Dataset read(const JsonValue& root, const PictureLocator& locate) && {
    root["categories"].for_each([&](const JsonValue& category) { add_category(category); });
    read_images(root["images"], locate);
    int number = 0;
    for (auto& [id, category] : categories_) category.number = number++;
    if (const auto annotations = root.find("annotations"))
      annotations->for_each([&](const JsonValue& annotation) { add_annotation(annotation); });
    constexpr double kManyBoxes = 0.25;
    if (two_corners_.is_strong(kManyBoxes))
      fail("{}: this bbox, like the others, seems to hold two corners; expected [left, top, width, height]",
           two_corners_.better.first);
    if (fractions_.is_strong(1))
      fail("{}: this bbox, like the others, seems to be in fractions; expected [left, top, width, height] in pixels",
           fractions_.better.first);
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
    KeypointLayout& layout = dataset_.keypoints;
    const bool varies = layout.varies_by_class || (!names.empty() && layout.count > 0 && names != layout.names);
    if (std::ssize(names) > layout.count) layout = read_coco_layout(category, std::move(names));
    layout.varies_by_class = varies;
  }

  void read_images(const JsonValue& images, const PictureLocator& locate) {
    std::vector<Example>& examples = dataset_.training.examples;
    std::vector<std::array<double, 2>> sides;
    images.for_each([&](const JsonValue& image) {
      if (!images_.emplace(key_of(image["id"]), images_.size()).second)
        fail("{} has the id {}, which an earlier one has too", image.place(), image["id"].json());
      examples.push_back({.file = with_slashes(image["file_name"].text()), .id = image["id"].json()});
      const auto side = [&](const char* key) { return image.find(key) ? image[key].number() : 0; };
      sides.push_back({side("width"), side("height")});
    });
    locate(examples);
    for (std::size_t i = 0; i < examples.size(); ++i) {
      Example& example = examples[i];
      const auto measure = [&] {
        example.labelled_size =
            example.size.width > 0 && sides[i][0] < 1 ? example.size : stated_size(sides[i][0], sides[i][1], example);
      };
      example.faulty = example.faulty || !findings_.attempt(measure);
    }
  }

  void add_annotation(const JsonValue& annotation) {
    const auto image = images_.find(key_of(annotation["image_id"]));
    if (image == images_.end()) {
      return findings_.fault("{} has the image_id {}, which is not among the images", annotation.place(),
                             annotation["image_id"].json());
    }
    Example& example = dataset_.training.examples[image->second];
    if (!findings_.attempt([&] { add_label(annotation, example); })) example.faulty = true;
  }

  /// In pixels, as it is written.
  void weigh_box(const JsonValue& annotation, const Box& box, Size size) {
    constexpr float kSlack = 1.02f;
    const auto place = [&] { return annotation.place(); };
    const auto reach = [&](float right, float bottom) {
      return std::max(right / static_cast<float>(size.width), bottom / static_cast<float>(size.height));
    };
    const auto area = annotation.find("area");
    const double between_corners = double{box.width - box.left} * (box.height - box.top);
    const bool has_that_area =
        area && area->is_number() && box.left + box.top > 1 && std::abs(area->number() - between_corners) < 1;
    two_corners_.add(box.left < box.width && box.top < box.height && reach(box.width, box.height) <= kSlack,
                     has_that_area || reach(box.left + box.width, box.top + box.height) > kSlack, place);
    fractions_.add(std::max({box.left, box.top, box.width, box.height}) <= 1, box.width * box.height < 1, place);
  }

  void add_label(const JsonValue& annotation, Example& example) {
    const auto category = categories_.find(annotation["category_id"].integer());
    if (category == categories_.end()) annotation["category_id"].reject("the id of one of the categories");
    category->second.occurs = true;
    const Size size = example.labelled_size;
    if (size.width == 0) return;
    Instance label = read_label(annotation, size);
    // What a tool leaves of an object that was rubbed out.
    if (label.box.width == 0 && label.box.height == 0) return empty_.add(annotation.place());
    weigh_box(annotation, label.box.unclipped_in_pixels({1, 1}), size);
    label = Transform::to_pixels(size).undo(std::move(label));
    label.class_id = category->second.number;
    require_drawn_upright(label.box, example);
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
    const auto attributes = annotation.find("attributes");
    const auto attribute = [&](const char* key) { return attributes ? attributes->find(key) : std::nullopt; };
    const auto segmentation = annotation.find("segmentation");
    if (segmentation) label.outline = read_segmentation(*segmentation, size);
    // CVAT, which gives every shape this attribute, sets iscrowd just to say that a mask is in run lengths.
    const bool is_brushed = segmentation && segmentation->is_object() && attribute("occluded");
    if (const auto crowd = annotation.find("iscrowd")) label.crowd = crowd->flag() && !is_brushed;
    if (const auto difficult = attribute("difficult")) label.difficult = difficult->json() == "true";
    const auto bbox = label.outline.empty() ? annotation["bbox"] : annotation.find("bbox");
    const std::vector<float> box = bbox ? bbox->numbers() : std::vector<float>();
    if (box.empty() && !label.outline.empty()) {
      label.box = bounds_of(label.outline);
    } else {
      if (box.size() != 4 || box[2] < 0 || box[3] < 0) bbox->reject("[left, top, width, height], with a positive size");
      label.box = CentredBox::from({box[0], box[1], box[2], box[3]});
    }
    if (const auto rotation = attribute("rotation"); rotation && rotation->number() != 0 && label.outline.empty()) {
      // CVAT's way to give a rotated box.
      label.outline = {{corners_of(label.box, in_radians(rotation->number()))}};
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
  Doubt two_corners_;
  Doubt fractions_;
};

bool is_coco(const JsonValue& root) { return root.find("images") && root.find("categories"); }

bool looks_like_coco(const fs::path& file, std::string_view ends) {
  const bool has_categories = mentions_any(ends, {"\"categories\""});
  if (has_categories && mentions_any(ends, {"\"images\""})) return true;
  return (has_categories || mentions_any(ends, {"\"file_name\""})) && is_coco(JsonDocument(file).root());
}

Dataset read_coco(const fs::path& file, const PictureLocator& locate, const DataHints& hints, Findings& findings) {
  const JsonDocument json(file);
  if (!is_coco(json.root())) reject_as_coco(json.root());
  return CocoReader(path_text(file), hints, findings).read(json.root(), locate);
}

}  // namespace

const ManifestFormat kCocoManifest = {".json", looks_like_coco, read_coco};

void reject_as_coco(const JsonValue& root) {
  fail(
      "{}: is not COCO's JSON with images, annotations and categories, nor Label Studio's or VIA's; for LabelMe's "
      "files, give their folder",
      root.key());
}

void label_from_coco(Dataset& dataset, const fs::path& file, const DataHints& hints, Findings& findings) {
  std::map<std::string, Example*> wanted;
  for (Example& example : dataset.validation.examples) {
    const Example* first = wanted.emplace(path_text(fs::path(example.file).filename()), &example).first->second;
    if (!is_same_file(first->file, example.file) && first->file != example.file)
      fail("{} and {} have the same name, by which pictures are matched with {}", first->file, example.file, file);
  }
  const auto locate = [&](std::span<Example> examples) {
    for (Example& example : examples) {
      example.file = path_text(fs::path(example.file).filename());
      example.faulty = !wanted.contains(example.file);
      if (!example.faulty) example.size = wanted[example.file]->size;
    }
  };
  Dataset coco = read_coco(file, locate, hints, findings);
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
    const auto entry = by_name.find(path_text(name));
    if (entry == by_name.end())
      fail("{}: has no image called {}, but every validation picture must be listed", file, name);
    example.instances = entry->second->instances;
    example.id = entry->second->id;
    example.labelled_size = entry->second->labelled_size;
  }
  dataset.names = std::move(coco.names);
  dataset.names_origin = path_text(file);
  dataset.category_ids = std::move(coco.category_ids);
  dataset.keypoints = std::move(coco.keypoints);
  refuse_stretched_labels(dataset, findings);
}

}  // namespace darkling
