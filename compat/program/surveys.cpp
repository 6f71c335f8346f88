// detector valid, recall and calc_anchors.
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "common/planes.hpp"
#include "common/results.hpp"
#include "geometry/nms.hpp"
#include "program/console.hpp"
#include "program/job.hpp"

namespace darkling::compat {
namespace {

/// COCO's categories run from 1 to 90, with gaps.
int coco_category(int class_id) {
  int category = class_id + 1;
  for (const int gap : {12, 26, 29, 30, 45, 66, 68, 69, 71, 83}) category += category >= gap ? 1 : 0;
  return category;
}

/// The number that a picture's name ends in.
long long coco_image(const std::filesystem::path& picture) {
  const std::string name = base_name(picture);
  return std::strtoll(name.c_str() + (name.find_last_not_of("0123456789") + 1), nullptr, 10);
}

/// The files of `detector valid`, in one of its formats.
class Submission {
 public:
  explicit Submission(const Job& job) : format_(job.setting("eval", "voc")) {
    if (format_ == "kitti" || format_ == "bdd")
      throw Error(fmt::format("{}: eval={} is not supported by Darkling; use voc, coco or imagenet",
                              path_text(job.data), format_));
    const auto path = [&](const char* usual_stem, const std::string& ending) {
      std::filesystem::path file =
          std::filesystem::path(job.setting("results", "results")) / (job.line.text("-out", usual_stem) + ending);
      job.require_not_input(file);
      return file;
    };
    if (format_ == "coco") {
      json_.emplace(path("coco_results", ".json"), ",\n");
    } else if (format_ == "imagenet") {
      files_.emplace_back(path("imagenet-detection", ".txt"));
    } else {
      for (std::string name : job.names()) {
        std::ranges::replace(name, '/', '_');
        files_.emplace_back(path("comp4_det_test_", name + ".txt"));
      }
    }
  }

  void add(std::size_t number, const std::filesystem::path& picture, const Image& image, const Detection& found) {
    const auto [left, top, width, height] = found.box;
    if (json_) {
      json_->add(fmt::format(R"({{"image_id":{}, "category_id":{}, "bbox":[{:f}, {:f}, {:f}, {:f}], "score":{:f}}})",
                             coco_image(picture), coco_category(found.class_id), left, top, width, height,
                             found.score));
    } else if (format_ == "imagenet") {
      files_[0].write(fmt::format("{} {} {:f} {:f} {:f} {:f} {:f}\n", number + 1, found.class_id + 1, found.score, left,
                                  top, left + width, top + height));
    } else {
      files_[found.class_id].write(fmt::format("{} {:f} {:f} {:f} {:f} {:f}\n", base_name(picture), found.score,
                                               left + 1, top + 1,
                                               std::min(left + width + 1, static_cast<float>(image.width)),
                                               std::min(top + height + 1, static_cast<float>(image.height))));
    }
  }

 private:
  std::string format_;
  std::optional<JsonArrayFile> json_;
  std::vector<StreamedFile> files_;
};

/// In fractions, whatever their class.
std::vector<Box> propose(const Model& model, const std::filesystem::path& picture) {
  constexpr float kMostOverlap = 0.4f;
  const Planes input = stretched(to_planes(load_image(picture, model.input_channels())), model.input_size());
  std::vector<Instance> all;
  for (const Candidate& one :
       model.candidates(model.predict(input.values), {1, 1}, {.threshold = 0.001f, .fit = Fit::stretch}))
    all.push_back({0, CentredBox::from(one.box), one.objectness});
  std::vector<Box> kept;
  for (const Instance& one : suppress(std::move(all), {}, kMostOverlap))
    kept.push_back(one.box.unclipped_in_pixels({1, 1}));
  return kept;
}

float best_overlap(const Box& box, const std::vector<Box>& others) {
  float best = 0;
  for (const Box& other : others) best = std::max(best, overlap(box, other));
  return best;
}

}  // namespace

int detector_valid(const Job& job) {
  const Model model = job.load();
  const std::vector<std::filesystem::path> pictures =
      find_images(job.setting("valid", job.setting("train", "data/train.txt")));
  Submission submission(job);
  const Timer timer;
  for (std::size_t i = 0; i < pictures.size(); ++i) {
    const Image image = load_image(pictures[i], job.info.channels);
    for (const Detection& found : model.detect(image, {.threshold = 0.001f, .nms = 0.6f}))
      submission.add(i, pictures[i], image, found);
  }
  note(fmt::format("Total Detection Time: {:f} Seconds", timer.seconds()));
  return 0;
}

int detector_recall(const Job& job) {
  const Model model = job.load();
  int pictures = 0;
  int covered = 0;
  int truths = 0;
  double proposals = 0;
  double overlaps = 0;
  for (const LabelledImage& picture : job.validation_set(true)) {
    const std::vector<Box> boxes = propose(model, picture.path);
    proposals += static_cast<double>(boxes.size());
    for (const Detection& truth : picture.objects) {
      const float best = best_overlap(truth.box, boxes);
      ++truths;
      overlaps += best;
      covered += best > 0.5f ? 1 : 0;
    }
    ++pictures;
    note(fmt::format("{:5} {:5} {:5}\tRPs/Img: {:.2f}\tIOU: {:.2f}%\tRecall:{:.2f}%", pictures - 1, covered, truths,
                     proposals / pictures, 100 * overlaps / std::max(truths, 1),
                     100.0 * covered / std::max(truths, 1)));
  }
  return 0;
}

int calc_anchors(CommandLine& line) {
  const std::string data = line.take("the .data file");
  const float width = line.real("-width", 0);
  const float height = line.real("-height", 0);
  if (width <= 0 || height <= 0) throw UsageError("calc_anchors needs -width and -height");
  std::vector<Box> shapes;
  std::vector<int> counts;
  for (const LabelledImage& picture : load_labels(data, {.validation = false, .on_message = note})) {
    for (const Detection& object : picture.objects) {
      shapes.push_back({0, 0, object.box.width * width, object.box.height * height});
      counts.resize(std::max<std::size_t>(counts.size(), object.class_id + 1));
      ++counts[object.class_id];
    }
  }
  if (const auto settings = load_data_file(data); settings.contains("names"))
    counts.resize(std::max(counts.size(), load_class_names(settings.at("names")).size()));
  const std::vector<Box> anchors = fit_anchors(shapes, line.integer("-num_of_clusters", 5));

  const std::string counters = fmt::format("counters_per_class = {}", fmt::join(counts, ", "));
  StreamedFile("counters_per_class.txt").write(counters);
  double overlaps = 0;
  for (const Box& shape : shapes) overlaps += best_overlap(shape, anchors);
  print("\n{}\n\n avg IoU = {:.2f} % \n", counters, 100 * overlaps / static_cast<double>(shapes.size()));

  // Up to this width, the size counts the cells of a [region] layer.
  constexpr float kWidestGrid = 32;
  std::vector<std::string> pairs(anchors.size());
  std::ranges::transform(anchors, pairs.begin(), [&](const Box& anchor) {
    return fmt::format("{0:3.{2}f},{1:3.{2}f}", anchor.width, anchor.height, width > kWidestGrid ? 0 : 4);
  });
  const std::string numbers = fmt::format("{}", fmt::join(pairs, ", "));
  StreamedFile("anchors.txt").write(numbers);
  print("\nSaving anchors to the file: anchors.txt \nanchors = {}\n", numbers);
  return 0;
}

}  // namespace darkling::compat
