#include "label/class_list.hpp"

#include "data/importers/class_names.hpp"
#include "data/importers/lists.hpp"
#include "http/json.hpp"
#include "platform/whole_files.hpp"

namespace darkling::label {
namespace {

bool is_yaml(const fs::path& file) { return extension_of(file) == ".yaml" || extension_of(file) == ".yml"; }

/// Replaces `names` and `nc`. It works on the text, so that the rest and its comments stay.
std::string with_yaml_names(std::string_view yaml, const std::vector<std::string>& names) {
  std::string text;
  bool is_in_names = false;
  for (const std::string_view line : split(yaml.substr(0, yaml.find_last_not_of('\n') + 1), '\n')) {
    if (line.find_first_of(" \t-#]}") != 0 && !line.empty()) is_in_names = line.starts_with("names:");
    if (is_in_names && !line.starts_with('#')) continue;
    text += line.starts_with("nc:") ? fmt::format("nc: {}\n", names.size()) : std::string(line) + '\n';
  }
  text += "names:\n";
  // JSON's strings are YAML's too.
  for (std::size_t k = 0; k < names.size(); ++k) text += fmt::format("  {}: {}\n", k, http::Json(names[k]).dump());
  return text;
}

}  // namespace

ClassList::ClassList(const OpenedSet& set) {
  const std::set<int> used = classes_in_use(set.dataset);
  numbered_ = used.empty() || set.dataset.labels == LabelLevel::picture ? 0 : *used.rbegin() + 1;
  Dataset named = {.names_origin = set.dataset.names_origin};
  if (!is_file(named.names_origin)) find_names(named, set.folder, {});
  const bool is_writable = is_file(named.names_origin) && extension_of(named.names_origin) != ".json";
  files_ = {is_writable ? absolute_form(named.names_origin) : set.folder / "classes.txt"};
  if (!is_really_within(files_[0], set.folder))
    fail("{}: names the classes, but lies outside {}; give a folder that holds both", files_[0], set.folder);
  // A file that is only read is outranked by one that is written.
  if (!is_writable && is_file(named.names_origin))
    write_file(files_[0], join(read_any_names(named.names_origin), "\n") + '\n');
  // Tools leave copies of the list in each folder, and training refuses those that disagree.
  const std::vector<std::string> own = names();
  for (const fs::path& file : list_tree(set.folder)) {
    if (file == files_[0] || extension_of(file) == ".json" || (!is_names_file(file) && extension_of(file) != ".names"))
      continue;
    Findings().attempt([&] {
      const std::vector<std::string> other = read_any_names(file);
      if (!other.empty() && std::ranges::mismatch(other, own).in1 == other.end() && is_really_within(file, set.folder))
        files_.push_back(file);
    });
  }
}

std::vector<std::string> ClassList::names() const {
  std::vector<std::string> names;
  if (is_file(files_[0]) && !trim(read_text(files_[0])).empty()) names = read_any_names(files_[0]);
  return names.empty() ? numbered_names(numbered_) : names;
}

void ClassList::set_name(std::size_t id, std::string_view name) {
  constexpr std::size_t kLongestName = 200;
  if (trim(name).empty() || name.size() > kLongestName) fail("a class needs a name, of at most {} bytes", kLongestName);
  std::vector<std::string> all = names();
  if (id > all.size()) fail("there is no class {}", id);
  const std::string tidy = tidy_name(name);
  if (const int twin = indices_among({tidy}, all)[0]; twin >= 0 && static_cast<std::size_t>(twin) != id)
    fail("there is a class called {} already", excerpt(all[twin]));
  all.resize(std::max(all.size(), id + 1));
  all[id] = tidy;
  write(all);
}

void ClassList::remove_last() {
  std::vector<std::string> all = names();
  all.pop_back();
  write(all);
}

void ClassList::write(const std::vector<std::string>& names) const {
  for (const fs::path& file : files_)
    write_file(file, is_yaml(file) ? with_yaml_names(read_text(file), names) : join(names, "\n") + '\n');
}

}  // namespace darkling::label
