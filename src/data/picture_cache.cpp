#include "data/picture_cache.hpp"

#include <set>

#include <zlib.h>
#include "data/audit.hpp"
#include "image/pixels.hpp"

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

}  // namespace

std::shared_ptr<const Picture> PictureCache::get(const Example& example) {
  if (example.pack) return std::make_shared<const Picture>(Picture{example.load(channels_)});
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = pictures_.find(example.file); found != pictures_.end()) return found->second;
  }
  const auto picture = std::make_shared<Picture>();
  picture->image = load_image(example.file, channels_, [&](const std::string& warning) { picture->warning = warning; });
  picture->mean = mean_colour(picture->image);
  const Index bytes = std::ssize(picture->image.pixels);
  const std::lock_guard lock(mutex_);
  if (bytes <= bytes_left_ && pictures_.emplace(example.file, picture).second) bytes_left_ -= bytes;
  return picture;
}

void inspect_pictures(Dataset& dataset, PictureCache& cache, ThreadPool& threads, Communicator& communicator,
                      Findings& findings) {
  Tally rescaled;
  for (Split* split : {&dataset.training, &dataset.validation}) {
    std::vector<std::string> messages(split->examples.size());  // The fault of a faulty one, and else a warning.
    const Range own = communicator.share_of(std::ssize(messages));
    threads.run(own.size(), [&](Index task, int /*worker*/) {
      const Index i = own.begin + task;
      Example& example = split->examples[i];
      if (example.pack || example.faulty) return;
      try {
        const auto picture = cache.get(example);
        example.size = {picture->image.width, picture->image.height};
        example.checksum = crc32_z(0, picture->image.pixels.data(), picture->image.pixels.size());
        messages[i] = picture->warning;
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
        carry(split->examples[i].checksum);
        carry(messages[i]);
      }
    });
    for (std::size_t i = 0; i < messages.size(); ++i) {
      if (messages[i].empty()) continue;
      split->examples[i].faulty ? findings.faults.push_back(messages[i]) : rescaled.add(messages[i]);
    }
  }
  findings.warn(rescaled, "each picture is judged by itself, so save them with 8 bits for an even brightness");
  warn_of_unfit_labels(dataset, findings);
  // A file in both sets has been reported twice.
  std::set<std::string> seen;
  std::erase_if(findings.faults, [&](const std::string& fault) { return !seen.insert(fault).second; });
}

}  // namespace darkling
