#include "label/snapshot.hpp"

#include <fstream>

#include "base/fingerprint.hpp"
#include "base/random.hpp"
#include "platform/whole_files.hpp"

namespace darkling::label {
namespace {

bool has_learnt(const Provenance& provenance, const Picture& picture) {
  if (provenance.empty()) return false;
  Split one = {{{path_text(picture.file)}}};
  const bool is_read = Findings().attempt([&] {
    one.examples[0].signature = {fingerprint_of(read_file(picture.file)), PerceptualHash::of(load_image(picture.file))};
  });
  return !is_read || provenance.uses_of({}, one)[0] == Provenance::Use::training;
}

}  // namespace

Snapshot Snapshot::take(Store& store, LearningHistory& history, const Provenance& first_model) {
  constexpr Index kOneIn = 5;
  constexpr Index kEnough = 20;
  constexpr Index kMostAtOnce = 100;  // Of a set that comes with many labels.
  std::vector<Sample> all;
  const std::vector<State> states = store.states();
  for (std::size_t i = 0; i < states.size(); ++i) {
    const Picture& picture = store.pictures()[i];
    if (states[i] != State::confirmed || picture.subset == Subset::test) continue;
    Labels labels = store.read(picture);
    const bool has_class = !labels.shapes.empty() || !store.is_of_whole_pictures();
    if (labels.state == State::confirmed && labels.fault.empty() && has_class)
      all.push_back({&picture, std::move(labels.shapes)});
  }
  std::ranges::sort(
      all, {}, [](const Sample& one) { return std::pair(one.picture->subset != Subset::validation, one.picture->id); });

  const auto is_held = [&](const Sample& one) { return history.held_out.contains(one.picture->id); };
  const Index wanted = std::min(std::ssize(all) / kOneIn, history.held_out.empty() ? kMostAtOnce : kEnough);
  Index held = std::ranges::count_if(all, is_held);
  Snapshot snapshot = {std::ranges::count(states, State::confirmed), {}, {}};
  for (Sample& one : all) {
    const Picture& picture = *one.picture;
    if (held < wanted && !is_held(one) && !history.trained.contains(picture.id) && !has_learnt(first_model, picture)) {
      history.held_out.insert(picture.id);
      ++held;
    }
    if (is_held(one)) {
      snapshot.held_out.push_back(std::move(one));
    } else if (picture.subset == Subset::train) {
      history.trained.insert(picture.id);
      snapshot.training.push_back(std::move(one));
    }
  }
  return snapshot;
}

std::string Snapshot::digest_of_held_out(const Store& store) const {
  std::string text;
  for (const auto& [picture, labels] : held_out) text += picture->id + store.text_of(labels);
  return std::to_string(fingerprint_of(text));
}

void Snapshot::write_training_set(const Store& store, const fs::path& folder, std::uint64_t seed) const {
  constexpr std::size_t kMostPictures = 1000;  // A round is too short to see more.
  fs::remove_all(folder);
  make_folder(folder);
  std::vector<const Sample*> chosen;
  for (const Sample& one : training) chosen.push_back(&one);
  Random(seed).shuffle(std::span(chosen));
  chosen.resize(std::min(chosen.size(), kMostPictures));
  for (const Sample* one : chosen) {
    const fs::path file = folder / (one->picture->id + path_text(one->picture->file.extension()));
    std::error_code error;
    fs::create_hard_link(fs::canonical(one->picture->file, error), file, error);
    if (error && !fs::copy_file(one->picture->file, file, error)) continue;
    // Not write_file(), which would wait for the disk each time.
    std::ofstream(folder / (one->picture->id + ".txt"), std::ios::binary) << store.text_of(one->labels);
  }
  write_file(folder / "classes.txt", join(store.classes(), "\n") + '\n');
  store.settings().write(folder);
}

}  // namespace darkling::label
