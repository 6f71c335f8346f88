#include "devices/cpu/program/parameter_store.hpp"

#include "devices/cpu/program/stages.hpp"
#include "runtime/update_rule.hpp"

namespace darkling::cpu {

float* ParameterStore::Entry::data(OptimiserState kind) const {
  const SharedFilters& buffer = arrays[static_cast<int>(kind)];
  return buffer ? buffer->data() : nullptr;
}

float* ParameterStore::Entry::allocated(OptimiserState kind) {
  if (data(kind) == nullptr) arrays[static_cast<int>(kind)] = std::make_shared<FloatBuffer>(size());
  return data(kind);
}

ParameterStore::ParameterStore(Processor& processor, const Graph& graph)
    : TrainingProgram(graph), processor_(processor) {
  for (const ParameterTensor& tensor : graph.parameters()) entries_.push_back({.tensor = tensor});
  for (const Node& node : graph.nodes()) {
    if (const auto* op = node.as<Convolution>())
      entries_[op->weights].layout.emplace(convolution_shape(graph, node), processor.kernels);
  }
  for (Entry& entry : entries_) {
    for (const OptimiserState kind : {OptimiserState::parameters, OptimiserState::gradients, OptimiserState::velocity})
      entry.allocated(kind);
  }
}

void ParameterStore::fetch(OptimiserState kind, Range tensors, std::span<float> all) const {
  for (const Entry& entry : std::span(entries_).subspan(tensors.begin, tensors.size())) {
    const std::span values = entry.tensor.in(all);
    if (entry.data(kind) == nullptr) {
      std::ranges::fill(values, 0.0f);
    } else if (entry.layout) {
      unpack_filters(*entry.layout, entry.data(kind), values, processor_.threads);
    } else {
      std::copy_n(entry.data(kind), values.size(), values.begin());
    }
  }
}

void ParameterStore::store(OptimiserState kind, Range tensors, std::span<const float> all) {
  for (Entry& entry : std::span(entries_).subspan(tensors.begin, tensors.size())) {
    if (entry.layout) {
      pack_filters(*entry.layout, entry.tensor.in(all), {}, entry.allocated(kind), processor_.threads);
    } else {
      std::ranges::copy(entry.tensor.in(all), entry.allocated(kind));
    }
  }
  if (kind == OptimiserState::parameters) save_statistics();
  stale_ = true;
}

bool ParameterStore::is_finite() const {
  return std::ranges::all_of(entries_, [](const Entry& entry) {
    const float* values =
        entry.data(entry.tensor.is_learned() ? OptimiserState::gradients : OptimiserState::parameters);
    return entry.layout || std::all_of(values, values + entry.size(), [](float value) { return std::isfinite(value); });
  });
}

void ParameterStore::update(const Update& update) {
  constexpr Index kPiece = 4096;  // The values that one task updates.
  std::vector<std::pair<UpdateRule, UpdateArrays>> pieces;
  for (Entry& entry : entries_) {
    if (!entry.tensor.is_learned() || !update.layers[entry.tensor.layer].active) continue;
    using enum OptimiserState;
    const UpdateRule rule(update, entry.tensor);
    for (Index first = 0; first < entry.size(); first += kPiece) {
      const auto at = [&](OptimiserState kind, bool wanted = true) {
        return wanted ? entry.allocated(kind) + first : nullptr;
      };
      pieces.push_back({rule,
                        {std::min(kPiece, entry.size() - first), at(parameters), at(gradients), at(velocity),
                         at(second_moment, update.optimiser.has_moments()), at(average, update.keep_average)}});
    }
  }
  processor_.threads.run(std::ssize(pieces), [&](Index index, int /*worker*/) {
    processor_.kernels.update(pieces[index].first, pieces[index].second);
  });
  save_statistics();
}

void ParameterStore::discard() {
  for (const Entry& entry : entries_) {
    std::fill_n(entry.data(OptimiserState::gradients), entry.size(), 0.0f);
    std::ranges::copy(entry.saved, entry.data(OptimiserState::parameters));
  }
}

void ParameterStore::save_statistics() {
  for (Entry& entry : entries_) {
    const float* values = entry.data(OptimiserState::parameters);
    if (!entry.tensor.is_learned()) entry.saved.assign(values, values + entry.size());
  }
}

}  // namespace darkling::cpu
