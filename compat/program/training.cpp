// detector train, classifier train and rnn train.
#include <cmath>

#include "platform/process.hpp"
#include "program/chart.hpp"
#include "program/console.hpp"
#include "program/job.hpp"
#include "program/streams.hpp"

namespace darkling::compat {
namespace {

struct StepReport {
  const Progress& progress;
  double seconds;
  double hours_left;
};

/// What the three trainers share: where to start, and the files in the backup folder.
class Training {
 public:
  Training(const CommandLine& line, const ModelFiles& files, const NetworkInfo& info, std::filesystem::path backup)
      : info_(info),
        backup_(std::move(backup)),
        base_(base_name(files.cfg)),
        chart_(info.steps, 20),
        stream_(open_stream(line, Stream::Kind::pictures)) {
    options.cfg = files.cfg;
    options.weights = files.weights;
    options.out = backup_ / (base_ + "_run");
    options.device = line.load_options().device;
    options.seed = line.integer("-srand", 0);
    options.validate = false;
    options.overwrite = true;
    options.on_message = note;
    const std::uint64_t seen = files.weights.empty() ? 0 : samples_seen(files);
    if (!line.has("-clear")) options.start_step = static_cast<std::int64_t>(seen / info.batch);
    if (info.steps > 0 && options.start_step >= info.steps) {
      throw Error(fmt::format(
          "{}: has been trained to step {}, but {} has max_batches={}; raise that, or add -clear to count from 0",
          path_text(files.weights), options.start_step, path_text(files.cfg), info.steps));
    }
    if (line.has("-chart")) note("-chart is ignored: each training starts a new chart");
    print("{}\nLearning Rate: {:g}, Momentum: {:g}, Decay: {:g}\n", base_, info.learning_rate, info.momentum,
          info.decay);
  }

  void save(const Progress& progress, const std::string& suffix) const {
    const std::filesystem::path path = backup_ / fmt::format("{}_{}.weights", base_, suffix);
    note("Saving weights to " + path_text(path));
    progress.save_weights(path);
  }

  void add_accuracy(std::int64_t step, double accuracy) { chart_.add_accuracy(step, accuracy); }

  int run(const std::function<void(const StepReport&)>& report) {
    std::optional<Timer> running;
    Timer stepping;
    options.on_progress = [&](const Progress& progress) {
      const auto timed = static_cast<double>(progress.step - options.start_step - 1);
      const double hours =
          running ? running->seconds() / timed * static_cast<double>(progress.last_step - progress.step) / 3600 : -1;
      if (!running) {
        running.emplace();
        stop_on_signals();
      }
      report({progress, stepping.seconds(), hours});
      const bool stops = is_stopping();
      keep(progress, stops);
      stepping = {};
      return !stops;
    };
    return train(options).finished ? 0 : stopped_status();
  }

  TrainOptions options;
  int numbered_every = 1000;
  int last_every = 100;

 private:
  void keep(const Progress& progress, bool stops) {
    const auto is_due = [&](int period) { return period > 0 && progress.step % period == 0; };
    const bool is_last = progress.step == progress.last_step;
    if (is_due(numbered_every)) save(progress, std::to_string(progress.step));
    if (is_due(last_every) || stops) save(progress, "last");
    if (is_last) save(progress, "final");

    chart_.add_loss(progress.step, progress.loss);
    const bool saves_chart = is_due(100) || is_last || stops;
    if (!saves_chart && !(stream_ && stream_->has_clients())) return;
    const Image picture = chart_.with_caption(
        fmt::format("iteration {} of {}, average loss {:.4f}", progress.step, info_.steps, progress.loss));
    if (stream_) stream_->publish(encode_jpeg(picture, Stream::kQuality));
    if (!saves_chart) return;
    save_image("chart.png", picture);
    save_image("chart_" + base_ + ".png", picture);
  }

  const NetworkInfo& info_;
  std::filesystem::path backup_;
  std::string base_;
  Chart chart_;
  std::unique_ptr<Stream> stream_;
};

void use_data_file(Training& training, const Job& job) {
  training.options.data = job.data;
  // The library would refit the cfg to the data's classes, but the weights that this program saves must fit it as it
  // is.
  const std::string names = job.setting("names", job.setting("labels", ""));
  if (!job.files.weights.empty() && !names.empty()) {
    if (const auto count = std::ssize(load_class_names(names)); count != job.info.classes) {
      throw Error(
          fmt::format("{}: has {} classes, but {} has {}", names, count, path_text(job.files.cfg), job.info.classes));
    }
  }
  if (job.line.has("-show_imgs")) save_image("aug_samples.jpg", preview_samples(training.options));
}

std::int64_t count_training_pictures(const Job& job, bool boxes) {
  return std::ssize(load_labels(job.data, {.validation = false, .boxes = boxes, .classes = job.info.classes}));
}

/// The evaluations of -map.
class MapWatch {
 public:
  MapWatch(const Job& job, Training& training)
      : job_(job),
        training_(training),
        pictures_(job.validation_set(true)),
        period_(std::max<std::int64_t>(
            100, job.line.integer("-mAP_epochs", 4) * count_training_pictures(job, true) / job.info.batch)),
        next_(std::max(job.info.burn_in, training.options.start_step + period_)) {}

  void announce() const {
    print("\n (next mAP calculation at {} iterations) \n", next_);
    if (last_ >= 0)
      print(" Last accuracy mAP@{:.2f} = {:.2f} %, best = {:.2f} % \n", overlap(), 100 * last_, 100 * best_);
  }

  std::string status() const { return last_ >= 0 ? fmt::format(" map={:.2f} best={:.2f}", last_, best_) : ""; }

  void evaluate_if_due(const Progress& progress) {
    if (progress.step < next_ && progress.step != progress.last_step) return;
    next_ = progress.step + period_;
    const std::filesystem::path weights = training_.options.out / "evaluated.weights";
    progress.save_weights(weights);
    const Model model({job_.files.cfg, weights, {}}, {training_.options.device});
    std::filesystem::remove(weights);
    last_ = report_map(job_, model, pictures_);
    print("\n mean_average_precision (mAP@{:.2f}) = {:f} \n", overlap(), last_);
    training_.add_accuracy(progress.step, last_);
    if (last_ < best_) return;
    best_ = last_;
    print("New best mAP!\n");
    training_.save(progress, "best");
  }

 private:
  float overlap() const { return job_.line.real("-iou_thresh", 0.5f); }

  const Job& job_;
  Training& training_;
  std::vector<LabelledImage> pictures_;
  std::int64_t period_;
  std::int64_t next_;
  double last_ = -1;
  double best_ = -1;
};

}  // namespace

int detector_train(const Job& job) {
  Training training(job.line, job.files, job.info, job.setting("backup", "backup"));
  use_data_file(training, job);
  training.numbered_every = job.number("saveweights", job.info.steps < 10'000 ? 1000 : 10'000);
  training.last_every = job.number("savelast", 100);
  std::optional<MapWatch> watch;
  if (job.line.has("-map")) watch.emplace(job, training);
  return training.run([&](const StepReport& report) {
    const Progress& now = report.progress;
    if (watch) watch->announce();
    print("{}/{}: loss={:.1f}{} hours left={:.1f}\n", now.step, now.last_step, now.step_loss,
          watch ? watch->status() : "", report.hours_left);
    print(" {}: {:f}, {:f} avg loss, {:f} rate, {:f} seconds, {} images, {:f} hours left\n", now.step, now.step_loss,
          now.loss, now.learning_rate, report.seconds, now.step * job.info.batch, report.hours_left);
    if (watch) watch->evaluate_if_due(now);
  });
}

int classifier_train(const Job& job) {
  Training training(job.line, job.files, job.info, job.setting("backup", "backup"));
  use_data_file(training, job);
  training.options.validate = job.line.has("-topk") && job.settings.contains("valid");
  const auto pictures = static_cast<double>(count_training_pictures(job, false));
  return training.run([&](const StepReport& report) {
    const Progress& now = report.progress;
    const std::int64_t seen = now.step * job.info.batch;
    print("{}, {:.3f}: {:f}, {:f} avg, {:f} rate, {:f} seconds, {} images, {:f} hours left\n", now.step,
          static_cast<double>(seen) / pictures, now.step_loss, now.loss, now.learning_rate, report.seconds, seen,
          report.hours_left);
    if (!now.validation) return;
    print(" top 1: {:f}, top 5: {:f}\n", now.validation->metrics.value("top1"), now.validation->metrics.value("top5"));
    training.add_accuracy(now.step, now.validation->metrics.value("top1"));
  });
}

int rnn_train(CommandLine& line) {
  const ModelFiles files = {line.take("the cfg"), line.take_optional(), {}};
  const NetworkInfo info = describe(files.cfg, {Device("cpu", 1)});
  Training training(line, files, info, "backup");
  training.options.data = line.text("-file", "data/shakespeare.txt");
  return training.run([&](const StepReport& report) {
    const Progress& now = report.progress;
    note(fmt::format("{}: {:f}, {:f} avg, {:f} rate, {:f} seconds, {:f} epochs", now.step, now.step_loss, now.loss,
                     now.learning_rate, report.seconds,
                     static_cast<double>(now.step * info.batch) /
                         static_cast<double>(std::filesystem::file_size(training.options.data.front()))));
  });
}

}  // namespace darkling::compat
