#include "sources.hpp"

#include <fmt/format.h>

#include <future>

#include <chrono>
#include <deque>
#include <fstream>
#include <thread>
#include "darkling/video.hpp"
#include "loading.hpp"
#include "output.hpp"
#include "progress_display.hpp"
#include "signals.hpp"

namespace darkling::cli {

namespace fs = std::filesystem;

namespace {

std::optional<Image> load_if_still(const fs::path& source, int channels, const MessageHandler& note) {
  if (!is_video(source)) return load_image(source, channels, note);
  try {
    if (source.extension() == ".gif" || source.extension() == ".GIF") return load_image(source, channels, note);
  } catch (const Error&) {
    // It is animated, or opening it as a video will say what is wrong.
  }
  return std::nullopt;
}

class Batcher {
 public:
  Batcher(std::size_t size, std::function<void(std::span<const Shot>)> use) : size_(size), use_(std::move(use)) {}

  void add(Shot shot) {
    constexpr std::size_t kMostBytes = 256 << 20;
    bytes_ += shots_.emplace_back(std::move(shot)).image.pixels.size();
    if (shots_.size() >= size_ || bytes_ > kMostBytes) flush();
  }

  void flush() {
    bytes_ = 0;
    if (!shots_.empty()) use_(std::exchange(shots_, {}));
    flush_results();
  }

 private:
  std::size_t size_;
  std::function<void(std::span<const Shot>)> use_;
  std::vector<Shot> shots_;
  std::size_t bytes_ = 0;
};

/// Until it ends, or Ctrl-C is pressed.
void play_video(const Arguments& arguments, const std::string& address, Batcher& batcher) {
  stop_on_signals();
  ProgressDisplay display(arguments.quiet);
  VideoOptions options = arguments.video;
  options.stop = is_stopping;
  options.on_message = [&](const Message& message) { display.note(as_text(message)); };
  const auto video = open_video(address, options);
  const std::string source = without_secrets(address);
  const auto start = std::chrono::steady_clock::now();
  std::int64_t done = 0;
  const auto rate = [&] {
    return static_cast<double>(done) / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  const std::int64_t count = video->frame_count();
  while (std::optional<Frame> frame = video->next()) {
    if (results_go_to_terminal()) display.erase();
    batcher.add({source, std::move(frame->image), frame->number, frame->seconds, video->frames_per_second()});
    // A camera's frames must not wait for company.
    if (count == 0) batcher.flush();
    ++done;
    display.show(done, count,
                 fmt::format("frame {}{}  {:.1f} a second", done, count > 0 ? fmt::format("/{}", count) : "", rate()));
  }
  display.note(fmt::format("{}: {} frames, {:.1f} a second", source, done, rate()));
}

}  // namespace

std::string as_file_name(std::string text) {
  constexpr std::size_t kLongest = 200;
  std::ranges::replace_if(
      text,
      [](unsigned char letter) {
        return letter < ' ' ||
               std::string_view("/\\:*?\"<>|").find(static_cast<char>(letter)) != std::string_view::npos;
      },
      '_');
  return text.find_first_not_of('.') == std::string::npos ? "_" + text : text.substr(0, kLongest);
}

std::string Shot::source_stem() const {
  const bool is_address = frame && source.find("://") != std::string::npos;
  if (!is_address) return fs::path(source).stem();
  const fs::path path = source.substr(0, source.find('?'));
  return path.has_stem() ? as_file_name(path.stem()) : "stream";
}

std::string Shot::stem() const { return frame ? fmt::format("{}-{:06}", source_stem(), *frame) : source_stem(); }

std::vector<ImageView> images_of(std::span<const Shot> shots) {
  std::vector<ImageView> images(shots.size());
  std::ranges::transform(shots, images.begin(), &Shot::image);
  return images;
}

std::vector<fs::path> list_sources(std::span<const std::string> sources, const MessageHandler& note) {
  if (sources.empty())
    throw UsageError("no pictures were given; after the model come pictures, folders, list files or videos");
  std::vector<fs::path> all;
  for (const std::string& source : sources) std::ranges::move(find_images(source, note), std::back_inserter(all));
  return all;
}

int for_each_batch(const Arguments& arguments, const std::vector<fs::path>& sources, const Model& model,
                   const std::function<void(std::span<const Shot>)>& use, const std::function<void()>& end_video) {
  const MessageHandler note = messages(arguments);
  const std::size_t ahead = std::clamp<std::size_t>(std::thread::hardware_concurrency(), 1, model.batch_size());
  std::deque<std::future<std::optional<Image>>> decoding;
  const auto decode_from = [&](std::size_t first) {
    for (std::size_t i = first + decoding.size(); i < std::min(first + ahead, sources.size()); ++i) {
      decoding.push_back(std::async(i == 0 ? std::launch::deferred : std::launch::async, [&, i] {
        return load_if_still(sources[i], model.input_channels() == 4 ? 4 : 3, note);
      }));
    }
  };
  std::size_t failures = 0;
  const auto succeeds = [&](const auto& work) {
    try {
      work();
      return true;
    } catch (const Error& error) {
      if (!is_stopping()) print_error(error.what());
      ++failures;
      return false;
    }
  };

  Batcher batcher(model.batch_size(), use);
  decode_from(0);
  for (std::size_t i = 0; i < sources.size() && !is_stopping(); ++i) {
    std::optional<Image> image;
    const bool is_read = succeeds([&] { image = decoding.front().get(); });
    decoding.pop_front();
    decode_from(i + 1);
    if (image) {
      batcher.add({sources[i], std::move(*image)});
    } else if (is_read) {
      batcher.flush();
      succeeds([&] { play_video(arguments, sources[i], batcher); });
      succeeds([&] { batcher.flush(); });
      succeeds(end_video);
    }
  }
  batcher.flush();
  if (is_stopping()) return stopped_status();
  if (failures > 0 && sources.size() > 1)
    print_error(fmt::format("{} of {} pictures could not be read", failures, sources.size()));
  return failures > 0 ? 1 : 0;
}

CopyNames::CopyNames(const Arguments& arguments, fs::path folder, const std::vector<fs::path>& sources)
    : arguments_(arguments), folder_(std::move(folder)) {
  std::error_code ignored;
  const fs::path real_folder = fs::weakly_canonical(fs::absolute(folder_) / "x", ignored).parent_path();
  for (const fs::path& source : sources) {
    const fs::path own = fs::absolute(source);
    const bool is_inside = fs::weakly_canonical(own, ignored).parent_path() == real_folder ||
                           fs::equivalent(own.parent_path(), folder_, ignored);
    if (is_inside && fs::exists(own, ignored))
      throw Error(fmt::format("{}: holds the input {}, which a copy could replace; choose another folder",
                              folder_.native(), source.native()));
  }
  make_output_folder(folder_);
}

bool CopyNames::may_replace(const fs::path& file) const {
  constexpr std::streamoff kReach = 4096;
  std::error_code ignored;
  if (arguments_.train.overwrite || !fs::exists(fs::symlink_status(file, ignored))) return true;
  // Pictures have their comment at the start, and videos at the end.
  std::ifstream stream;
  if (fs::is_regular_file(file, ignored)) stream.open(file, std::ios::binary);
  for (const bool at_end : {false, true}) {
    std::string bytes(kReach, '\0');
    stream.seekg(at_end ? -kReach : 0, at_end ? std::ios::end : std::ios::beg).read(bytes.data(), kReach);
    if (bytes.find(kDrawnComment) != std::string::npos) return true;
  }
  if (!arguments_.quiet)
    print_note(file.native() +
               ": was not written by `detect`, so it is kept and the new file gets another name; --overwrite would "
               "replace it");
  return false;
}

fs::path CopyNames::next(const std::string& stem, const std::string& extension) {
  std::string name = stem + extension;
  for (int& copies = copies_[name]; !taken_.insert(name).second || !may_replace(folder_ / name);)
    name = fmt::format("{}-{}{}", stem, ++copies + 1, extension);
  return folder_ / name;
}

}  // namespace darkling::cli
