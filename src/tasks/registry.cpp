#include "tasks/registry.hpp"

#include <algorithm>
#include <array>

#include "tasks/boxes/task.hpp"
#include "tasks/classes/task.hpp"
#include "tasks/darknet_boxes/task.hpp"
#include "tasks/keypoints/task.hpp"
#include "tasks/masks/task.hpp"
#include "tasks/regression/task.hpp"
#include "tasks/rotated/task.hpp"
#include "tasks/text/task.hpp"

namespace darkling {
namespace {

/// The first that suits a network is its task.
auto all_tasks() {
  return std::to_array<const Task*>({&boxes_task(), &masks_task(), &rotated_task(), &keypoints_task(),
                                     &darknet_boxes_task(), &text_task(), &classes_task(), &regression_task()});
}

std::vector<SectionType> head_sections() {
  std::vector<SectionType> sections;
  for (const Task* task : all_tasks()) std::ranges::copy(task->facts().sections, std::back_inserter(sections));
  return sections;
}

}  // namespace

Network build_network(const CfgFile& cfg, std::optional<Size> size, const MessageHandler& warn) {
  return read_network(cfg, head_sections(), size, warn);
}

Network build_unrolled_network(const CfgFile& cfg, Size size) {
  return read_unrolled_network(cfg, head_sections(), size);
}

std::optional<Network> try_build_network(const CfgFile& cfg, std::vector<std::string>& faults,
                                         const MessageHandler& warn) {
  return try_read_network(cfg, head_sections(), faults, warn);
}

const Task& task_of(const Network& network, DataForm form) {
  const auto tasks = all_tasks();
  return **std::ranges::find_if(tasks, [&](const Task* task) { return task->suits(network, form); });
}

std::vector<std::string> find_training_obstacles(const Network& network) {
  std::vector<std::string> obstacles = network.training_obstacles;
  if (network.heads.empty()) {
    obstacles.push_back(
        fmt::format("{}: has no loss to train with; end it in [softmax], [cost], [boxes] or [yolo]", network.source));
  }
  for (const Head& head : network.heads) {
    const Index size = network.graph[head.tensors.front().reads].shape.size();
    if (head.task->facts().labels == LabelLevel::object || (!network.is_detector() && size == network.classes()))
      continue;
    obstacles.push_back(fmt::format("{} is a loss on {} values, but all losses must fit the truth of the last",
                                    network.describe_layer(head.layer), size));
  }
  return obstacles;
}

Fitting default_fitting(const Network& network) {
  const int channels = network.graph.input_shape().channels;
  if (channels != 1 && channels != 3 && channels != 4) {
    fail("{}: takes {} channels, but pictures have 1, 3 or 4", network.source, channels);
  }
  return task_of(network).fitting(network);
}

std::vector<float> starting_parameters(const Network& network, const Random& random) {
  std::vector<float> parameters = initial_parameters(network.graph, random);
  for (const Head& head : network.heads) head.task->initialise(network, head, parameters);
  return parameters;
}

}  // namespace darkling
