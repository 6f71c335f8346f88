#include "formats/darknet/class_files.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "platform/whole_files.hpp"

namespace darkling {

Tree read_tree(const std::filesystem::path& path) {
  const std::string text = read_text(path);
  std::vector<int> parents;
  for (const Line& line : split_lines(text)) {
    const std::vector<std::string_view> words = split_words(line.text, " \t");
    const auto parent = words.size() < 2 ? std::nullopt : parse_integer(words.back());
    if (!parent || *parent < Tree::kNone || *parent >= std::ssize(parents)) {
      fail("{}:{}: found {}; expected a name, then its parent: -1, or an earlier class counted from 0", path,
           line.number, excerpt(line.text));
    }
    parents.push_back(static_cast<int>(*parent));
  }
  if (parents.empty()) fail("{}: is empty; expected a line of \"name parent\" for each class", path);
  return Tree(std::move(parents));
}

std::vector<int> read_class_map(const std::filesystem::path& path, int classes) {
  const std::string text = read_text(path);
  std::vector<int> map;
  for (const Line& line : split_lines(text)) {
    const auto id = parse_integer(line.text);
    if (!id || *id < 0 || *id >= classes)
      fail("{}:{}: found {}; expected a class from 0 to {}", path, line.number, excerpt(line.text), classes - 1);
    map.push_back(static_cast<int>(*id));
  }
  return map;
}

}  // namespace darkling
