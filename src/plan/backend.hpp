// The boundary that every device implements. Tensors cross it as NCHW, parameters in the order of a .weights file.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/thread_pool.hpp"
#include "graph/graph.hpp"
#include "graph/recipe.hpp"
#include "plan/blas_backend.hpp"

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
  /// Training: the values whose deltas the host supplies.
  std::vector<ValueId> seeds = {};
  /// Training: by layer. Layers beyond its end learn in full.
  std::vector<Learning> learning = {};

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

  /// From now on each step appends its time. Null switches that off.
  void record_times(std::vector<StepTime>* times) { times_ = times; }

 protected:
  std::vector<StepTime>* times() const { return times_; }

 private:
  std::vector<StepTime>* times_ = nullptr;
};

class InferenceProgram : public Program {
 public:
  /// `input` holds the graph's Input nodes in order. Those that it does not reach are zero.
  virtual void run(std::span<const float> input) = 0;

  /// A program for another thread. It shares the packed weights, and may be made while this one runs.
  virtual std::unique_ptr<InferenceProgram> clone() const = 0;
};

struct Pass {
  Random random = Random(0);    // For dropout and crop.
  float rolling_share = 0.01f;  // The weight of this pass in the stored statistics.

  float progress = 1;  // The share of the schedule that has passed.

  std::uint32_t seed_of(ValueId node) const { return static_cast<std::uint32_t>(random.fork(node).bits()); }
};

struct LayerUpdate {
  bool active = true;  // An inactive layer keeps its parameters, and its deltas go on adding up.
  float rate = 0;
  float clip = 0;
};

struct Update {
  Optimiser optimiser;
  int batch = 1;
  Index step = 1;
  bool keep_average = false;
  std::vector<LayerUpdate> layers;
};

/// The arrays that training keeps, each with a value per parameter.
enum class Slot { parameters, deltas, velocity, second_moment, average };
inline constexpr int kSlotCount = 5;

/// A delta is a negative gradient summed over samples, as in Darknet.
class TrainingProgram : public Program {
 public:
  virtual void forward(std::span<const float> input, const Pass& pass) = 0;

  /// Where the host writes the delta of one of Request::seeds.
  virtual std::span<float> seed(int index) = 0;
  /// Adds the last pass to the parameters' deltas.
  virtual void backward() = 0;

  /// Whether the deltas of the biases and scales and the rolling statistics are finite. A NaN or an infinity anywhere
  /// in a pass reaches one of them.
  virtual bool is_finite() const = 0;
  /// Applies and clears the deltas. A parameter whose new value would not be finite keeps its old one.
  virtual void update(const Update& update) = 0;
  /// Clears the deltas and takes the rolling statistics back to the last update or write.
  virtual void discard() = 0;

  virtual std::vector<float> read(Slot slot) const = 0;
  virtual void write(Slot slot, std::span<const float> values) = 0;

  /// Goes on with another input size or request, keeping every slot.
  virtual void recompile(const Graph& graph, const Request& request) = 0;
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

  /// Measures the multiply-add ceiling in operations per second; 0 if this device cannot.
  virtual double measure_peak() { return 0; }

  /// The bytes that a program would take. Nothing is allocated.
  virtual Index inference_memory(const Graph& graph, const Request& request) = 0;
  virtual Index training_memory(const Graph& graph, const Request& request) = 0;

  virtual std::unique_ptr<InferenceProgram> compile_inference(const Graph& graph, std::span<const float> parameters,
                                                              const Request& request) = 0;
  virtual std::unique_ptr<TrainingProgram> compile_training(const Graph& graph, std::span<const float> parameters,
                                                            const Request& request) = 0;
};

}  // namespace darkling
