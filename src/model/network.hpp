// A model, built into a graph for one input size.
#pragma once

#include <optional>

#include "darkling/image.hpp"
#include "darkling/tensor.hpp"
#include "model/model_spec.hpp"

namespace darkling {

struct HeadTensor {
  int layer = 0;  // The number that `run` gives it.
  ValueId reads = 0;
  ValueId trains = 0;  // Where its gradient enters. Darknet's losses bypass a softmax.
  bool has_classes = true;
};

/// Where the classes lie among the channels of a tensor: `groups` times over, `before` other channels and then one for
/// each class. More channels may follow.
struct ClassLayout {
  int groups = 1;
  int before = 0;
};

/// A layer with a loss. It is no op: its Head runs on the host, on tensors that a device hands back.
struct OutputLayer {
  int layer = 0;
  std::vector<HeadTensor> tensors;
  LayerOp settings;
  int classes = 0;  // Of the objects that it finds, if it finds any.
  ClassLayout class_layout = {};

  template <class T>
  const T* as() const {
    return layer_as<const T>(settings);
  }
};

/// One of the tensors that a network gives.
struct Output {
  int layer;
  ValueId value;
  Shape shape;                        // As `run` gives it.
  Shape input;                        // The network's.
  const OutputLayer* head = nullptr;  // Null unless it finds objects.
  bool has_classes = true;
};

struct BuiltLayer {
  ValueId output = 0;
  std::string summary;                      // For people.
  std::vector<ParameterId> original_order;  // Of its tensors in the original Darknet's files, if that differs.
};

namespace imported {
struct Adapter;
}

struct Network : ModelSpec {
  /// Of a network from an ONNX file. Its layers are the file's nodes, and none of them is built.
  struct Imported {
    std::shared_ptr<const imported::Adapter> adapter;
    std::vector<ValueId> outputs;
    int classes = 0;  // 0 if nothing says how to feed it pictures and read its outputs.
    enum class Scores { other, softmax, logits };
    Scores scores = Scores::other;  // Of a classifier. The host takes the softmax of logits.
  };

  Graph graph;
  std::vector<BuiltLayer> built = {};  // By layer.
  std::vector<OutputLayer> heads = {};
  std::optional<Imported> imported = {};

  // What the heads say of the whole.
  std::shared_ptr<const Tree> tree = {};
  std::vector<int> class_map = {};  // From the labels' classes to the network's. Usually empty.
  Skeleton skeleton = {};
  BoxJitter jitter = {};
  std::optional<WindowSampling> windows = {};

  Size input_size() const { return {graph.input_shape().width, graph.input_shape().height}; }
  std::vector<const OutputLayer*> detection_heads() const;
  bool is_detector() const { return !detection_heads().empty(); }
  bool is_recurrent() const { return !graph.next_states().empty(); }
  /// Whether its output is one softmax over classes, or over a tree of them.
  bool ends_in_softmax() const;
  /// The output of a network that draws or regresses may be millions of values, and is not a list of classes.
  bool has_classes() const;
  /// Of a detector; else the length of the output.
  int classes() const;

  /// The tensors of the detection heads, or else the last layer that is not a cost.
  std::vector<Output> outputs() const;
  std::vector<ValueId> output_values() const;

  /// A label as the tree of classes needs it, if there is one.
  std::vector<float> spread_over_tree(const std::vector<float>& label) const {
    return tree && std::ssize(label) == tree->size() ? tree->spread_truth(label) : label;
  }

  /// As PyTorch would call it, such as "layer1.0.bn1.running_mean". The gates of a recurrent layer share their names.
  std::string name_of(const ParameterTensor& tensor) const;
  /// "layer 3 ([convolutional] at net.cfg:12)", for messages.
  std::string describe_layer(int layer) const;
  /// How many samples a tensor holds, as N x C x H x W, as N x values or as C x H x W. 0 if it is none of those.
  Index samples_in(const Tensor& input) const;
  /// Fails unless its input has the channels of a picture.
  void require_picture_input() const;
  /// Fails for an ONNX file that does not say how to feed and read it.
  void require_known_outputs() const;
  /// Fails for any ONNX file. `job` is such as "be exported".
  void require_cfg(std::string_view job) const;
  /// Why it cannot be trained. Empty if it can.
  std::vector<std::string> training_obstacles() const;
};

/// Works out all shapes, and allocates no tensors. `size` replaces the model's own.
Network build_network(ModelSpec model, std::optional<Size> size = {});
/// The form that is trained: recurrent layers are unrolled over the recipe's time steps. The parameters are the same.
Network build_unrolled_network(ModelSpec model, Size size);

}  // namespace darkling
