#include "data/importers/coco.hpp"

#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/text.hpp"
#include "platform/whole_files.hpp"

namespace darkling {
namespace fs = std::filesystem;
using Json = nlohmann::json;
namespace {

Json id_from_name(const fs::path& picture) {
  const std::string stem = picture.stem();
  const auto number = parse_integer(stem.substr(stem.rfind('_') + 1));
  return number ? Json(*number) : Json(stem);
}

}  // namespace

CocoAnnotations::CocoAnnotations(fs::path file, int classes) : file_(std::move(file)) {
  try {
    // Outlines are most of such a file, and are not needed.
    const Json root = Json::parse(read_text(file_), [](int /*depth*/, Json::parse_event_t event, const Json& value) {
      return event != Json::parse_event_t::key || value != "segmentation";
    });
    for (const Json& category : root.at("categories")) categories_.push_back(category.at("id"));
    std::ranges::sort(categories_);
    if (std::ssize(categories_) != classes)
      fail("{}: has {} categories, but the model has {} classes", file_, categories_.size(), classes);

    std::map<Index, Entry*> by_id;
    for (const Json& image : root.at("images")) {
      const Index id = image.at("id");
      const std::string name = fs::path(image.at("file_name").get<std::string>()).filename();
      const auto [entry, is_new] = entries_.emplace(name, Entry{id, {}});
      if (!is_new)
        fail("{}: two images are called {}; pictures are matched by name, so names must differ", file_, name);
      by_id[id] = &entry->second;
    }
    for (const Json& annotation : root.at("annotations")) {
      const Index image_id = annotation.at("image_id");
      const Index category_id = annotation.at("category_id");
      const auto category = std::ranges::find(categories_, category_id);
      if (!by_id.contains(image_id) || category == categories_.end()) {
        fail("{}: an annotation has image {} and category {}, but both must be listed", file_, image_id, category_id);
      }
      const Json crowd = annotation.value("iscrowd", Json(0));
      const auto [left, top, width, height] = annotation.at("bbox").get<std::array<float, 4>>();
      by_id[image_id]->truths.push_back({.class_id = static_cast<int>(category - categories_.begin()),
                                         .box = CentredBox::from({left, top, width, height}),
                                         .crowd = crowd.is_boolean() ? crowd.get<bool>() : crowd == 1});
    }
  } catch (const Json::exception& error) {
    fail("{}: is not COCO's JSON with images, annotations and categories: {}", file_, error.what());
  }
}

const CocoAnnotations::Entry& CocoAnnotations::entry_for(const fs::path& picture) const {
  const auto entry = entries_.find(picture.filename());
  if (entry == entries_.end())
    fail("{}: has no image called {}, but every validation picture must be listed", file_, picture.filename());
  return entry->second;
}

std::vector<Instance> CocoAnnotations::truths_in(const Example& example) const {
  std::vector<Instance> truths;
  for (const Instance& truth : entry_for(example.file).truths)
    truths.push_back(Transform::to_pixels(example.size).undo(truth));
  return truths;
}

void write_coco_results(const fs::path& file, std::span<const Example> examples, std::span<const Outcome> pictures,
                        const CocoAnnotations* annotations) {
  std::string text;
  for (std::size_t i = 0; i < pictures.size(); ++i) {
    const Json id = i >= examples.size()     ? Json(i)
                    : annotations != nullptr ? Json(annotations->entry_for(examples[i].file).id)
                                             : id_from_name(examples[i].file);
    for (const Instance& found : pictures[i].found) {
      const Box box = found.box.in_pixels(pictures[i].size);
      const Json result = {
          {"image_id", id},
          {"category_id", annotations != nullptr ? annotations->category_id(found.class_id) : found.class_id},
          {"bbox", {box.left, box.top, box.width, box.height}},
          {"score", found.score}};
      text += (text.empty() ? "\n" : ",\n") + result.dump(-1, ' ', false, Json::error_handler_t::replace);
    }
  }
  write_file(file, "[" + text + "\n]\n");
}

}  // namespace darkling
