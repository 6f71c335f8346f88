// Pascal VOC's XML, as labelImg and others write it.
#include <pugixml.hpp>

#include <algorithm>
#include <map>
#include <set>

#include "data/importers/lists.hpp"
#include "data/importers/sources.hpp"
#include "platform/whole_files.hpp"

namespace darkling {

namespace fs = std::filesystem;

namespace {

struct VocObject {
  std::string name;
  CentredBox box;
};

class VocFile {
 public:
  explicit VocFile(fs::path path) : path_(std::move(path)), text_(read_text(path_)) {
    const pugi::xml_parse_result result =
        document_.load_buffer(text_.data(), text_.size(), pugi::parse_default, pugi::encoding_utf8);
    if (!result) fail("{}: is not well-formed XML: {}", locate(result.offset), result.description());
    if (!document_.child("annotation")) fail("{}: has no <annotation>; expected Pascal VOC's labels", path_);
  }

  std::vector<VocObject> objects(const fs::path& picture, Findings& findings) const {
    constexpr std::size_t kMostObjects = 100'000;
    const pugi::xml_node root = document_.child("annotation");
    // Some tools write a size of 0, or none.
    double width = parse_real(trim(root.child("size").child_value("width"))).value_or(0);
    double height = parse_real(trim(root.child("size").child_value("height"))).value_or(0);
    if (width <= 0 || height <= 0) {
      const Image image = load_image(picture);
      width = image.width;
      height = image.height;
    }
    std::vector<VocObject> all;
    for (std::size_t count = 0; const pugi::xml_node object : root.children("object")) {
      if (++count > kMostObjects) fail("{}: is over the limit of 100,000 boxes in one file", path_);
      findings.attempt([&] { all.push_back(read_object(object, width, height)); });
    }
    return all;
  }

 private:
  std::string locate(std::ptrdiff_t offset) const {
    return fmt::format("{}:{}", path_, 1 + std::ranges::count(std::string_view(text_).substr(0, offset), '\n'));
  }

  VocObject read_object(const pugi::xml_node& object, double width, double height) const {
    const auto place = [&] { return locate(object.offset_debug()); };
    std::string name(trim(object.child_value("name")));
    std::ranges::replace(name, '\n', ' ');
    if (name.empty()) fail("{}: an <object> has no <name>", place());
    const auto edge = [&](const char* key) {
      const std::string_view written = trim(object.child("bndbox").child_value(key));
      const auto pixels = parse_real(written);
      if (!pixels)
        fail("{}: found {} as the <{}> of a <bndbox>; expected a number of pixels", place(), excerpt(written), key);
      return *pixels;
    };
    const std::array edges = {edge("xmin"), edge("ymin"), edge("xmax"), edge("ymax")};
    const auto fraction = [&](int i) {
      return static_cast<float>(std::clamp(edges[i] / (i % 2 == 0 ? width : height), 0.0, 1.0));
    };
    const CentredBox box = CentredBox::from_edges(fraction(0), fraction(1), fraction(2), fraction(3));
    if (box.width <= 0 || box.height <= 0) {
      fail(
          "{}: has a box from ({}, {}) to ({}, {}), which covers none of the {}x{} picture; each max must be above its "
          "min",
          place(), edges[0], edges[1], edges[2], edges[3], width, height);
    }
    return {name, box};
  }

  fs::path path_;
  std::string text_;
  pugi::xml_document document_;
};

void follow_image_sets(const fs::path& sets, const DataHints& hints, Dataset& dataset, Findings& findings) {
  const auto first_of = [&](std::initializer_list<const char*> names) {
    const auto* found = std::ranges::find_if(names, [&](const char* name) { return is_file(sets / name); });
    return found == names.end() ? fs::path() : sets / *found;
  };
  const fs::path validation =
      hints.wants_test_set ? first_of({"test.txt"}) : first_of({"val.txt", "valid.txt", "validation.txt"});
  const fs::path training = first_of({"train.txt", "trainval.txt"});
  if (training.empty() && validation.empty()) return;
  std::map<std::string, Example> by_name;
  for (Split* split : {&dataset.training, &dataset.validation}) {
    for (Example& example : std::exchange(split->examples, {})) by_name[fs::path(example.file).stem()] = example;
  }
  std::set<std::string> held_out;
  const auto take = [&](const fs::path& list, Split& split) {
    const std::string text = read_text(list);
    for (const Line& line : split_lines(text)) {
      auto found = by_name.find(std::string(line.text));
      if (found == by_name.end()) found = by_name.find(fs::path(line.text).stem());
      if (found == by_name.end()) {
        findings.faults.push_back(
            fmt::format("{}:{}: there is no picture called {}", list, line.number, excerpt(line.text)));
      } else if (&split == &dataset.validation ? held_out.insert(found->first).second
                                               : !held_out.contains(found->first)) {
        split.examples.push_back(found->second);
      }
    }
  };
  if (!validation.empty()) take(validation, dataset.validation);
  if (!training.empty()) return take(training, dataset.training);
  for (const auto& [name, example] : by_name) {
    if (!held_out.contains(name)) dataset.training.examples.push_back(example);
  }
}

}  // namespace

std::optional<fs::path> find_voc_file(const fs::path& picture) {
  const fs::path folder = picture.parent_path();
  for (const fs::path& home : {folder, folder / "../Annotations", folder / "../annotations"}) {
    for (const char* extension : {".xml", ".XML"}) {
      if (const fs::path file = (home / picture.stem()) += extension; is_file(file)) return file.lexically_normal();
    }
  }
  return std::nullopt;
}

void read_voc(const fs::path& folder, const DataHints& hints, Dataset& dataset, Findings& findings) {
  follow_image_sets(folder / "ImageSets/Main", hints, dataset, findings);
  dataset.has_labels = true;
  std::vector<std::pair<Example*, std::vector<VocObject>>> labelled;
  std::vector<const Example*> unlabelled;
  std::set<std::string> used;
  for (Split* split : {&dataset.training, &dataset.validation}) {
    for (Example& example : split->examples) {
      const auto file = find_voc_file(example.file);
      if (!file) {
        unlabelled.push_back(&example);
        continue;
      }
      const std::size_t faults = findings.faults.size();
      findings.attempt([&] { labelled.emplace_back(&example, VocFile(*file).objects(example.file, findings)); });
      example.faulty = findings.faults.size() > faults;
    }
  }
  if (!unlabelled.empty()) {
    tell(findings.warner(), "{} pictures have no XML file and count as showing nothing, such as {}", unlabelled.size(),
         unlabelled.front()->file);
  }
  for (const auto& [example, objects] : labelled) {
    for (const VocObject& object : objects) used.insert(object.name);
  }

  if (!hints.names.empty()) {
    use_names(dataset, hints.names);
  } else if (!hints.known_names.empty()) {
    dataset.names = hints.known_names;
    dataset.names_origin = "the model";
  } else if (dataset.names.empty()) {
    dataset.names.assign(used.begin(), used.end());
    dataset.names_origin = folder;
  }
  Index identity = 0;
  for (const auto& [example, objects] : labelled) {
    for (const auto& [name, box] : objects) {
      const auto known = std::ranges::find(dataset.names, name);
      if (known != dataset.names.end()) {
        example->instances.push_back({static_cast<int>(known - dataset.names.begin()), box, 1, identity++});
      } else if (!std::exchange(example->faulty, true)) {
        findings.faults.push_back(fmt::format("{}: has the class {}, but those of {} are {}",
                                              *find_voc_file(example->file), excerpt(name), dataset.names_origin,
                                              excerpt(join(dataset.names, ", "))));
      }
    }
  }
}

}  // namespace darkling
