#pragma once

#include "train/project.hpp"
#include "zoo/templates.hpp"

namespace darkling {

/// Works out the network and the weights that a new run starts from: a cfg, a template or a model to fine-tune, and
/// perhaps a backbone. Only rank 0 reads or fetches weights, and tells the others what they need to know of them.
class StartingPoint {
 public:
  StartingPoint(const TrainOptions& options, Communicator& communicator);

  /// Of the model to fine-tune, if there is one.
  const std::optional<CfgFile>& model_cfg() const { return model_cfg_; }

  /// Gives a project whose data is open its cfg and network, and with `needs_backbone` all of its starting weights.
  void complete(Project& project, bool needs_backbone);

 private:
  void fine_tune(Project& project) const;
  void fill_in_template(Project& project, bool needs_backbone);
  void adjust_cfg(Project& project, bool needs_backbone);
  /// Takes a name, a file or "none".
  void choose_backbone(const std::string& wanted);
  /// Unless it was asked for, one that cannot be had is done without.
  void fetch(bool was_asked_for);

  const TrainOptions& options_;
  Communicator& communicator_;
  bool has_weights_;
  std::optional<ModelFiles> model_;
  std::optional<CfgFile> model_cfg_;
  const Backbone* backbone_ = nullptr;
  std::filesystem::path backbone_file_;
};

}  // namespace darkling
