#include "serve/service.hpp"
#include "image/codecs.hpp"
#include "serve/exchange.hpp"

namespace darkling::serve {
namespace {

Image decode_upload(std::string_view bytes, int channels, Index most_pixels) {
  try {
    return decode_picture(bytes, channels, {}, most_pixels);
  } catch (const TooManyPixels& error) {
    refuse(413, "the picture {}", error.what());
  } catch (const Error& error) {
    refuse(400, "the picture {}", error.what());
  }
}

}  // namespace

Service::Turn::Turn(Service& service) : service_(service) {
  std::unique_lock lock(service.mutex_);
  service.turn_freed_.wait(lock, [&] { return service.free_turns_ > 0; });
  --service.free_turns_;
}

Service::Turn::~Turn() {
  const std::lock_guard lock(service_.mutex_);
  ++service_.free_turns_;
  service_.turn_freed_.notify_one();
}

Service::Service(const ServedModel& served, ServeOptions settings)
    : name(served.name),
      model(served.model),
      options(std::move(settings)),
      free_turns_(2 * model.batch_size()),
      worker_([this](const std::stop_token& stop) { work(stop); }) {}

Service::Result Service::look_at(std::string_view bytes, const Wish& wish) {
  const int channels = model.input_channels();
  if (model.class_names().empty() || (channels != 1 && channels != 3 && channels != 4))
    refuse(400, "the model {} neither detects nor classifies pictures; send it tensors at /v2/models/{}/infer", name,
           name);
  const Turn turn(*this);
  Job job = {decode_upload(bytes, channels == 4 ? 4 : 3, options.max_pixels), wish};
  std::future<Result> result = job.result.get_future();
  {
    const std::lock_guard lock(mutex_);
    jobs_.push_back(std::move(job));
  }
  added_.notify_one();
  return result.get();
}

std::vector<Service::Job> Service::next_batch(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  added_.wait(lock, stop, [&] { return !jobs_.empty(); });
  std::vector<Job> batch;
  for (auto job = jobs_.begin(); job != jobs_.end() && std::ssize(batch) < model.batch_size();) {
    if (batch.empty() || job->wish == batch.front().wish) {
      batch.push_back(std::move(*job));
      job = jobs_.erase(job);
    } else {
      ++job;
    }
  }
  return batch;
}

std::vector<Service::Result> Service::run(const std::vector<Job>& jobs) const {
  std::vector<ImageView> images(jobs.size());
  std::ranges::transform(jobs, images.begin(), &Job::image);
  const Wish& wish = jobs.front().wish;
  std::vector<std::vector<DetectedObject>> objects(jobs.size());
  std::vector<std::vector<Classification>> classes(jobs.size());
  if (model.task() != TaskKind::classes) {
    objects = model.detect_batch(images,
                                 {.threshold = wish.threshold, .nms = wish.nms, .max_detections = wish.max_detections});
  } else {
    classes = model.classify_batch(images, wish.top);
  }
  std::vector<Result> results(jobs.size());
  for (std::size_t i = 0; i < jobs.size(); ++i)
    results[i] = {{images[i].width, images[i].height}, std::move(objects[i]), std::move(classes[i])};
  return results;
}

void Service::work(const std::stop_token& stop) {
  for (std::vector<Job> jobs; !(jobs = next_batch(stop)).empty(); jobs.clear()) {
    pictures += std::ssize(jobs);
    ++batches;
    try {
      std::vector<Result> results = run(jobs);
      for (std::size_t i = 0; i < jobs.size(); ++i) jobs[i].result.set_value(std::move(results[i]));
    } catch (...) {
      for (Job& job : jobs) job.result.set_exception(std::current_exception());
    }
  }
}

}  // namespace darkling::serve
