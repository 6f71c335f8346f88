// All that a model is, apart from the values of its weights. A cfg is one way to store it.
#pragma once

#include <filesystem>
#include <map>
#include <variant>

#include "model/heads.hpp"
#include "model/preprocessing.hpp"

namespace darkling {

/// Where something was read from, so that a message can point there.
struct Origin {
  std::string place;  // Such as "net.cfg:39: [convolutional]".
  int line = 0;
  std::map<std::string, std::string, std::less<>> fields;  // Such as "net.cfg:41: [convolutional] groups=3".

  std::string locate(std::string_view field) const;
};

using LayerOp = std::variant<nn::Empty, nn::Convolutional, nn::Deconvolutional, nn::Connected, nn::Local, nn::BatchNorm,
                             nn::Implicit, nn::Maxpool, nn::LocalAvgpool, nn::Avgpool, nn::Upsample, nn::Reorg,
                             nn::Reorg3d, nn::Activate, nn::L2Norm, nn::LocalResponseNorm, nn::Dropout, nn::Crop,
                             nn::Route, nn::Shortcut, nn::Sam, nn::ScaleChannels, nn::Rnn, nn::Crnn, nn::Gru, nn::Lstm,
                             nn::ConvLstm, nn::Softmax, nn::Logistic, nn::Cost, nn::Yolo, nn::GaussianYolo, nn::Region,
                             nn::Grid, nn::Contrastive, nn::Boxes, nn::Masks, nn::Rotated, nn::Keypoints>;

/// Like std::get_if, but also finds a type that derives from T.
template <class T>
T* layer_as(auto& op) {
  const auto cast = []<class Own>(Own& own) -> T* {
    if constexpr (std::is_base_of_v<T, Own>) return &own;
    return nullptr;
  };
  return std::visit(cast, op);
}

inline std::string_view type_of(const LayerOp& op) {
  return std::visit([](const auto& any) { return any.kName; }, op);
}

struct Layer {
  LayerOp op;
  std::string name = {};       // What the names of its parameters start with. By default "layers.3".
  std::string norm_name = {};  // The same for those of its batch norm.
  LayerRecipe recipe = {};
  bool skips_loading = false;
  bool skips_loading_scales = false;
  Origin origin = {};

  std::string_view type() const { return type_of(op); }
  bool finds_objects() const {
    return layer_as<const nn::DarknetHead>(op) != nullptr || layer_as<const nn::Boxes>(op) != nullptr;
  }
};

enum class Fork { alexeyab, original };

struct CfgDocument;

struct ModelSpec {
  std::filesystem::path source;  // For messages.
  Shape input = {0, 0, 0};
  int flat_input = 0;  // The length of a vector, in place of a shape.
  Preprocessing preprocessing = {};
  std::vector<Layer> layers = {};
  std::vector<std::string> class_names = {};  // Empty if its output is no list of classes, or they were not read.
  float threshold = 0.25f;                    // The lowest score to keep, unless the user gives another.
  std::vector<std::string> trained_on = {};   // The digests of a few of its training samples.

  Recipe recipe = {};
  std::vector<std::string> unsupported_in_training = {};  // What its file asks for that only training would notice.

  std::optional<Fork> gate_order = {};                  // In weights files, whatever their header suggests.
  std::vector<std::filesystem::path> attachments = {};  // The other files that it was read from.
  Origin origin = {};
  std::shared_ptr<const CfgDocument> document = {};  // So that writing it back keeps the user's comments and layout.

  /// Fails if a side is out of range.
  void resize(int width, int height);
};

}  // namespace darkling
