#include "label/store.hpp"

#include "base/fingerprint.hpp"
#include "base/random.hpp"
#include "data/exporters/exporters.hpp"
#include "data/importers/class_names.hpp"
#include "data/importers/labels.hpp"
#include "data/importers/lists.hpp"
#include "data/importers/own_outputs.hpp"
#include "platform/output.hpp"
#include "tasks/registry.hpp"

namespace darkling::label {
namespace {

using Lock = std::lock_guard<std::recursive_mutex>;

std::string digest_of(std::string_view bytes) { return fmt::format("{:016x}", Random(fingerprint_of(bytes)).bits()); }

/// labels/ in place of the last images/ of a path, if it has one.
fs::path mirrored(const fs::path& relative) {
  std::vector<fs::path> parts(relative.begin(), relative.end());
  if (const auto images = std::find(parts.rbegin(), parts.rend(), "images"); images != parts.rend()) *images = "labels";
  fs::path path;
  for (const fs::path& part : parts) path /= part;
  return path;
}

void remove_file(const fs::path& file) {
  std::error_code error;
  fs::remove(file, error);
  if (error) fail("{}: cannot remove: {}", file, error.message());
}

}  // namespace

Store::Store(const OpenedSet& set, const MessageHandler& note)
    : folder_(set.folder),
      settings_{set.task, keypoint_names(set.dataset.keypoints)},
      keypoint_values_(set.dataset.keypoints.values),
      classes_(set),
      is_model_labelled_(is_model_labelled(folder_)) {
  add_pictures(set.dataset, note);
  place_label_files();
  for (const Picture& picture : pictures_) {
    const bool has_file = is_file(picture.label_file);
    const bool has_draft = is_file(draft_file(picture)) || (has_file && is_model_labelled_);
    const bool shows_nothing = !has_draft && is_folder_of_backgrounds(folder_part(picture.name));
    states_.push_back((has_file && !is_model_labelled_) || shows_nothing ? State::confirmed
                      : has_draft                                        ? State::drafted
                                                                         : State::unlabelled);
  }
}

void Store::add_pictures(const Dataset& dataset, const MessageHandler& note) {
  std::map<std::string, Picture> by_name;
  Tally outside;
  for (const auto& [subset, split] : {std::pair(Subset::train, &dataset.training),
                                      {Subset::validation, &dataset.validation},
                                      {Subset::test, &dataset.test}}) {
    for (const Example& example : split->examples) {
      const fs::path file = absolute_form(example.file);
      if (!is_really_within(file, folder_)) {
        outside.add(example.file);
        continue;
      }
      const fs::path label = example.label_file.empty() ? fs::path() : absolute_form(example.label_file);
      if (!label.empty() && !is_really_within(label, folder_))
        fail("{}: lies outside {}; give a folder that holds both the pictures and their labels", label, folder_);
      const std::string name = path_text(file.lexically_relative(folder_));
      by_name.emplace(name, Picture{digest_of(name), name, file, label, subset});
    }
  }
  Tally unlisted;
  if (dataset.declares_subsets) {
    for (const fs::path& file : pictures_among(list_data(folder_, {}), {})) {
      if (!by_name.contains(path_text(file.lexically_relative(folder_)))) unlisted.add(path_text(file));
    }
  }
  Findings findings;
  findings.warn(outside, "lies outside the folder, or links out of it, and is passed over");
  findings.warn(unlisted,
                "is in no folder or list that the set's own file names, and is passed over; move it into one");
  if (by_name.empty()) findings.fault("{}: holds no pictures of its own to label", folder_);
  findings.raise(note);
  for (auto& [name, picture] : by_name) {
    places_[picture.id] = pictures_.size();
    pictures_.push_back(std::move(picture));
  }
}

// A new label file goes where those of its neighbours are, and else where training looks first.
void Store::place_label_files() {
  std::map<fs::path, fs::path> label_folders;
  std::map<std::string, int> stems;
  const auto stem_of = [](const Picture& picture) {
    return fold_case(path_text(fs::path(picture.name).replace_extension()));
  };
  for (const Picture& picture : pictures_) {
    ++stems[stem_of(picture)];
    if (!picture.label_file.empty())
      label_folders.emplace(picture.file.parent_path(), picture.label_file.parent_path());
  }
  for (Picture& picture : pictures_) {
    if (!picture.label_file.empty()) continue;
    const auto [entry, is_new] = label_folders.emplace(picture.file.parent_path(), picture.file.parent_path());
    if (is_new) entry->second = folder_ / mirrored(fs::path(picture.name).parent_path());
    const std::string usual = path_text(picture.file.stem()) + ".txt";
    const bool is_taken = stems[stem_of(picture)] > 1 || is_names_file(usual);
    picture.label_file = entry->second / (is_taken ? path_text(picture.file.filename()) + ".txt" : usual);
  }
}

const Picture* Store::find(std::string_view id) const {
  const auto place = places_.find(id);
  return place != places_.end() ? &pictures_[place->second] : nullptr;
}

std::vector<State> Store::states() const {
  const Lock lock(mutex_);
  return states_;
}

Index Store::changes() const {
  const Lock lock(mutex_);
  return changes_;
}

fs::path Store::draft_file(const Picture& picture) const {
  return folder_ / kOwnFolder / "drafts" / (picture.name + ".txt");
}

void Store::set_state(const Picture& picture, State state) {
  const State before = std::exchange(states_[places_.at(picture.id)], state);
  if ((before == State::confirmed) != (state == State::confirmed)) ++changes_;
}

std::vector<Instance> Store::parse(std::string_view text, const fs::path& origin) const {
  const auto count = static_cast<int>(classes_.names().size());
  if (is_of_whole_pictures())
    return trim(text).empty() ? std::vector<Instance>()
                              : std::vector<Instance>{{parse_class_label(text, origin, count)}};
  KeypointLayout layout = {{static_cast<int>(settings_.keypoints.size())}, keypoint_values_};
  Findings findings;
  std::vector<Instance> shapes = parse_labels(text, origin, count, layout, findings);
  findings.raise({});
  return shapes;
}

std::string Store::text_of(std::span<const Instance> shapes) const {
  const Lock lock(mutex_);
  std::string text;
  for (Instance shape : shapes) {
    if (shape.outline.empty()) shape.keypoints.resize(settings_.keypoints.size());
    text += is_of_whole_pictures() ? fmt::format("{}\n", shape.class_id) : yolo_line(shape, keypoint_values_ == 3);
  }
  return text;
}

Labels Store::read(const Picture& picture) {
  const Lock lock(mutex_);
  const fs::path draft = draft_file(picture);
  const bool has_file = is_file(picture.label_file);
  const bool has_draft = is_file(draft);
  Labels labels;
  if (!has_file && !has_draft) {
    if (is_folder_of_backgrounds(folder_part(picture.name)) && !is_of_whole_pictures()) labels.state = State::confirmed;
  } else {
    labels.state = has_file && !is_model_labelled_ ? State::confirmed : State::drafted;
    const fs::path& file = labels.state == State::confirmed || !has_draft ? picture.label_file : draft;
    try {
      if (!is_really_within(file, folder_)) fail("{}: links out of {}", file, folder_);
      const std::string text = read_text(file);
      labels.version = digest_of(fmt::format("{}{}", static_cast<int>(labels.state), text));
      labels.shapes = parse(text, file);
    } catch (const Error& error) {
      labels.fault = error.what();
    }
  }
  set_state(picture, labels.state);
  return labels;
}

Labels Store::write(const Picture& picture, const Labels& labels) {
  const Lock lock(mutex_);
  const Labels before = read(picture);
  if (before.version != labels.version || !before.fault.empty())
    throw Conflict(picture.name + ": its labels have been changed elsewhere");
  const bool confirms = labels.state == State::confirmed;
  const std::string text = text_of(labels.shapes);
  if (is_of_whole_pictures() && confirms && text.empty()) throw Unfit("a picture needs a class to be confirmed");
  try {
    parse(text, picture.label_file);
  } catch (const Error& error) {
    throw Unfit(error.what());
  }
  begin_changes();
  // The new file comes before the old one goes, and of the two the label file counts.
  const fs::path draft = draft_file(picture);
  const fs::path& file = confirms ? picture.label_file : draft;
  if (!is_really_within(file, folder_)) fail("{}: links out of {}", file, folder_);
  if (confirms || !text.empty()) {
    make_folder(file.parent_path());
    write_file(file, text);
  }
  if (!confirms) remove_file(picture.label_file);
  if (confirms || text.empty()) remove_file(draft);
  if (confirms && before.state == State::confirmed) ++changes_;
  return read(picture);
}

void Store::begin_changes() {
  if (has_begun_) return;
  settings_.write(folder_);
  if (is_model_labelled_) {
    for (const Picture& picture : pictures_) {
      if (!is_file(picture.label_file)) continue;
      make_folder(draft_file(picture).parent_path());
      fs::rename(picture.label_file, draft_file(picture));
    }
    write_file(
        folder_ / output_mark::kSetFile,
        fmt::format("{}. A model drafted its labels, and each label file has been confirmed in `darkling label`.\n",
                    output_mark::kConverted));
    is_model_labelled_ = false;
  }
  has_begun_ = true;
}

LabellingFile Store::settings() const {
  const Lock lock(mutex_);
  return settings_;
}

bool Store::is_of_whole_pictures() const { return label_kind_of(settings().task).facts().level == LabelLevel::picture; }

void Store::change_settings(const LabellingFile& settings) {
  const Lock lock(mutex_);
  const bool is_untouched = std::ranges::count(states_, State::unlabelled) == std::ssize(states_);
  if (!is_untouched && !settings_.can_become(settings))
    throw Unfit("the task and the count of keypoints are fixed once a picture has labels");
  begin_changes();
  settings.write(folder_);
  settings_ = settings;
  ++changes_;
}

std::vector<std::string> Store::classes() const {
  const Lock lock(mutex_);
  return classes_.names();
}

void Store::name_class(std::size_t id, std::string_view name) {
  const Lock lock(mutex_);
  classes_.set_name(id, name);
}

void Store::remove_class(std::size_t id) {
  const Lock lock(mutex_);
  if (id + 1 != classes_.names().size()) fail("only the last class can be removed; any other needs a name");
  for (const Picture& picture : pictures_) {
    const Labels labels = read(picture);
    if (!labels.fault.empty() || std::ranges::count(labels.shapes, static_cast<int>(id), &Instance::class_id) > 0)
      fail("{} {} this class, so it stays", picture.name, labels.fault.empty() ? "has" : "may have");
  }
  classes_.remove_last();
}

}  // namespace darkling::label
