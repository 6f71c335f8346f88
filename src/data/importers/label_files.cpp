#include "data/importers/label_files.hpp"
#include <unordered_set>
#include "data/importers/class_names.hpp"
#include "data/importers/lists.hpp"
#include "data/importers/split.hpp"

namespace darkling {
namespace {

fs::path absolute_form(const fs::path& path) {
  std::error_code ignored;
  const fs::path whole = fs::absolute(path.empty() ? "." : path, ignored).lexically_normal();
  return whole.has_filename() ? whole : whole.parent_path();
}

std::string listed_name(const fs::path& file) { return file.stem().native() + extension_of(file); }

bool holds_labels(const fs::path& file, const LabelImporter& format) {
  std::string start;
  Findings ignored;
  return !is_names_file(file) &&
         ignored.attempt([&] { start = decode_text(InputFile(file).peek(kProbeBytes), file); }) && format.probe(start);
}

/// Label Studio puts eight hexadecimal digits before the names of the files that are uploaded to it.
std::string without_hash(const std::string& stem) {
  constexpr std::size_t kDigits = 8;
  if (stem.find_first_not_of("0123456789abcdef") != kDigits) return stem;
  return stem.substr(std::min(stem.find_first_not_of("-_", kDigits), stem.size()));
}

}  // namespace

const std::vector<const LabelFiles::Listing*>& LabelFiles::listings_for(std::string_view pictures) {
  const auto [entry, is_new] = listings_for_.try_emplace(std::string(pictures));
  std::vector<const Listing*>& found = entry->second;
  if (!is_new) return found;
  const fs::path folder = pictures;
  const auto add = [&](const fs::path& candidate) {
    if (!is_folder(absolute_form(candidate))) return;
    const auto [listing, is_unread] = listings_.try_emplace(absolute_form(candidate));
    for (const fs::path& file : is_unread ? list_folder(candidate) : std::vector<fs::path>())
      listing->second.emplace(listed_name(file), file);
    found.push_back(&listing->second);
  };
  const auto add_siblings = [&](const fs::path& of, const fs::path& below) {
    for (const char* name : {"labels", "Labels", "annotations", "Annotations"}) add(of.parent_path() / name / below);
  };
  fs::path below;
  for (fs::path above = absolute_form(folder); above.has_filename(); above = above.parent_path()) {
    const std::string name = lower_case(above.filename().native());
    if (name == "images" || name == "jpegimages") add_siblings(above, below);
    below = above.filename() / below;
  }
  add(folder);
  if (!subset_named(folder.filename().native())) add_siblings(absolute_form(folder), {});
  return found;
}

std::string_view LabelFiles::find(const fs::path& picture, const LabelImporter& format) {
  const std::string_view whole = picture.native();
  const std::size_t start = whole.rfind('/') + 1;
  const std::string_view name = whole.substr(start);
  for (const Listing* listing : listings_for(whole.substr(0, std::max<std::size_t>(start, 1) - 1))) {
    for (const std::string_view stem : {name.substr(0, name.rfind('.')), name}) {
      if (const auto found = listing->find(std::string(stem).append(format.extension)); found != listing->end())
        return found->second;
    }
  }
  return {};
}

std::vector<fs::path> LabelFiles::unmatched(const LabelImporter& format) {
  std::vector<fs::path> near;
  for (const auto& [folder, listing] : listings_) {
    for (const auto& [name, file] : listing) {
      if (tree_.empty()) near.emplace_back(file);
    }
  }
  const std::span<const fs::path> all = tree_.empty() ? near : tree_;
  std::unordered_set<std::string_view> claimed;
  for (const fs::path& file : all) {
    if (has_picture_extension(file)) claimed.insert(find(file, format));
  }
  std::vector<fs::path> left;
  for (const fs::path& file : all) {
    if (extension_of(file) != format.extension || claimed.contains(file.native())) continue;
    // Its folder may have been listed under another spelling.
    const auto listing = listings_.find(absolute_form(file.parent_path()));
    const bool is_claimed = listing != listings_.end() && claimed.contains(listing->second[listed_name(file)]);
    if (!is_claimed && holds_labels(file, format)) left.push_back(file);
  }
  std::ranges::sort(left);
  return left;
}

const LabelImporter* LabelFiles::choose_importer(std::span<const fs::path> pictures) {
  for (const LabelImporter* format : label_importers()) {
    const auto is_labelled = [&](const fs::path& picture) {
      const std::string_view file = find(picture, *format);
      return !file.empty() && (format->trusts_extension || holds_labels(file, *format));
    };
    if (std::ranges::any_of(pictures, is_labelled)) return format;
  }
  for (const LabelImporter* format : label_importers()) {
    if (!unmatched(*format).empty()) return format;
  }
  return nullptr;
}

std::vector<std::string> LabelFiles::pair(std::span<const fs::path> pictures, const LabelImporter& format,
                                          Findings& findings) {
  std::vector<std::string> files(pictures.size());
  std::map<std::string, std::vector<std::size_t>> unlabelled;
  std::unordered_map<std::string_view, std::size_t> owners;
  Tally shared;
  for (std::size_t i = 0; i < pictures.size(); ++i) {
    files[i] = find(pictures[i], format);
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
  for (const fs::path& file : unmatched(format)) {
    const auto same_stem = unlabelled.find(file.stem());
    if (same_stem == unlabelled.end()) {
      if (const auto renamed = unlabelled.find(without_hash(file.stem())); renamed != unlabelled.end())
        findings.fault("{}: has no label file, but {} seems to be meant for it; remove the prefix from that name",
                       pictures[renamed->second.front()], file);
      else
        orphans.add(file.native());
      continue;
    }
    std::vector<std::size_t> fitting = same_stem->second;
    if (fitting.size() > 1)
      std::erase_if(fitting,
                    [&](std::size_t i) { return subset_of_path(pictures[i], {}) != subset_of_path(file, {}); });
    const std::size_t i = fitting.empty() ? same_stem->second.front() : fitting.front();
    if (fitting.size() != 1) {
      findings.fault("{}: could be for {} or {}; put it beside its picture", file, pictures[i],
                     pictures[same_stem->second.back()]);
    } else if (!files[i].empty()) {
      findings.fault("{}: its labels could be {} or {}; put the right ones beside it", pictures[i], files[i], file);
    } else {
      files[i] = file;
      assumed.add(file.native());
    }
  }
  findings.warn(assumed, "lies apart from the pictures, and is taken for the one of the same name");
  findings.warn(orphans, "is a label file without a picture");
  return files;
}

void LabelFiles::read(Dataset& dataset, const DataHints& hints, Findings& findings) {
  std::vector<Example*> examples;
  std::vector<fs::path> pictures;
  dataset.for_each_example([&](Example& example) {
    if (example.faulty) return;
    examples.push_back(&example);
    pictures.emplace_back(example.file);
  });
  if (pictures.empty()) return;
  const LabelImporter* format = choose_importer(pictures);
  const std::size_t earlier_faults = findings.faults.size();
  std::vector<std::string> paired = format == nullptr ? std::vector<std::string>() : pair(pictures, *format, findings);

  std::vector<LabelFile> labelled;
  Tally unlabelled;
  for (std::size_t i = 0; i < paired.size(); ++i)
    paired[i].empty() ? unlabelled.add(pictures[i].native()) : labelled.push_back({examples[i], std::move(paired[i])});
  if (labelled.empty() && findings.faults.size() > earlier_faults) findings.raise({});
  if (labelled.empty()) {
    throw NoLabels(
        fmt::format("{}: has no label file, nor has any other picture; expected a .txt, .xml or .json of the same name "
                    "beside it or under labels/, or a COCO file",
                    pictures.front()));
  }
  findings.warn(unlabelled, "has no label file, and counts as showing nothing");

  if (!hints.names.empty()) use_names(dataset, hints.names);
  std::vector<fs::path> folders(listings_.size());
  std::ranges::transform(listings_, folders.begin(), [](const auto& entry) { return entry.first; });
  const fs::path root = is_folder(dataset.source) ? dataset.source : dataset.source.parent_path();
  if (dataset.names.empty()) find_names(dataset, root, folders, findings);
  format->read(labelled, dataset, hints, findings);
}

}  // namespace darkling
