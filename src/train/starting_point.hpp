// What a run starts from, as the user's files have it. Only rank 0 reads them.
#pragma once

#include "darkling/train.hpp"
#include "data/findings.hpp"
#include "zoo/backbones.hpp"

namespace darkling {

struct StartingPoint {
  enum class Kind {
    template_model,
    cfg,            // It holds as it is written.
    trained_model,  // It is refitted to the data.
    stopped_run,
  };

  Kind kind = Kind::template_model;
  std::optional<Network> network = {};  // Unless it is a template, or has faults.
  std::filesystem::path weights = {};
  /// Null for none. Without a value, a template takes its own.
  std::optional<const Backbone*> backbone = {};
  std::filesystem::path backbone_file = {};  // Empty until it has been fetched.
};

/// Records every fault that it finds, and goes as far as it can.
StartingPoint read_starting_point(const TrainOptions& options, Findings& findings);
/// The run in the options' folder, with which they must agree.
StartingPoint read_stopped_run(const TrainOptions& options, Findings& findings);

/// Notes its file in the starting point, or else says why it cannot be had.
std::optional<std::string> try_to_fetch_backbone(const TrainOptions& options, const Backbone& backbone,
                                                 StartingPoint& start, bool has_stand_in);
/// Throws if it cannot be had, since a run without it would give a much worse model.
void fetch_backbone_for(const TrainOptions& options, const Backbone& backbone, StartingPoint& start);

/// Random values, and over them what the starting point has. A backbone counts only once it has been fetched.
std::vector<float> first_parameters(const TrainOptions& options, const StartingPoint& start, const Network& network,
                                    const Backbone* backbone);

}  // namespace darkling
