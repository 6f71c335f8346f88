#include "serve/service.hpp"
#include "http/message.hpp"
#include "image/codecs.hpp"

namespace darkling::serve {
namespace {

using http::refuse;

Image decode_upload(std::string_view bytes, int channels, Index most_pixels) {
  try {
    return decode_picture(bytes, channels, most_pixels);
  } catch (const TooManyPixels& error) {
    refuse(413, "the picture {}", error.what());
  } catch (const Error& error) {
    refuse(400, "the picture {}. With curl, send a file by --data-binary @FILE or -F image=@FILE", error.what());
  }
}

}  // namespace

Permit Service::take_permit() {
  std::unique_lock lock(mutex_);
  permit_freed_.wait(lock, [&] { return free_permits_ > 0; });
  --free_permits_;
  return {nullptr, [this](void*) {
            const std::lock_guard returning(mutex_);
            ++free_permits_;
            permit_freed_.notify_one();
          }};
}

Service::Service(const ServedModel& served, ServeOptions settings)
    : name(served.name),
      model(served.model),
      options(std::move(settings)),
      threshold(options.threshold.value_or(model.threshold())),
      free_permits_(2 * model.batch_size()),
      worker_([this](const std::stop_token& stop) { work(stop); }) {}

Service::Result Service::predict(std::string_view bytes, const Parameters& parameters) {
  const int channels = model.input_channels();
  if (model.class_names().empty() || (channels != 1 && channels != 3 && channels != 4))
    refuse(400, "the model {} neither detects nor classifies pictures; send it tensors at /v2/models/{}/infer", name,
           name);
  if (model.task() == TaskKind::classes && (parameters.tile || !parameters.classes.empty()))
    refuse(400, "the model {} is a classifier, which takes neither classes nor tile", name);
  const Permit permit = take_permit();
  // Scaled here, so that no answer depends on the other requests in its batch.
  Job job = {in_range(decode_upload(bytes, channels == 4 ? 4 : 3, options.max_pixels), model.value_range()),
             parameters};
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
    if (batch.empty() || job->parameters == batch.front().parameters) {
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
  const Parameters& parameters = jobs.front().parameters;
  std::vector<Result> results(jobs.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) results[i].size = {images[i].width, images[i].height};
  if (model.task() == TaskKind::classes) {
    auto classes = model.classify_batch(images, parameters.top);
    for (std::size_t i = 0; i < jobs.size(); ++i) results[i].classes = std::move(classes[i]);
  } else {
    auto objects = model.detect_batch(images, {.threshold = parameters.threshold,
                                               .nms = parameters.nms,
                                               .tile = parameters.tile,
                                               .classes = parameters.classes,
                                               .max_detections = parameters.max_detections});
    for (std::size_t i = 0; i < jobs.size(); ++i) results[i].objects = std::move(objects[i]);
  }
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
