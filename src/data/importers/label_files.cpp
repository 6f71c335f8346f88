#include "data/importers/label_files.hpp"
#include <unordered_set>
#include "data/importers/class_names.hpp"
#include "data/importers/lists.hpp"
#include "data/importers/manifests.hpp"

namespace darkling {
namespace {

std::string listed_name(const fs::path& file) { return path_text(file.stem()) + extension_of(file); }

bool holds_labels(const fs::path& file, const LabelImporter& format) {
  std::string start;
  Findings ignored;
  return !is_names_file(file) &&
         ignored.attempt([&] { start = decode_text(InputFile(file).peek(kProbeBytes), file); }) && format.probe(start);
}

/// Whether a label file lies beside a picture, or mirrors its folder of images.
bool is_home_of(std::string_view picture, std::string_view label) {
  const std::string name = lower_case(path_text(fs::path(picture).parent_path().filename()));
  return name == "images" || name == "jpegimages" ||
         absolute_form(folder_part(picture)) == absolute_form(folder_part(label));
}

}  // namespace

const std::vector<const LabelFiles::Listing*>& LabelFiles::listings_for(std::string_view pictures) {
  if (const auto known = listings_for_.find(pictures); known != listings_for_.end()) return known->second;
  std::vector<const Listing*>& found = listings_for_[std::string(pictures)];
  const fs::path folder = pictures;
  const auto add = [&](const fs::path& candidate) {
    if (!is_folder(absolute_form(candidate))) return;
    const auto [listing, is_unread] = listings_.try_emplace(absolute_form(candidate));
    for (const fs::path& file : is_unread ? list_folder(candidate) : std::vector<fs::path>()) {
      listing->second.by_name.emplace(listed_name(file), path_text(file));
      listing->second.by_folded_name.emplace(fold_case(listed_name(file)), path_text(file));
    }
    found.push_back(&listing->second);
  };
  const auto add_siblings = [&](const fs::path& of, const fs::path& below) {
    for (const char* name : {"labels", "Labels", "annotations", "Annotations", "labelTxt"})
      add(of.parent_path() / name / below);
  };
  fs::path below;
  for (fs::path above = absolute_form(folder); above.has_filename(); above = above.parent_path()) {
    const std::string name = lower_case(path_text(above.filename()));
    if (name == "images" || name == "jpegimages") add_siblings(above, below);
    below = above.filename() / below;
  }
  add(folder);
  if (!subset_named(path_text(folder.filename()))) add_siblings(absolute_form(folder), {});
  return found;
}

std::string_view LabelFiles::find(std::string_view picture, const LabelImporter& format) {
  const auto look_up = [&](std::string_view name, auto names) -> std::string_view {
    for (const Listing* listing : listings_for(folder_part(picture))) {
      for (const std::string_view stem : {name, name.substr(0, name.rfind('.'))}) {
        const auto found = (listing->*names).find(std::string(stem).append(format.extension));
        if (found != (listing->*names).end()) return found->second;
      }
    }
    return {};
  };
  const std::string_view name = picture.substr(picture.rfind('/') + 1);
  const std::string_view exact = look_up(name, &Listing::by_name);
  return exact.empty() ? look_up(fold_case(name), &Listing::by_folded_name) : exact;
}

std::string_view LabelFiles::find_fitting(std::string_view picture, const LabelImporter& format) {
  const std::string_view file = find(picture, format);
  return !file.empty() && (format.trusts_extension || holds_labels(file, format)) ? file : std::string_view();
}

std::vector<fs::path> LabelFiles::unmatched(const LabelImporter& format) {
  std::vector<fs::path> near;
  for (const auto& [folder, listing] : listings_) {
    for (const auto& [name, file] : listing.by_name) {
      if (folder_ == nullptr) near.emplace_back(file);
    }
  }
  const std::vector<fs::path>& all = folder_ == nullptr ? near : folder_->files;
  std::vector<const fs::path*> candidates;
  for (const fs::path& file : all) {
    const std::string name = path_text(file);
    if (lower_case(name.substr(std::min(name.rfind('.'), name.size()))) == format.extension)
      candidates.push_back(&file);
  }
  if (candidates.empty()) return {};
  std::unordered_set<std::string_view> claimed;
  for (const fs::path& file : all) {
    if (has_picture_extension(file)) claimed.insert(find(path_text(file), format));
  }
  std::vector<fs::path> left;
  for (const fs::path* file : candidates) {
    if (claimed.contains(path_text(*file))) continue;
    // Its folder may have been listed under another spelling.
    const auto listing = listings_.find(absolute_form(file->parent_path()));
    const bool is_claimed = listing != listings_.end() && claimed.contains(listing->second.by_name[listed_name(*file)]);
    if (!is_claimed && holds_labels(*file, format)) left.push_back(*file);
  }
  std::ranges::sort(left);
  return left;
}

bool LabelFiles::are_any() {
  const auto is_in_place = [&](const LabelImporter* format) {
    return std::ranges::any_of(
        folder_->pictures, [&](const fs::path& picture) { return !find_fitting(path_text(picture), *format).empty(); });
  };
  const auto is_apart = [&](const LabelImporter* format) { return !unmatched(*format).empty(); };
  return std::ranges::any_of(label_importers(), is_in_place) || std::ranges::any_of(label_importers(), is_apart);
}

void LabelFiles::pair_in_place(std::span<Pairing> pairings, Findings& findings) {
  for (const LabelImporter* format : label_importers()) {
    for (Pairing& one : pairings) {
      if (one.format != nullptr) continue;
      one.path = find_fitting(one.example->file, *format);
      if (!one.path.empty()) one.format = format;
    }
  }
  refuse_shared(pairings, findings);
}

void LabelFiles::refuse_shared(std::span<Pairing> pairings, Findings& findings) {
  std::unordered_map<std::string, Pairing*> owners;
  for (Pairing& one : pairings) {
    if (one.format == nullptr) continue;
    Pairing*& owner = owners.emplace(one.path, &one).first->second;
    if (owner == &one || is_same_file(owner->example->file, one.example->file)) continue;
    const bool is_home = is_home_of(one.example->file, one.path);
    if (is_home != is_home_of(owner->example->file, one.path)) {
      (is_home ? std::exchange(owner, &one) : &one)->format = nullptr;
    } else if (one.is_wanted || owner->is_wanted) {
      findings.fault("{}: could be for {} or {}; rename or remove one of them", one.path, owner->example->file,
                     one.example->file);
      one.example->faulty = owner->example->faulty = true;
    }
  }
}

void LabelFiles::pair_apart(std::span<Pairing> pairings, const LabelImporter& format, Findings& findings) {
  const std::vector<fs::path> files = unmatched(format);
  if (files.empty()) return;
  std::map<std::string, std::vector<Pairing*>> unlabelled;
  std::set<std::string, std::less<>> picture_folders;
  std::set<std::string, std::less<>> paired_folders;  // Of pictures and of labels.
  for (Pairing& one : pairings) {
    picture_folders.emplace(folder_part(one.example->file));
    if (one.format == nullptr) unlabelled[path_text(fs::path(one.example->file).stem())].push_back(&one);
    if (one.format == &format)
      paired_folders.insert({std::string(folder_part(one.example->file)), std::string(folder_part(one.path))});
  }
  // A file whose picture is missing must not go to another of the same name.
  const auto belongs_elsewhere = [&](const fs::path& file, const Pairing& one) {
    const std::string own(folder_part(path_text(file)));
    const auto subsets = std::pair(subset_of_path(file, {}), subset_of_path(one.example->file, {}));
    return (subsets.first && subsets.second && subsets.first != subsets.second) ||
           (paired_folders.contains(own) &&
            (picture_folders.contains(own) || paired_folders.contains(folder_part(one.example->file))));
  };

  Tally assumed;
  Tally orphans;
  for (const fs::path& file : files) {
    std::vector<Pairing*> fitting = unlabelled[path_text(file.stem())];
    std::erase_if(fitting, [&](const Pairing* one) { return belongs_elsewhere(file, *one); });
    const std::vector<Pairing*>& renamed = unlabelled[without_upload_hash(path_text(file.stem()))];
    if (fitting.size() > 1) {
      findings.fault("{}: could be for {} or {}; put it beside its picture", file, fitting.front()->example->file,
                     fitting.back()->example->file);
    } else if (fitting.size() == 1 && fitting[0]->format != nullptr) {
      findings.fault("{}: its labels could be {} or {}; put the right ones beside it", fitting[0]->example->file,
                     fitting[0]->path, file);
    } else if (fitting.size() == 1) {
      fitting[0]->path = path_text(file);
      fitting[0]->format = &format;
      assumed.add(path_text(file));
    } else if (unlabelled[path_text(file.stem())].empty() && !renamed.empty()) {
      findings.fault("{}: has no label file, but {} seems to be meant for it; remove the prefix from that name",
                     renamed.front()->example->file, file);
    } else {
      orphans.add(path_text(file));
    }
  }
  findings.warn(assumed, "lies apart from the pictures, and is taken for the one of the same name");
  findings.warn(orphans, "is a label file without a picture");
}

void LabelFiles::read_paired(std::span<const Pairing> pairings, Dataset& dataset, const DataHints& hints,
                             Findings& findings) {
  const Dataset declared = dataset;
  // The classes must not depend on which subsets are read.
  const bool reads_all = declared.names.empty() && hints.known_names.empty();
  std::vector<const LabelImporter*> formats = label_importers();
  formats.push_back(&kMaskLabels);
  std::vector<std::string> samples;  // A file with objects, of each format.
  bool has_numbers = false;
  for (const LabelImporter* format : formats) {
    std::vector<LabelFile> files;
    for (const Pairing& one : pairings) {
      if (one.format == format && (one.is_wanted || reads_all)) files.push_back(one);
    }
    if (files.empty()) continue;
    Dataset own = declared;
    format->read(files, own, hints, findings);
    const auto sample =
        std::ranges::find_if(files, [](const LabelFile& file) { return !file.example->instances.empty(); });
    if (sample == files.end()) continue;
    if (samples.empty()) dataset = {.source = declared.source};
    samples.push_back(sample->path);
    has_numbers = has_numbers || own.names.empty();
    const std::vector<int> places = merge_classes(dataset, own);
    for (const LabelFile& file : places.empty() ? std::vector<LabelFile>() : std::move(files)) {
      for (Instance& label : file.example->instances)
        label.class_id = label.class_id < std::ssize(places) ? places[label.class_id] : label.class_id;
    }
  }
  if (has_numbers && samples.size() > 1)
    fail("{} and {} are of two formats, and one only numbers its classes; name them in a classes.txt", samples[0],
         samples[1]);
}

std::set<fs::path> LabelFiles::folders_in_use(const fs::path& root) const {
  const fs::path top = absolute_form(root);
  std::set<fs::path> folders;
  for (const auto& [folder, listing] : listings_) {
    folders.insert(folder);
    for (fs::path above = folder; path_text(above).starts_with(path_text(top) + '/'); above = above.parent_path())
      folders.insert(above);
  }
  return folders;
}

void LabelFiles::read_manifests(Subsets& subsets, const fs::path& root, Dataset& dataset, const DataHints& hints,
                                Findings& findings) {
  if (folder_ != nullptr)
    return label_from_manifests(manifests_among(folder_->files, hints), {root, folder_->pictures}, subsets, dataset,
                                hints, findings);
  std::set<fs::path> folders = folders_in_use(root);
  folders.insert({absolute_form(root), absolute_form(root / "annotations")});
  std::vector<fs::path> files;
  for (const fs::path& folder : folders) {
    if (is_folder(folder)) std::ranges::move(list_folder(folder), std::back_inserter(files));
  }
  std::erase_if(files, is_folder);
  label_from_manifests(manifests_among(files, hints), {root, pictures_among(files, {})}, subsets, dataset, hints,
                       findings);
}

void LabelFiles::read(Subsets& subsets, Dataset& dataset, const DataHints& hints, Findings& findings) {
  std::vector<Pairing> pairings;
  for (auto& [subset, examples] : subsets.examples) {
    for (Example& example : examples) {
      if (!example.faulty) pairings.push_back({{&example, {}, hints.subsets.contains(subset)}});
    }
  }
  const std::size_t earlier_faults = findings.faults.size();
  pair_in_place(pairings, findings);
  for (const LabelImporter* format : label_importers()) pair_apart(pairings, *format, findings);
  for (Pairing& one : pairings) {
    if (one.format == nullptr && folder_ != nullptr && folder_->masks.contains(one.example->file))
      pair_with_mask(one, findings);
    one.example->unlabelled = one.format == nullptr;
  }

  const fs::path root = is_folder(dataset.source) ? dataset.source : dataset.source.parent_path();
  if (!hints.names.empty()) use_names(dataset, hints.names);
  if (dataset.names.empty()) find_names(dataset, root, folders_in_use(root));
  read_paired(pairings, dataset, hints, findings);
  if (std::ranges::all_of(pairings, [](const Pairing& one) { return one.format != nullptr; })) return;

  const std::string first = pairings.front().example->file;
  read_manifests(subsets, root, dataset, hints, findings);
  const auto has_labels = [](const auto& entry) {
    return !std::ranges::all_of(entry.second, [](const Example& one) { return one.unlabelled || one.faulty; });
  };
  if (std::ranges::any_of(subsets.examples, has_labels)) return;
  if (findings.faults.size() > earlier_faults) findings.raise({});
  throw NoLabels(fmt::format(
      "{}: has no label file, nor has any other picture; expected a .txt, .xml, .json or mask of the same name "
      "beside it or under labels/, or a COCO, CVAT, Label Studio, VIA or CSV file",
      first));
}

void LabelFiles::pair_with_mask(Pairing& one, Findings& findings) const {
  const std::vector<std::string>& masks = folder_->masks.at(one.example->file);
  one.path = masks.front();
  one.format = &kMaskLabels;
  if (masks.size() == 1 || !one.is_wanted) return;
  one.example->faulty = true;
  findings.fault("{}: has the masks {} and {}; expected one, with a value for each class", one.example->file, masks[0],
                 masks[1]);
}

}  // namespace darkling
