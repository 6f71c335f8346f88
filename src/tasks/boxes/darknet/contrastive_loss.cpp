// The [contrastive] loss of the AlexeyAB fork, which draws the embeddings of one object together across a micro-batch.
#include <algorithm>
#include <map>
#include <numeric>

#include "tasks/boxes/darknet/losses.hpp"

namespace darkling {
namespace {

struct Embedding {
  Index start;  // In the micro-batch's tensor.
  Index identity;
  std::vector<float> values;
  float length = 0;
};

/// Embeddings meet only within a class and a time step. A cell that two truths claim goes to the later.
using Rivals = std::map<std::pair<int, Index>, std::vector<Embedding>>;

Rivals gather_embeddings(const Network& network, const OutputLayer& head, std::span<const float> values,
                         std::span<const Truth> truths) {
  const OutputLayer& detector = network.heads[head.as<nn::Contrastive>()->detector];
  const auto& yolo = *detector.as<nn::Yolo>();
  const Shape input = network.graph.input_shape();
  const Shape shape = network.graph[head.tensors.front().reads].shape;
  const HeadOutputs cells(detector, network.graph[detector.tensors.front().reads].shape, input, nullptr);
  const int size = shape.channels / cells.slots();
  Rivals rivals;
  for (Index row = 0; row < std::ssize(truths); ++row) {
    std::map<Index, const Instance*> claims;
    for (const Instance& truth : truths[row].instances) {
      const auto slot = std::ranges::find(yolo.mask, best_anchor(yolo, input, truth.box)) - yolo.mask.begin();
      if (slot == cells.slots()) continue;
      const AnchorCell cell = cells.cell_of(static_cast<int>(slot), truth.box);
      claims[row * shape.size() + slot * size * shape.area() + Index{cell.row} * shape.width + cell.column] = &truth;
    }
    for (const auto& [start, truth] : claims) {
      Embedding embedding = {start, truth->identity, std::vector<float>(size)};
      for (int i = 0; i < size; ++i) embedding.values[i] = values[start + i * shape.area()];
      embedding.length = static_cast<float>(std::sqrt(sum_of_squares(embedding.values)));
      if (embedding.length > 0)
        rivals[{truth->class_id, row % network.recipe.time_steps}].push_back(std::move(embedding));
    }
  }
  return rivals;
}

class Contrast {
 public:
  Contrast(const nn::Contrastive& settings, const std::vector<Embedding>& all)
      : settings_(settings), all_(all), cosines_(all.size(), std::vector<float>(all.size())), affinities_(all.size()) {
    for (std::size_t i = 0; i < all.size(); ++i) {
      for (std::size_t j = 0; j < all.size(); ++j) {
        cosines_[i][j] = std::inner_product(all[i].values.begin(), all[i].values.end(), all[j].values.begin(), 0.0f) /
                         all[i].length / all[j].length;
        if (i != j) affinities_[j] += affinity(i, j);
      }
    }
  }

  std::vector<float> gradient_of(std::size_t i) const {
    const Embedding& own = all_[i];
    std::vector<float> gradient(own.values.size());
    const auto pull = [&](std::size_t j, float weight) {
      for (std::size_t e = 0; e < gradient.size(); ++e)
        gradient[e] += weight * (all_[j].values[e] - cosines_[i][j] * own.values[e]);
    };
    int partners = 0;
    int negatives = 0;
    for (std::size_t j = 0; j < all_.size(); ++j) {
      if (j == i || all_[j].identity != own.identity) continue;
      ++partners;
      pull(j, 1 - share(i, j));
      for (std::size_t k = 0; k < all_.size() && negatives < settings_.most_negatives; ++k) {
        if (all_[k].identity == own.identity) continue;
        pull(k, -share(i, k));
        ++negatives;
      }
    }
    const float scale =
        settings_.weight / (static_cast<float>(std::max(partners, 1)) * settings_.temperature * own.length);
    for (float& value : gradient) value = std::clamp(-scale * value, -settings_.max_gradient, settings_.max_gradient);
    return gradient;
  }

 private:
  double affinity(std::size_t i, std::size_t j) const {
    return std::exp(double{cosines_[i][j]} / settings_.temperature);
  }

  /// How much j prefers i to all the others.
  float share(std::size_t i, std::size_t j) const {
    const double others = affinities_[j] - affinity(i, j);
    return affinity(i, j) > others ? 0.9999f : static_cast<float>(affinity(i, j) / others);
  }

  const nn::Contrastive& settings_;
  const std::vector<Embedding>& all_;
  std::vector<std::vector<float>> cosines_;
  std::vector<double> affinities_;
};

}  // namespace

double contrastive_loss(const nn::Contrastive& contrastive, const LossProblem& problem) {
  const std::span gradient = problem.gradients.front();
  std::ranges::fill(gradient, 0.0f);
  const Index area = problem.shape().area();
  for (const auto& [key, embeddings] :
       gather_embeddings(problem.network, problem.head, problem.outputs.front(), problem.truths)) {
    const Contrast contrast(contrastive, embeddings);
    for (std::size_t i = 0; i < embeddings.size(); ++i) {
      for (Index at = embeddings[i].start; const float value : contrast.gradient_of(i))
        gradient[std::exchange(at, at + area)] = value;
    }
  }
  return sum_of_squares(gradient);
}

}  // namespace darkling
