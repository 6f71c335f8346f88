// A text file with the path of a picture on each line.
#include "data/importers/importer.hpp"
#include "data/importers/own_outputs.hpp"

namespace darkling {
namespace {

bool is_picture_list(DataSource& source) {
  if (extension_of(source.path) != ".txt") return extension_of(source.path) == ".list";
  const std::string text = decode_text(read_file(source.path), source.path);
  const std::vector<Line> lines = split_lines(text);
  const auto first = std::ranges::find_if(lines, [](const Line& line) { return !line.text.starts_with('#'); });
  return first == lines.end() || has_picture_extension(unquote(first->text));
}

ImportedSet read_picture_list(DataSource& source) {
  ImportedSet set = {.label_files = LabelFiles()};
  set.subsets.examples[Subset::train] = gather_examples(source.path, {}, source.findings);
  if (!set.subsets.has(Subset::train)) fail("{}: holds no pictures", source.path);
  return set;
}

}  // namespace

const Importer kPictureList = {is_picture_list, read_picture_list};

std::vector<Example> gather_examples(const fs::path& source, const fs::path& fence, Findings& findings) {
  std::vector<Example> examples;
  if (is_folder(source)) {
    for (const fs::path& picture : pictures_among(list_data(source, findings.warner()), findings.warner()))
      examples.push_back({path_text(picture)});
    return examples;
  }
  for (const auto& [path, line, is_found] : read_list(source, findings.warner(), fence)) {
    examples.push_back({.file = path_text(path), .faulty = !is_found});
    if (!is_found)
      findings.fault("{}:{}: there is no picture {} {}", source, line, path,
                     PathFinder(source, {}, fence).whereabouts());
  }
  return examples;
}

}  // namespace darkling
