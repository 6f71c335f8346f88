// classifier predict and valid.
#include <algorithm>

#include "program/console.hpp"
#include "program/job.hpp"

namespace darkling::compat {

int classifier_predict(const Job& job, int usual_top) {
  const Model model = job.load();
  const std::vector<std::string> names = job.names();
  print(" classes = {}, output in cfg = {} \n", job.number("classes", 2), job.info.classes);
  return for_each_picture(
      job.line.take_optional(), job.info.channels, [&](const std::string& path, const Image& image) {
        const Timer timer;
        const std::vector<Classification> best = model.classify(image, job.line.integer("-t", usual_top));
        print("{} {}\n{}: Predicted in {:f} milli-seconds.\n", job.info.size.width, job.info.size.height, path,
              1000 * timer.seconds());
        for (const Classification& one : best) print("{}: {:f}\n", names[one.class_id], one.score);
      });
}

int classifier_valid(const Job& job) {
  const Model model = job.load();
  const int top = job.number("top", 1);
  int count = 0;
  double first = 0;
  double among = 0;
  for (const LabelledImage& picture : job.validation_set(false)) {
    const std::vector<Classification> best = model.classify(load_image(picture.path, job.info.channels), top);
    first += best.front().class_id == picture.class_id ? 1 : 0;
    among += static_cast<double>(std::ranges::count(best, picture.class_id, &Classification::class_id));
    ++count;
    print("{}: top 1: {:f}, top {}: {:f}\n", count - 1, first / count, top, among / count);
  }
  return 0;
}

}  // namespace darkling::compat
