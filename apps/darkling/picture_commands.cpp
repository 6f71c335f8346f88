// detect and classify.
#include <future>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "loading.hpp"
#include "output.hpp"

namespace darkling::cli {
namespace fs = std::filesystem;
namespace {

std::vector<fs::path> list_pictures(std::span<const std::string> sources) {
  if (sources.empty()) throw UsageError("no pictures were given; after the model come pictures, folders or list files");
  std::vector<fs::path> pictures;
  for (const std::string& source : sources) std::ranges::move(find_images(source), std::back_inserter(pictures));
  return pictures;
}

/// Decodes each picture while the one before is in use. A damaged one is reported, and the others go on.
template <class Use>
int for_each_picture(const std::vector<fs::path>& pictures, int channels, const Use& use) {
  const auto start = [&](std::size_t i) {
    return std::async(i == 0 ? std::launch::deferred : std::launch::async,
                      [&, i] { return load_image(pictures[i], channels); });
  };
  std::size_t failures = 0;
  std::future<Image> next = start(0);
  for (std::size_t i = 0; i < pictures.size(); ++i) {
    std::optional<Image> image;
    try {
      image = next.get();
    } catch (const Error& error) {
      print_error(error.what());
      ++failures;
    }
    if (i + 1 < pictures.size()) next = start(i + 1);
    if (image) use(pictures[i], *image);
    flush_results();
  }
  if (failures > 0 && pictures.size() > 1)
    print_error(fmt::format("{} of {} pictures could not be read", failures, pictures.size()));
  return failures > 0 ? 1 : 0;
}

/// Names drawn copies so that none replaces an input or another copy.
class CopyNames {
 public:
  CopyNames(fs::path folder, const std::vector<fs::path>& pictures) : folder_(std::move(folder)) {
    std::error_code ignored;
    const fs::path real_folder = fs::weakly_canonical(fs::absolute(folder_) / "x", ignored).parent_path();
    for (const fs::path& picture : pictures) {
      const fs::path own = fs::absolute(picture);
      if (fs::weakly_canonical(own, ignored).parent_path() != real_folder &&
          !fs::equivalent(own.parent_path(), folder_, ignored))
        continue;
      throw Error(fmt::format("{}: holds the input {}, which a copy could replace; give --out another folder",
                              folder_.native(), picture.native()));
    }
    make_output_folder(folder_);
  }

  fs::path for_picture(const fs::path& picture) {
    const std::string stem = picture.stem();
    const std::string extension = picture.extension() == ".png" ? ".png" : ".jpg";
    std::string name = stem + extension;
    for (int& copies = copies_[name]; !taken_.insert(name).second;)
      name = fmt::format("{}-{}{}", stem, ++copies + 1, extension);
    return folder_ / name;
  }

 private:
  fs::path folder_;
  std::set<std::string> taken_;
  std::map<std::string, int> copies_;
};

void print_detections(const Arguments& arguments, const fs::path& path, const Image& image,
                      const std::vector<Detection>& detections) {
  if (arguments.json) {
    Json list = Json::array();
    for (const auto& [id, label, score, box] : detections) {
      list.push_back({{"class", label},
                      {"class_id", id},
                      {"score", tidy(score)},
                      {"box", {tidy(box.left), tidy(box.top), tidy(box.width), tidy(box.height)}}});
    }
    return print_json(
        {{"image", path.native()}, {"width", image.width}, {"height", image.height}, {"detections", list}});
  }
  print_line(fmt::format("{}: {} object{}", path.native(), detections.size(), detections.size() == 1 ? "" : "s"));
  for (const auto& [id, label, score, box] : detections) {
    print_line(fmt::format("  {:.2f}  {:<16} {:.0f}x{:.0f} at ({:.0f}, {:.0f})", score, label, box.width, box.height,
                           box.left, box.top));
  }
}

void print_classes(const Arguments& arguments, const fs::path& path, const std::vector<Classification>& classes) {
  if (arguments.json) {
    Json list = Json::array();
    for (const auto& [id, label, score] : classes)
      list.push_back({{"class", label}, {"class_id", id}, {"score", tidy(score)}});
    return print_json({{"image", path.native()}, {"classes", list}});
  }
  print_line(path.native() + ":");
  for (const auto& [id, label, score] : classes) print_line(fmt::format("  {:.3f}  {}", score, label));
}

int channels_to_decode(const Model& model) { return model.input_channels() == 4 ? 4 : 3; }

}  // namespace

int detect_command(const Arguments& arguments) {
  const ModelWords words = take_model(arguments);
  const std::vector<fs::path> pictures = list_pictures(words.rest);
  const Model model(words.files, load_options(arguments));
  std::optional<CopyNames> copies;
  if (!arguments.out.empty()) copies.emplace(arguments.out, pictures);
  return for_each_picture(pictures, channels_to_decode(model), [&](const fs::path& path, const Image& image) {
    const std::vector<Detection> detections = model.detect(image, arguments.detect);
    print_detections(arguments, path, image, detections);
    if (copies) save_image(copies->for_picture(path), draw_detections(image, detections));
  });
}

int classify_command(const Arguments& arguments) {
  const ModelWords words = take_model(arguments);
  const std::vector<fs::path> pictures = list_pictures(words.rest);
  const Model model(words.files, load_options(arguments));
  return for_each_picture(pictures, channels_to_decode(model), [&](const fs::path& path, const Image& image) {
    print_classes(arguments, path, model.classify(image, arguments.top));
  });
}

}  // namespace darkling::cli
