// A manifest, or a folder with any number of them: which files to read, and which subset each picture is in.
#include "data/importers/coco.hpp"
#include "data/importers/importer.hpp"
#include "data/importers/own_outputs.hpp"

namespace darkling {
namespace {

constexpr std::array kSubsets = {Subset::train, Subset::validation, Subset::test};

const ManifestFormat* manifest_format_of(const fs::path& file) {
  const std::string extension = extension_of(file) == ".tsv" ? ".csv" : extension_of(file);
  std::optional<std::string> ends;
  for (const ManifestFormat* format : manifest_formats()) {
    if (format->extension != extension) continue;
    if (!ends) {
      InputFile input(file);
      ends = input.peek(kProbeBytes);
      input.skip(std::max(kProbeBytes, input.size() - kProbeBytes));
      if (input.remaining() > 0) *ends += input.peek(kProbeBytes);
      std::erase(*ends, '\0');  // Of UTF-16.
    }
    if (format->probe(file, *ends)) return format;
  }
  return nullptr;
}

/// Two entries for one picture must agree, or one of them was meant for another.
void refuse_repeats(Dataset& dataset, Findings& findings) {
  const auto facts = [](const Instance& label) {
    return std::tuple(label.class_id, label.box.x, label.box.y, label.box.width);
  };
  std::unordered_map<std::string_view, Example*> firsts;
  dataset.for_each_example([&](Example& example) {
    if (example.faulty) return;
    Example& first = *firsts.emplace(example.file, &example).first->second;
    if (std::ranges::equal(first.instances, example.instances, {}, facts, facts)) return;
    findings.fault("{}: has two entries for {}, with different labels; give each picture its own name", dataset.source,
                   example.file);
    first.faulty = example.faulty = true;
  });
}

Dataset read_manifest(const ManifestFile& file, const PictureLocator& locate, const DataHints& hints,
                      Findings& findings) {
  Dataset dataset = file.format->read(file.path, locate, hints, findings);
  refuse_repeats(dataset, findings);
  return dataset;
}

Dataset read_manifest(const ManifestFile& file, const PictureIndex& index, const DataHints& hints, Findings& findings) {
  const auto locate = [&](std::span<Example> examples) { index.locate(examples, file.path, findings); };
  return read_manifest(file, locate, hints, findings);
}

/// Without looking at its pictures, or minding its faults.
Dataset read_classes_of(const ManifestFile& file, const DataHints& hints) {
  const auto skip_all = [](std::span<Example> examples) {
    for (Example& example : examples) example.faulty = true;
  };
  Dataset dataset;
  Findings ignored;
  ignored.attempt([&] { dataset = file.format->read(file.path, skip_all, hints, ignored); });
  dataset.training = dataset.validation = dataset.test = {};
  return dataset;
}

/// A manifest that only numbers its classes takes the names of the set, or of a names file.
void name_classes_of(Dataset& one, const Dataset& all, const fs::path& root, const DataHints& hints) {
  if (!one.names.empty() || classes_in_use(one).empty()) return;
  Dataset named;
  if (hints.names.empty()) find_names(named, root, {one.source.parent_path()});
  const fs::path file = hints.names.empty() ? fs::path(named.names_origin) : hints.names;
  if (!file.empty()) return name_numbered_classes(one, file);
  if (!all.names.empty())
    fail("{}: only numbers its classes, but {} names them; give a classes.txt", one.source, all.names_origin);
}

/// Reads the manifests of the first format that a folder has. The others may label the pictures that those do not list.
class ManifestFolder {
 public:
  explicit ManifestFolder(DataSource& source)
      : source_(source), hints_(source.hints), index_(source.path, source.contents().pictures) {}

  ImportedSet read() && {
    std::vector<ManifestFile> files = manifests_among(source_.contents().files, hints_);
    const auto others =
        std::ranges::find_if(files, [&](const ManifestFile& file) { return file.format != files[0].format; });
    // The order of the classes is that of the files for training and validation.
    std::stable_partition(files.begin(), others, [&](const ManifestFile& file) {
      return subset_of_manifest(file.path, source_.path) != Subset::test;
    });
    std::for_each(files.begin(), others, [&](const ManifestFile& file) { add(file); });
    for (const auto& [name, id] : scored_ids_) set_.dataset.category_ids[name] = id;
    add_unlisted({others, files.end()});
    return std::move(set_);
  }

 private:
  void add(const ManifestFile& file) {
    const std::optional<Subset> named = subset_of_manifest(file.path, source_.path);
    if (named && !hints_.subsets.contains(*named)) {
      unread_.insert(*named);
      if (hints_.known_names.empty()) merge_classes(set_.dataset, read_classes_of(file, hints_));
      return;
    }
    Dataset one = read_manifest(file, index_, hints_, source_.findings);
    name_classes_of(one, set_.dataset, source_.path, hints_);
    if (named == *hints_.subsets.rbegin()) scored_ids_ = one.category_ids;
    one.renumber_classes(merge_classes(set_.dataset, one));
    for (const Subset stated : kSubsets) {
      for (Example& example : split_of(one, stated).examples) {
        const Subset subset = stated != Subset::train
                                  ? stated
                                  : named.value_or(subset_of_path(example.file, source_.path).value_or(stated));
        const fs::path& first = labelled_by_[example.file].emplace(subset, file.path).first->second;
        if (first != file.path)
          fail("{}: is labelled by both {} and {}; give one of them as the data", example.file, first, file.path);
        set_.subsets.examples[subset].push_back(std::move(example));
      }
    }
  }

  void add_unlisted(std::span<const ManifestFile> others) {
    Subsets rest;
    for (const fs::path& picture : source_.contents().pictures) {
      const std::optional<Subset> subset = subset_of_path(picture, source_.path);
      const bool may_be_elsewhere = subset ? !hints_.subsets.contains(*subset) : !unread_.empty();
      if (!labelled_by_.contains(path_text(picture)) && !may_be_elsewhere)
        rest.examples[subset.value_or(Subset::train)].push_back({.file = path_text(picture), .unlabelled = true});
    }
    label_from_manifests(others, index_, rest, set_.dataset, hints_, source_.findings);
    Tally unlisted;
    for (auto& [subset, examples] : rest.examples) {
      for (Example& example : examples)
        example.unlabelled ? unlisted.add(example.file) : set_.subsets.examples[subset].push_back(std::move(example));
    }
    source_.findings.omit(unlisted, "is unlabelled, since no file of labels lists it, and is passed over");
  }

  DataSource& source_;
  const DataHints& hints_;
  PictureIndex index_;
  ImportedSet set_;
  std::set<Subset> unread_;
  std::unordered_map<std::string, std::map<Subset, fs::path>> labelled_by_;
  std::map<std::string, Index> scored_ids_;  // Results must carry these.
};

bool holds_manifests(DataSource& source) {
  return source.is_folder_of_objects() && !manifests_among(source.contents().files, source.hints).empty();
}

bool is_manifest_file(DataSource& source) {
  return !source.hints.takes_any_text &&
         (extension_of(source.path) == ".json" || manifest_format_of(source.path) != nullptr);
}

ImportedSet read_manifest_file(DataSource& source) {
  const fs::path folder = source.path.has_parent_path() ? source.path.parent_path() : ".";
  const ManifestFile file = {folder / source.path.filename(), manifest_format_of(source.path)};
  if (file.format == nullptr) reject_as_coco(JsonDocument(source.path).root());
  std::error_code ignored;
  const bool lies_apart = lower_case(path_text(fs::weakly_canonical(folder, ignored).filename())) == "annotations";
  const fs::path root = lies_apart ? folder / ".." : folder;
  std::vector<fs::path> pictures = pictures_among(list_data(root, {}), {});
  separate_masks(pictures, root);
  ImportedSet set = {read_manifest(file, PictureIndex(root, pictures), source.hints, source.findings)};
  name_classes_of(set.dataset, {}, root, source.hints);
  for (const Subset subset : kSubsets)
    set.subsets.examples[subset] = std::exchange(split_of(set.dataset, subset).examples, {});
  if (std::ranges::none_of(kSubsets, [&](Subset subset) { return set.subsets.has(subset); }))
    fail("{}: lists no images", source.path);
  return set;
}

/// Gives the examples in `wanted` what one manifest says of them, and notes the subsets that it states.
void take_labels(const ManifestFile& file, const PictureIndex& index, std::unordered_map<std::string, Example*>& wanted,
                 std::unordered_map<std::string, Subset>& moves, Dataset& dataset, const DataHints& hints,
                 Findings& findings) {
  bool lists_any = false;
  const auto locate = [&](std::span<Example> examples) {
    Findings ignored;
    index.locate(examples, file.path, ignored);
    for (Example& example : examples) {
      example.file = example.faulty ? "" : path_text(absolute_form(example.file));
      example.faulty = !wanted.contains(example.file);
      lists_any = lists_any || !example.faulty;
    }
  };
  Findings own;
  Dataset one = read_manifest(file, locate, hints, own);
  if (!lists_any) return;
  std::ranges::move(own.faults, std::back_inserter(findings.faults));
  std::ranges::move(own.warnings, std::back_inserter(findings.warnings));
  std::ranges::move(own.omissions, std::back_inserter(findings.omissions));
  name_classes_of(one, dataset, index.root(), hints);
  one.category_ids.clear();
  one.renumber_classes(merge_classes(dataset, one));
  const Subset named = subset_of_manifest(file.path, index.root()).value_or(Subset::train);
  for (const Subset stated : kSubsets) {
    for (Example& found : split_of(one, stated).examples) {
      const auto entry = found.unlabelled ? wanted.end() : wanted.find(found.file);
      if (entry == wanted.end()) continue;
      Example& example = *entry->second;
      example = {.file = example.file,
                 .instances = std::move(found.instances),
                 .faulty = found.faulty,
                 .labelled_size = found.labelled_size};
      moves[example.file] = stated != Subset::train ? stated : named;
      wanted.erase(entry);
    }
  }
}

}  // namespace

std::vector<ManifestFile> manifests_among(std::span<const fs::path> files, const DataHints& hints) {
  const auto is_kind = [](std::string_view kind) {
    return [kind](const fs::path& file) { return path_text(file.filename()).starts_with(kind); };
  };
  // COCO's own download has several kinds of file for the same pictures.
  std::vector<std::string_view> unwanted = {"captions_", "stuff_", "panoptic_", "image_info_"};
  const auto [wanted, other] = hints.wants_keypoints ? std::pair("person_keypoints_", "instances_")
                                                     : std::pair("instances_", "person_keypoints_");
  if (std::ranges::any_of(files, is_kind(wanted))) unwanted.emplace_back(other);

  std::vector<ManifestFile> found;
  for (const fs::path& file : files) {
    if (has_picture_extension(file) ||
        std::ranges::any_of(unwanted, [&](std::string_view kind) { return is_kind(kind)(file); }))
      continue;
    if (const ManifestFormat* format = manifest_format_of(file)) found.push_back({file, format});
  }
  const std::vector<const ManifestFormat*> formats = manifest_formats();
  std::ranges::stable_sort(
      found, {}, [&](const ManifestFile& file) { return std::ranges::find(formats, file.format) - formats.begin(); });
  return found;
}

void label_from_manifests(std::span<const ManifestFile> manifests, const PictureIndex& index, Subsets& subsets,
                          Dataset& dataset, const DataHints& hints, Findings& findings) {
  std::unordered_map<std::string, Example*> wanted;
  bool has_numbers = false;
  for (auto& [subset, examples] : subsets.examples) {
    for (Example& example : examples) {
      if (example.unlabelled && !manifests.empty()) wanted[path_text(absolute_form(example.file))] = &example;
      has_numbers = has_numbers || (dataset.names.empty() && !example.instances.empty());
    }
  }
  std::unordered_map<std::string, Subset> moves;
  for (const ManifestFile& file : manifests) {
    if (!wanted.empty()) take_labels(file, index, wanted, moves, dataset, hints, findings);
    if (has_numbers && !dataset.names.empty())
      fail("{}: names its classes, but the other labels only number theirs; name them in a classes.txt", file.path);
  }
  if (subsets.are_declared || moves.empty()) return;
  for (Example& example : std::exchange(subsets.examples[Subset::train], {})) {
    const auto move = moves.find(example.file);
    subsets.examples[move != moves.end() ? move->second : Subset::train].push_back(std::move(example));
  }
}

const Importer kManifestFolder = {holds_manifests, [](DataSource& source) { return ManifestFolder(source).read(); }};
const Importer kManifestFile = {is_manifest_file, read_manifest_file};

}  // namespace darkling
