// A text file with the path of a picture on each line.
#include "data/importers/importer.hpp"

namespace darkling {
namespace {

bool is_picture_list(DataSource& source) {
  if (extension_of(source.path) != ".txt") return extension_of(source.path) == ".list";
  const std::string text = read_text(source.path);
  const std::vector<Line> lines = split_lines(text);
  const auto first = std::ranges::find_if(lines, [](const Line& line) { return !line.text.starts_with('#'); });
  return first == lines.end() || has_picture_extension(unquote(first->text));
}

ImportedSet read_picture_list(DataSource& source) {
  ImportedSet set = {.label_files = LabelFiles()};
  set.subsets.examples[Subset::train] = gather_examples(source.path, source.findings);
  return set;
}

}  // namespace

const Importer kPictureList = {is_picture_list, read_picture_list};

std::vector<Example> gather_examples(const fs::path& source, Findings& findings) {
  std::vector<Example> examples;
  if (is_folder(source)) {
    for (const fs::path& picture : pictures_among(list_tree(source), findings.warner())) examples.push_back({picture});
  } else {
    for (const auto& [path, line] : read_list(source, findings.warner())) {
      examples.push_back({.file = path, .faulty = !is_file(path)});
      if (!examples.back().faulty) continue;
      findings.fault("{}:{}: there is no picture {}, in the working folder or near this list", source, line, path);
    }
  }
  if (examples.empty()) fail("{}: holds no pictures", source);
  return examples;
}

}  // namespace darkling
