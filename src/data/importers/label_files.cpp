#include "data/importers/label_files.hpp"
#include <algorithm>
#include <unordered_set>
#include "base/text.hpp"
#include "data/importers/class_names.hpp"
#include "data/importers/labels.hpp"
#include "data/importers/lists.hpp"
#include "data/importers/parts.hpp"
#include "platform/files.hpp"
#include "platform/whole_files.hpp"

namespace darkling {
namespace {

constexpr std::array kLabelExtensions = {".txt", ".xml", ".json"};

std::filesystem::path absolute_form(const std::filesystem::path& path) {
  std::error_code ignored;
  const std::filesystem::path whole = std::filesystem::absolute(path.empty() ? "." : path, ignored).lexically_normal();
  return whole.has_filename() ? whole : whole.parent_path();
}

bool holds_labels(const std::filesystem::path& file) {
  std::string start;
  Findings ignored;
  if (is_names_file(file) || !ignored.attempt([&] { start = decode_text(InputFile(file).peek(1 << 16), file); }))
    return false;
  if (extension_of(file) == ".xml")
    return start.find("<annotation>") != std::string::npos || start.find("<annotation ") != std::string::npos;
  if (extension_of(file) == ".json")
    return start.find("\"shapes\"") != std::string::npos && start.find("\"categories\"") == std::string::npos;
  return looks_like_labels(trim(start).substr(0, trim(start).find('\n')));
}

/// Label Studio puts eight hexadecimal digits before the names of the files that are uploaded to it.
std::string without_hash(const std::string& stem) {
  constexpr std::size_t kDigits = 8;
  if (stem.find_first_not_of("0123456789abcdef") != kDigits) return stem;
  return stem.substr(std::min(stem.find_first_not_of("-_", kDigits), stem.size()));
}

}  // namespace

const std::vector<const LabelFiles::Listing*>& LabelFiles::homes_of(std::string_view pictures) {
  const auto [entry, is_new] = homes_.try_emplace(std::string(pictures));
  std::vector<const Listing*>& homes = entry->second;
  if (!is_new) return homes;
  const std::filesystem::path folder = pictures;
  const auto add = [&](const std::filesystem::path& home) {
    if (!is_folder(absolute_form(home))) return;
    const auto [listing, is_unread] = listings_.try_emplace(absolute_form(home));
    for (const std::filesystem::path& file : is_unread ? list_folder(home) : std::vector<std::filesystem::path>())
      listing->second.emplace(file.stem().native() + extension_of(file), file);
    homes.push_back(&listing->second);
  };
  const auto add_siblings = [&](const std::filesystem::path& of, const std::filesystem::path& below) {
    for (const char* name : {"labels", "Labels", "annotations", "Annotations"}) add(of.parent_path() / name / below);
  };
  std::filesystem::path below;
  for (std::filesystem::path above = absolute_form(folder); above.has_filename(); above = above.parent_path()) {
    const std::string name = lower_case(above.filename().native());
    if (name == "images" || name == "jpegimages") add_siblings(above, below);
    below = above.filename() / below;
  }
  add(folder);
  if (!part_named(folder.filename().native())) add_siblings(absolute_form(folder), {});
  return homes;
}

std::string_view LabelFiles::find(const std::filesystem::path& picture, const std::string& extension) {
  const std::string_view whole = picture.native();
  const std::size_t start = whole.rfind('/') + 1;
  const std::string_view name = whole.substr(start);
  for (const Listing* home : homes_of(whole.substr(0, std::max<std::size_t>(start, 1) - 1))) {
    for (const std::string_view stem : {name.substr(0, name.rfind('.')), name}) {
      if (const auto found = home->find(std::string(stem) + extension); found != home->end()) return found->second;
    }
  }
  return {};
}

std::vector<std::filesystem::path> LabelFiles::strays(const std::string& extension) {
  std::vector<std::filesystem::path> near;
  for (const auto& [folder, listing] : listings_) {
    for (const auto& [name, file] : listing) {
      if (tree_.empty()) near.emplace_back(file);
    }
  }
  const std::span<const std::filesystem::path> all = tree_.empty() ? near : tree_;
  std::unordered_set<std::string_view> claimed;
  for (const std::filesystem::path& file : all) {
    if (has_picture_extension(file)) claimed.insert(find(file, extension));
  }
  std::vector<std::filesystem::path> left;
  for (const std::filesystem::path& file : all) {
    if (extension_of(file) != extension || claimed.contains(file.native())) continue;
    // Its folder may have been listed under another spelling.
    const auto listing = listings_.find(absolute_form(file.parent_path()));
    const bool is_claimed =
        listing != listings_.end() && claimed.contains(listing->second[file.stem().native() + extension]);
    if (!is_claimed && holds_labels(file)) left.push_back(file);
  }
  std::ranges::sort(left);
  return left;
}

std::string LabelFiles::choose_extension(std::span<const std::filesystem::path> pictures) {
  for (std::string extension : kLabelExtensions) {
    const auto is_labelled = [&](const std::filesystem::path& picture) {
      const std::string_view file = find(picture, extension);
      return !file.empty() && (extension != ".json" || holds_labels(file));
    };
    if (std::ranges::any_of(pictures, is_labelled)) return extension;
  }
  for (std::string extension : kLabelExtensions) {
    if (!strays(extension).empty()) return extension;
  }
  return {};
}

std::vector<std::string> LabelFiles::pair(std::span<const std::filesystem::path> pictures, const std::string& extension,
                                          Findings& findings) {
  std::vector<std::string> files(pictures.size());
  std::map<std::string, std::vector<std::size_t>> unlabelled;
  std::unordered_map<std::string_view, std::size_t> owners;
  Tally shared;
  for (std::size_t i = 0; i < pictures.size(); ++i) {
    files[i] = find(pictures[i], extension);
    if (files[i].empty()) {
      unlabelled[pictures[i].stem()].push_back(i);
    } else if (const std::size_t first = owners.emplace(files[i], i).first->second;
               first != i && pictures[first].filename() != pictures[i].filename()) {
      shared.add(fmt::format("{} serves {} and {}", files[i], pictures[first], pictures[i]));
    }
  }
  findings.warn(shared, "if they show different things, rename one");

  Tally assumed;
  Tally orphans;
  for (const std::filesystem::path& stray : strays(extension)) {
    const auto namesakes = unlabelled.find(stray.stem());
    if (const auto renamed = unlabelled.find(without_hash(stray.stem())); namesakes == unlabelled.end()) {
      if (renamed == unlabelled.end()) {
        orphans.add(stray.native());
      } else {
        findings.faults.push_back(
            fmt::format("{}: has no label file, but {} seems to be meant for it; remove the prefix from that name",
                        pictures[renamed->second.front()], stray));
      }
      continue;
    }
    std::vector<std::size_t> fitting = namesakes->second;
    if (fitting.size() > 1)
      std::erase_if(fitting, [&](std::size_t i) { return part_of_path(pictures[i], {}) != part_of_path(stray, {}); });
    const std::size_t i = fitting.empty() ? namesakes->second.front() : fitting.front();
    if (fitting.size() != 1) {
      findings.faults.push_back(fmt::format("{}: could be for {} or {}; put it beside its picture", stray, pictures[i],
                                            pictures[namesakes->second.back()]));
    } else if (!files[i].empty()) {
      findings.faults.push_back(
          fmt::format("{}: its labels could be {} or {}; put the right ones beside it", pictures[i], files[i], stray));
    } else {
      files[i] = stray;
      assumed.add(stray.native());
    }
  }
  findings.warn(assumed, "lies apart from the pictures, and is taken for the one of the same name");
  findings.warn(orphans, "is a label file without a picture");
  return files;
}

std::vector<std::filesystem::path> LabelFiles::folders() const {
  std::vector<std::filesystem::path> all;
  all.reserve(listings_.size());
  for (const auto& [folder, listing] : listings_) all.push_back(folder);
  return all;
}

}  // namespace darkling
