// Whether time and memory grow in line with the job. Each job runs at a tenth of its size and in full.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <functional>

#include "base/random.hpp"
#include "base/stopwatch.hpp"
#include "darkling/train.hpp"
#include "data/findings.hpp"
#include "geometry/nms.hpp"
#include "geometry/tiles.hpp"
#include "image/codecs.hpp"
#include "platform/files.hpp"

namespace darkling {
namespace {

namespace fs = std::filesystem;

struct Usage {
  double seconds;
  double megabytes;
};

/// In a process of its own, so that the peak is this job's.
Usage measure(const std::function<void()>& job) {
  const Stopwatch stopwatch;
  const pid_t child = fork();
  if (child == 0) {
    job();
    _exit(0);
  }
  int status = 0;
  rusage usage{};
  if (wait4(child, &status, 0, &usage) != child || status != 0) fail("a job failed");
  return {stopwatch.seconds(), static_cast<double>(usage.ru_maxrss) / 1e3};
}

void compare(std::string_view name, int size, const std::function<void(int)>& job) {
  const Usage small = measure([&] { job(size / 10); });
  const Usage large = measure([&] { job(size); });
  fmt::print("{:<16} {:>8} {:>8.2f} s {:>5.0f} MB   x{:.1f} time, x{:.1f} memory\n", name, size, large.seconds,
             large.megabytes, large.seconds / small.seconds, large.megabytes / small.megabytes);
  static_cast<void>(std::fflush(stdout));
}

void check_all(const fs::path& data, int expected) {
  const CheckReport report = check({.data = data});
  if (!report.faults.empty() || report.training_samples + report.validation_samples != expected)
    fail("{} did not check out", data);
}

/// Ten annotations to a picture, each with an outline of eight corners.
void write_coco(const fs::path& path, int annotations) {
  std::ofstream file(path);
  file << R"({"categories":[{"id":1,"name":"a"}],"images":[)";
  for (int i = 0; i < annotations / 10; ++i)
    file << fmt::format(R"({}{{"id":{},"file_name":"{}.png","width":8,"height":8}})", i > 0 ? "," : "", i, i);
  file << R"(],"annotations":[)";
  for (int i = 0; i < annotations; ++i) {
    file << fmt::format(
                R"({}{{"id":{},"image_id":{},"category_id":1,"iscrowd":0,"area":20.5,"bbox":[1.{}5,1.25,5.25,5.25],)",
                i > 0 ? "," : "", i, i / 10, i % 10)
         << R"("segmentation":[[2.25,1.25,5.25,1.25,6.25,2.25,6.25,5.25,5.25,6.25,2.25,6.25,1.25,5.25,1.25,2.25]]})";
  }
  file << "]}";
}

void run(const fs::path& scratch) {
  constexpr int kPictures = 100'000;
  const std::string picture = encode_png(allocate_image(8, 8, 3));
  for (int i = 0; i < kPictures; ++i) {
    const fs::path folder = scratch / (i < kPictures / 10 ? "all/tenth" : "all/rest");
    make_folder(folder);
    std::ofstream(folder / fmt::format("{}.png", i)) << picture;
    std::ofstream(folder / fmt::format("{}.txt", i)) << "0 .5 .5 .2 .2\n";
  }
  for (const int lines : {kPictures, 10 * kPictures}) {
    std::ofstream list(scratch / fmt::format("{}.list", lines));
    for (int i = 0; i < lines; ++i) list << fmt::format("all/tenth/{}.png\n", i % (kPictures / 10));
  }
  compare("check a folder", kPictures,
          [&](int size) { check_all(scratch / (size == kPictures ? "all" : "all/tenth"), size); });
  compare("check a list", 10 * kPictures, [&](int size) { check_all(scratch / fmt::format("{}.list", size), size); });
  for (const int annotations : {kPictures, 10 * kPictures})
    write_coco(scratch / fmt::format("all/{}.json", annotations), annotations);
  compare("check COCO", 10 * kPictures,
          [&](int size) { check_all(scratch / fmt::format("all/{}.json", size), size / 10); });
  // Each tile sees 25 objects, of which 9 touch its edges.
  compare("merge tiles", 10 * kPictures, [](int size) {
    const int side = 24 * static_cast<int>(std::sqrt(size / 25));
    std::vector<Instance> found(25);
    for (int i = 0; i < 25; ++i) {
      const auto [row, column] = std::div(i, 5);
      found[i].box = {0.05f + 0.2f * static_cast<float>(column), 0.05f + 0.2f * static_cast<float>(row), 0.1f, 0.1f};
    }
    const BoxFinder find = {[&](std::span<const ImageView> tiles) { return std::vector(tiles.size(), found); }};
    if (std::ssize(find_in_tiles(allocate_image(side, side, 1), {32, 32}, 0.45f, find)) < size / 4)
      fail("too few boxes survived");
  });
  // The worst case for the plain method: one class, and most boxes survive.
  compare("NMS", kPictures, [](int size) {
    Random random(0);
    const float side = 1 / std::sqrt(static_cast<float>(size));
    std::vector<Instance> boxes(size);
    for (Instance& box : boxes)
      box = {0,
             {random.uniform(), random.uniform(), side * random.uniform(0.5f, 2), side * random.uniform(0.5f, 2)},
             random.uniform()};
    if (suppress(boxes, {true}, 0.45f).size() < boxes.size() / 2) fail("too few boxes survived");
  });
}

}  // namespace
}  // namespace darkling

int main() try {
  const std::filesystem::path scratch =
      std::filesystem::temp_directory_path() / fmt::format("darkling-scaling-{}", getpid());
  darkling::run(scratch);
  std::filesystem::remove_all(scratch);
} catch (const std::exception& error) {
  static_cast<void>(std::fputs(error.what(), stderr));
  return 1;
}
