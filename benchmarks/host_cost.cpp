// The host's own time, which is a ceiling on any card's rate. Run it on the stand-ins, with STAND_IN_IDLE=1.
// Usage: host_cost_benchmark CFG PICTURE DATA OUT
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <darkling/darkling.hpp>
#include <span>

namespace {

double milliseconds_to_detect(const char* cfg, const char* photo, darkling::Precision precision) {
  constexpr int kBatch = 32;
  const darkling::Model model({cfg}, {.device = darkling::Device("cuda", 0, precision)});
  const std::vector<darkling::Image> pictures(kBatch, darkling::load_image(photo));
  const std::vector<darkling::ImageView> views(pictures.begin(), pictures.end());
  std::vector<double> times(41);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    model.detect_batch(views);
    time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace

int main(int count, char** words) try {
  constexpr int kSteps = 100;
  if (count != 5) return std::puts("usage: host_cost_benchmark CFG PICTURE DATA OUT");
  for (const auto precision : {darkling::Precision::fp32, darkling::Precision::bf16}) {
    const std::string name(darkling::precision_name(precision));
    std::printf("%s: 32 pictures take %.2f ms\n", name.c_str(), milliseconds_to_detect(words[1], words[2], precision));
    darkling::TrainOptions options;
    options.cfg = words[1];
    options.data = words[3];
    options.out = words[4];
    options.backbone = "none";
    options.steps = kSteps;
    options.overwrite = true;
    options.device = darkling::Device("cuda", 0, precision);
    options.precision = precision;
    const darkling::TrainResult run = darkling::train(options);
    std::printf("%s: a step takes %.2f ms, and waits %.2f ms for its samples\n", name.c_str(),
                1000 * (run.stepping_seconds - run.loading_seconds) / kSteps, 1000 * run.loading_seconds / kSteps);
  }
} catch (const std::exception& error) {
  return std::puts(error.what());
}
