// The boundary that every device implements. Tensors cross it as NCHW, parameters in the order of a .weights file.
#pragma once

#include <cmath>
#include <functional>
#include <memory>
#include <memory_resource>
#include <span>
#include <string>
#include <vector>

#include "darkling/device.hpp"
#include "graph/graph.hpp"
#include "model/preprocessing.hpp"
#include "model/recipe.hpp"
#include "platform/thread_pool.hpp"
#include "runtime/blas_backend.hpp"
#include "runtime/fallbacks.hpp"
#include "runtime/fitted_picture.hpp"

namespace darkling {

/// How a layer takes part in training.
enum class Learning {
  full,
  forward_only,  // No gradient enters or passes it.
  frozen,        // As forward_only, and its batch norm keeps and uses the stored statistics.
};

/// What a program is compiled for.
struct Request {
  int batch = 1;
  std::vector<ValueId> outputs;
  /// Training: the values whose gradients the host supplies.
  std::vector<ValueId> output_gradients = {};
  /// Training: by layer. Layers beyond its end learn in full.
  std::vector<Learning> learning = {};
  /// In place of the device's own. It must be one that Backend::resolve() gives.
  std::optional<Precision> precision = {};

  /// Training: every batch norm keeps and uses its stored statistics, also while its scale and shift learn.
  bool freezes_statistics = false;
  /// Training: TrainingProgram::look_ahead() will be called.
  bool looks_ahead = false;

  bool keeps_statistics(const Node& node) const { return freezes_statistics || learning_of(node) == Learning::frozen; }
  Learning learning_of(const Node& node) const {
    return node.layer >= 0 && node.layer < std::ssize(learning) ? learning[node.layer] : Learning::full;
  }
};

struct StepTime {
  std::string name;
  int layer = -1;
  double operations = 0;  // Of the direct method, whatever method ran.
  double seconds = 0;
};

/// Checked, packed and allocated: running it only computes. One thread uses it at a time.
class Program {
 public:
  virtual ~Program() = default;

  /// The host's copy of one of Request::outputs, valid until the next run.
  virtual std::span<const float> output(int index) const = 0;
  /// If a ScoreFilter was heeded: the places of one row that passed it, in order, as pixel × groups + group. The other
  /// places of that output then hold anything.
  virtual std::optional<std::span<const int>> passed(int /*index*/, int /*row*/) const { return std::nullopt; }

  /// From now on each step appends its time. Null switches that off.
  void record_times(std::vector<StepTime>* times) { times_ = times; }

 protected:
  std::vector<StepTime>* times() const { return times_; }

 private:
  std::vector<StepTime>* times_ = nullptr;
};

/// Says which places of an output matter. Its channels are `groups` equal runs, and a place is one pixel of a run. It
/// matters if one of the run's `count` scores, from channel `first` on, is above `least`.
struct ScoreFilter {
  int groups;
  int first;
  int count;
  float least;
};

/// What the caller lets a device do to make its transfers smaller.
struct TransferHints {
  bool pictures = false;  // The input runs from 0 to 1. In a 16-bit precision it may be rounded to bytes.
  /// By output.
  std::vector<std::optional<ScoreFilter>> score_filters = {};
};

class InferenceProgram : public Program {
 public:
  /// `input` holds the graph's Input nodes in order. Those that it does not reach are zero.
  virtual void run(std::span<const float> input) = 0;

  /// run() in two halves, between which the host is free. `input` is not needed after the first.
  virtual void start(std::span<const float> input, const TransferHints& /*hints*/) { run(input); }
  /// start() for an asynchronous device, which resizes and normalises pictures itself.
  virtual void start_on_pictures(std::span<const FittedPicture> /*pictures*/, const Preprocessing& /*preprocessing*/,
                                 const TransferHints& /*hints*/) {
    ensure(false, "only an asynchronous device is given pictures");
  }
  virtual void wait() {}
  /// A program for another thread. It shares the packed weights, and may be made while this one runs.
  virtual std::unique_ptr<InferenceProgram> clone() const = 0;
};

struct MicroBatch {
  Random random = Random(0);  // For dropout and crop.
  float momentum = 0.01f;     // The weight of this micro-batch in the running statistics.

  float progress = 1;  // The share of the schedule that has passed.

  /// Set if several ranks share this micro-batch. It turns means over this rank's samples into means over all of them.
  std::function<void(std::span<double> means)> average = {};
  double share = 1;                       // Of the micro-batch's samples, that this rank has.
  std::span<const std::byte> bytes = {};  // If the input is pictures: it, rounded, which may go up in its place.

  std::uint32_t seed_of(ValueId node) const { return static_cast<std::uint32_t>(random.fork(node).bits()); }

  Index whole_count(Index own) const { return std::llround(static_cast<double>(own) / share); }

  void all_reduce_means(std::span<double> means) const {
    if (average) average(means);
  }

  /// Takes pairs of a mean and a variance.
  void all_reduce_moments(std::span<double> pairs) const {
    if (!average) return;
    for (std::size_t i = 0; i < pairs.size(); i += 2) pairs[i + 1] += square(pairs[i]);
    average(pairs);
    for (std::size_t i = 0; i < pairs.size(); i += 2) pairs[i + 1] = std::max(pairs[i + 1] - square(pairs[i]), 0.0);
  }
};

struct LayerUpdate {
  bool active = true;  // An inactive layer keeps its parameters, and its gradients go on adding up.
  float rate = 0;
  float clip = 0;
};

struct Update {
  Optimiser optimiser;
  int batch = 1;
  Index step = 1;
  bool keep_average = false;
  std::vector<LayerUpdate> layers;
  float gradient_scale = 1;
};

/// The arrays that training keeps, each with a value per parameter.
enum class OptimiserState { parameters, gradients, velocity, second_moment, average };
inline constexpr int kOptimiserStates = 5;

/// Is told during a backward pass that it will add no more to the gradients of the tensors from `first` on.
using GradientWatcher = std::function<void(ParameterId first)>;

/// What a device needs to know of the other ranks, to reach their devices by itself.
struct Peers {
  int rank;
  int size;
  std::function<void(std::span<std::byte>)> broadcast;  // From rank 0.
  std::function<void()> require_alive;
};

/// Replaces gradients by their sums over all ranks, beside other work.
class AllReduce {
 public:
  virtual ~AllReduce() = default;
  virtual void start(Range tensors) = 0;
  /// Once all tensors have been started.
  virtual void finish() = 0;
};

/// Gradients are summed over samples, not averaged, as in Darknet.
class TrainingProgram : public Program {
 public:
  explicit TrainingProgram(const Graph& graph)
      : tensors_{0, std::ssize(graph.parameters())}, count_(graph.parameter_count()) {
    for (Index id = 0; id < tensors_.end; ++id) {
      if (!graph.parameters()[id].is_learned()) statistics_.push_back(id);
    }
  }
  virtual void forward(std::span<const float> input, const MicroBatch& micro_batch) = 0;
  /// Says what the next forward() of this step will be given, so that the device can work on that while the host has
  /// these outputs. It changes no result.
  virtual void look_ahead(std::span<const float> /*input*/, const MicroBatch& /*micro_batch*/) {}

  /// Where the host writes the gradient of one of Request::output_gradients.
  virtual std::span<float> output_gradient(int index) = 0;
  /// Adds the last micro-batch to the parameters' gradients.
  virtual void backward() = 0;

  /// Whether the gradients of the biases and scales and the running statistics are finite. A NaN or an infinity
  /// anywhere in a micro-batch reaches one of them.
  virtual bool is_finite() const = 0;
  /// The Euclidean length of all the parameters' gradients.
  virtual double gradient_norm() const {
    double sum = 0;
    for (const float gradient : read(OptimiserState::gradients)) sum += square(double{gradient});
    return std::sqrt(sum);
  }
  /// Applies and clears the gradients. A parameter whose new value would not be finite keeps its old one.
  virtual void update(const Update& update) = 0;
  /// Clears the gradients and takes the running statistics back to the last update or write.
  virtual void discard() = 0;

  /// These copy a range of tensors to and from their places in `all`, which has a value for every parameter.
  virtual void fetch(OptimiserState kind, Range tensors, std::span<float> all) const = 0;
  virtual void store(OptimiserState kind, Range tensors, std::span<const float> all) = 0;

  /// The same for the running statistics, which a device may move in one piece.
  virtual void fetch_statistics(std::span<float> all) const {
    for (const Index id : statistics_) fetch(OptimiserState::parameters, {id, id + 1}, all);
  }
  virtual void store_statistics(std::span<const float> all) {
    for (const Index id : statistics_) store(OptimiserState::parameters, {id, id + 1}, all);
  }

  std::vector<float> read(OptimiserState kind) const {
    std::vector<float> all(count_);
    fetch(kind, tensors_, all);
    return all;
  }
  void write(OptimiserState kind, std::span<const float> all) { store(kind, tensors_, all); }

  /// Goes on with another input size or request, keeping its precision and all optimiser state.
  virtual void recompile(const Graph& graph, const Request& request) = 0;

  void watch_gradients(GradientWatcher watcher) { watcher_ = std::move(watcher); }
  /// Only if every rank's device has a Backend::link_identity() of its own.
  virtual std::unique_ptr<AllReduce> link(const Peers& /*peers*/) { return nullptr; }

 protected:
  bool is_watched() const { return static_cast<bool>(watcher_); }
  void report_ready(ParameterId first) const {
    if (watcher_) watcher_(first);
  }

 private:
  Range tensors_;
  Index count_;
  std::vector<Index> statistics_;
  GradientWatcher watcher_;
};

/// A device. Its programs must not outlive it.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string name() const = 0;
  virtual std::string description() const = 0;
  /// Also serves the host's share of the work: losses, decoding and loading.
  virtual ThreadPool& threads() = 0;
  virtual BlasBackend& blas() = 0;

  /// The precision that programs have if `wanted` is asked for.
  virtual Precision resolve(Precision /*wanted*/) const { return precision(); }
  /// Of the programs whose request names none.
  virtual Precision precision() const { return Precision::fp32; }
  /// Whether the host's threads are idle while it computes. Such a device also wants large batches.
  virtual bool is_asynchronous() const { return false; }
  /// Whether it is a card that trains the `large` templates in minutes.
  virtual bool suits_large_models() const { return false; }
  /// The memory that it fetches a training's inputs from fastest.
  virtual std::pmr::memory_resource* input_memory() { return std::pmr::new_delete_resource(); }
  /// Whether it takes graphs with int8 convolutions.
  virtual bool has_int8() const { return false; }
  /// Whether it does so even if their weights exceed QuantizedFilters::kLargestPair.
  virtual bool has_full_int8() const { return has_int8(); }
  virtual Fallbacks& fallbacks() { return fallbacks_; }
  /// Measures the multiply-add ceiling in operations per second; 0 if this device cannot.
  virtual double measure_peak() { return 0; }
  /// The bytes that a program can still have, unless programs live in the host's memory.
  virtual std::optional<Index> own_free_memory() { return std::nullopt; }
  /// Tells this device from all others, if it can sum gradients with them directly. Else empty.
  virtual std::string link_identity() { return {}; }

  /// The bytes that a program would take. Nothing is allocated.
  virtual Index inference_memory(const Graph& graph, const Request& request) = 0;
  virtual Index training_memory(const Graph& graph, const Request& request) = 0;

  virtual std::unique_ptr<InferenceProgram> compile_inference(const Graph& graph, std::span<const float> parameters,
                                                              const Request& request) = 0;
  virtual std::unique_ptr<TrainingProgram> compile_training(const Graph& graph, std::span<const float> parameters,
                                                            const Request& request) = 0;

 protected:
  Request with_precision(Request request) const {
    request.precision = request.precision.value_or(precision());
    return request;
  }

 private:
  Fallbacks fallbacks_;
};

}  // namespace darkling
