// The list of tasks, and networks whose heads belong to them.
#pragma once

#include "tasks/task.hpp"

namespace darkling {

/// Works out what a cfg means. It allocates no tensors. `size` replaces the cfg's width and height.
Network build_network(const CfgFile& cfg, std::optional<Size> size = {}, const MessageHandler& warn = {});

/// The form that is trained: recurrent layers are unrolled over the cfg's time_steps. The parameters are the same.
Network build_unrolled_network(const CfgFile& cfg, Size size);

/// Adds to `faults` in place of throwing, and goes on after a faulty layer to find more.
std::optional<Network> try_build_network(const CfgFile& cfg, std::vector<std::string>& faults,
                                         const MessageHandler& warn);

/// The task that decodes and scores a network's outputs on data of this form.
const Task& task_of(const Network& network, DataForm form = DataForm::pictures);

/// Why a network cannot be trained. Empty if it can.
std::vector<std::string> find_training_obstacles(const Network& network);

/// How a network takes pictures unless told otherwise. Fails if it takes none.
Fitting default_fitting(const Network& network);

/// Where training starts without weights.
std::vector<float> starting_parameters(const Network& network, const Random& random);

}  // namespace darkling
