#include "data/picture_cache.hpp"

#include <set>

#include "base/error.hpp"
#include "base/fingerprint.hpp"
#include "data/audit.hpp"
#include "image/deep.hpp"
#include "image/pixels.hpp"
#include "platform/whole_files.hpp"

namespace darkling {
namespace {

Fill mean_colour(const Image& image) {
  constexpr int kGridSide = 64;  // Enough samples for a fill.
  Fill sums = {};
  int count = 0;
  for (int y = 0; y < image.height; y += divide_up(image.height, kGridSide)) {
    for (int x = 0; x < image.width; x += divide_up(image.width, kGridSide), ++count) {
      for (int c = 0; c < image.channels; ++c) sums[c] += static_cast<float>(pixel_at(image, x, y)[c]);
    }
  }
  for (float& sum : sums) sum /= 255 * static_cast<float>(count);
  return sums;
}

std::vector<ValueSpread> spreads_in(std::initializer_list<const Split*> splits) {
  std::vector<ValueSpread> spreads;
  for (const Split* split : splits) {
    for (const Example& example : split->examples) {
      if (example.spread) spreads.push_back(*example.spread);
    }
  }
  return spreads;
}

}  // namespace

std::shared_ptr<const Picture> PictureCache::find(const std::string& file) {
  const std::lock_guard lock(mutex_);
  if (const auto found = pictures_.find(file); found != pictures_.end()) return found->second;
  const auto found = std::ranges::find(passing_, file, &Entry::first);
  if (found == passing_.end()) return nullptr;
  passing_.splice(passing_.begin(), passing_, found);
  return found->second;
}

void PictureCache::keep(Entry entry, Stay stay) {
  constexpr Index kLargePixels = 1'000'000;
  const Image& image = entry.second->image;
  const Index bytes = std::ssize(image.pixels);
  const std::lock_guard lock(mutex_);
  if (stay == Stay::lasting || bytes <= kLargePixels * image.channels) {
    if (bytes <= bytes_left_ - passing_bytes_ && pictures_.insert(std::move(entry)).second) bytes_left_ -= bytes;
    return;
  }
  if (std::ranges::count(passing_, entry.first, &Entry::first) > 0) return;
  passing_.push_front(std::move(entry));
  passing_bytes_ += bytes;
  while (passing_bytes_ > budget_ || (passing_bytes_ > kPassingBytes && std::ssize(passing_) > kLeastPassing)) {
    passing_bytes_ -= std::ssize(passing_.back().second->image.pixels);
    passing_.pop_back();
  }
}

std::shared_ptr<const Picture> PictureCache::get(const Example& example, std::optional<ValueRange> range, Stay stay) {
  if (example.pack) return std::make_shared<const Picture>(Picture{example.load(channels_)});
  if (auto known = find(example.file)) return known;
  const auto picture = std::make_shared<Picture>();
  picture->image = load_image(example.file, channels_);
  if (range) picture->image = in_range(std::move(picture->image), range);
  picture->mean = mean_colour(picture->image);
  if (!picture->image.deep) keep({example.file, picture}, stay);
  return picture;
}

void inspect_pictures(Dataset& dataset, PictureCache& cache, ThreadPool& threads, Communicator& communicator,
                      Findings& findings) {
  for (Split* split : {&dataset.training, &dataset.validation, &dataset.test}) {
    std::vector<std::string> messages(split->examples.size());  // The fault of a faulty one.
    const Range own = communicator.share_of(std::ssize(messages));
    threads.run(own.size(), [&](Index task, int /*worker*/) {
      const Index i = own.begin + task;
      Example& example = split->examples[i];
      if (example.pack || example.faulty) return;
      try {
        const auto picture = cache.get(example, {}, PictureCache::Stay::passing);
        example.size = {picture->image.width, picture->image.height};
        example.signature = {fingerprint_of(read_file(example.file)), PerceptualHash::of(picture->image)};
        if (picture->image.deep) example.spread = picture->image.deep->spread;
      } catch (const Error& error) {
        example.faulty = true;
        messages[i] = error.what();
      }
    });
    all_gather_shares(communicator, [&](int rank, auto& carry) {
      const Range share = Range{0, std::ssize(messages)}.part(rank, communicator.size());
      for (Index i = share.begin; i < share.end; ++i) {
        carry(split->examples[i].size);
        carry(split->examples[i].faulty);
        carry(split->examples[i].signature);
        carry(split->examples[i].spread);
        carry(messages[i]);
      }
    });
    std::ranges::copy_if(messages, std::back_inserter(findings.faults),
                         [](const std::string& fault) { return !fault.empty(); });
  }
  if (const auto spreads = spreads_in({&dataset.training, &dataset.validation, &dataset.test}); !spreads.empty())
    dataset.assumed_range = assumed_range(spreads);
  check_labels_fit(dataset, findings);
  // A file in both sets has been reported twice.
  std::set<std::string> seen;
  std::erase_if(findings.faults, [&](const std::string& fault) { return !seen.insert(fault).second; });
}

std::optional<ValueRange> settle_value_range(const Dataset& dataset, std::optional<ValueRange> own) {
  const std::vector<ValueSpread> spreads = spreads_in({&dataset.training});
  if (spreads.empty()) return own;
  const ValueRange fitting = range_to_learn(spreads);
  if (own && lie_outside(spreads, *own)) {
    fail(
        "{}: its pictures lie wholly outside the model's value_range of {:g} to {:g}, and would be blank; in a copy of "
        "the model, set value_range={:g},{:g}",
        dataset.source, own->black, own->white, fitting.black, fitting.white);
  }
  return own.value_or(fitting);
}

}  // namespace darkling
