#include "sources.hpp"

#include <fmt/core.h>

#include <future>

#include "loading.hpp"
#include "media/signals.hpp"
#include "media/video.hpp"
#include "output.hpp"

namespace darkling::cli {

namespace fs = std::filesystem;

std::vector<fs::path> list_sources(std::span<const std::string> sources) {
  if (sources.empty())
    throw UsageError("no pictures were given; after the model come pictures, folders, list files or videos");
  std::vector<fs::path> all;
  for (const std::string& source : sources) std::ranges::move(find_images(source), std::back_inserter(all));
  return all;
}

int for_each_source(const std::vector<fs::path>& sources, const Model& model,
                    const std::function<void(const fs::path&, const Image&)>& use_picture,
                    const std::function<void(const std::string&)>& use_video) {
  const auto start = [&](std::size_t i) {
    return std::async(i == 0 ? std::launch::deferred : std::launch::async, [&, i] {
      return media::is_video(sources[i]) ? std::nullopt
                                         : std::optional(load_image(sources[i], model.input_channels() == 4 ? 4 : 3));
    });
  };
  std::size_t failures = 0;
  std::future<std::optional<Image>> next = start(0);
  for (std::size_t i = 0; i < sources.size() && !media::is_stopping(); ++i) {
    std::optional<Image> image;
    try {
      image = next.get();
      if (!image) use_video(sources[i]);
    } catch (const Error& error) {
      if (!media::is_stopping()) print_error(error.what());
      ++failures;
    }
    if (i + 1 < sources.size()) next = start(i + 1);
    if (image) use_picture(sources[i], *image);
    flush_results();
  }
  if (media::is_stopping()) return media::stopped_status();
  if (failures > 0 && sources.size() > 1)
    print_error(fmt::format("{} of {} pictures could not be read", failures, sources.size()));
  return failures > 0 ? 1 : 0;
}

CopyNames::CopyNames(fs::path folder, const std::vector<fs::path>& sources) : folder_(std::move(folder)) {
  std::error_code ignored;
  const fs::path real_folder = fs::weakly_canonical(fs::absolute(folder_) / "x", ignored).parent_path();
  for (const fs::path& source : sources) {
    const fs::path own = fs::absolute(source);
    const bool is_inside = fs::weakly_canonical(own, ignored).parent_path() == real_folder ||
                           fs::equivalent(own.parent_path(), folder_, ignored);
    if (is_inside && fs::exists(own, ignored))
      throw Error(fmt::format("{}: holds the input {}, which a copy could replace; give --out another folder",
                              folder_.native(), source.native()));
  }
  make_output_folder(folder_);
}

fs::path CopyNames::for_source(const fs::path& source, const std::string& extension) {
  const std::string stem = source.has_stem() ? source.stem() : "stream";
  std::string name = stem + extension;
  for (int& copies = copies_[name]; !taken_.insert(name).second;)
    name = fmt::format("{}-{}{}", stem, ++copies + 1, extension);
  return folder_ / name;
}

}  // namespace darkling::cli
