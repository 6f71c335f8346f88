#include "devices/cpu/parameter_store.hpp"

#include "devices/cpu/stages.hpp"
#include "plan/update_rule.hpp"

namespace darkling::cpu {

float* ParameterStore::Entry::data(Slot slot) const {
  const SharedFilters& buffer = slots[static_cast<int>(slot)];
  return buffer ? buffer->data() : nullptr;
}

float* ParameterStore::Entry::allocated(Slot slot) {
  if (data(slot) == nullptr) slots[static_cast<int>(slot)] = std::make_shared<FloatBuffer>(size());
  return data(slot);
}

ParameterStore::ParameterStore(Processor& processor, const Graph& graph) : processor_(processor) {
  for (const ParameterTensor& tensor : graph.parameters()) entries_.push_back({.tensor = tensor});
  for (ValueId value = 0; value < graph.size(); ++value) {
    if (const auto* op = graph[value].as<Convolution>()) {
      entries_[op->weights].layout.emplace(convolution_shape(graph, graph[value], 1), processor.kernels);
    }
  }
  for (Entry& entry : entries_) {
    for (const Slot slot : {Slot::parameters, Slot::deltas, Slot::velocity}) entry.allocated(slot);
  }
}

void ParameterStore::fetch(Slot slot, Range tensors, std::span<float> all) const {
  for (const Entry& entry : std::span(entries_).subspan(tensors.begin, tensors.size())) {
    const std::span values = entry.tensor.in(all);
    if (entry.data(slot) == nullptr) {
      std::ranges::fill(values, 0.0f);
    } else if (entry.layout) {
      unpack_filters(*entry.layout, entry.data(slot), values, processor_.threads);
    } else {
      std::copy_n(entry.data(slot), values.size(), values.begin());
    }
  }
}

void ParameterStore::store(Slot slot, Range tensors, std::span<const float> all) {
  for (Entry& entry : std::span(entries_).subspan(tensors.begin, tensors.size())) {
    if (entry.layout) {
      pack_filters(*entry.layout, entry.tensor.in(all), {}, entry.allocated(slot), processor_.threads);
    } else {
      std::ranges::copy(entry.tensor.in(all), entry.allocated(slot));
    }
  }
  if (slot == Slot::parameters) settle_statistics();
}

bool ParameterStore::is_finite() const {
  return std::ranges::all_of(entries_, [](const Entry& entry) {
    const float* values = entry.data(entry.tensor.is_learned() ? Slot::deltas : Slot::parameters);
    return entry.layout || std::all_of(values, values + entry.size(), [](float value) { return std::isfinite(value); });
  });
}

void ParameterStore::update(const Update& update) {
  constexpr Index kPiece = 4096;
  struct Piece {
    std::size_t rule;
    UpdateSlots slots;
  };
  std::vector<UpdateRule> rules;
  std::vector<Piece> pieces;
  for (Entry& entry : entries_) {
    if (!entry.tensor.is_learned() || !update.layers[entry.tensor.layer].active) continue;
    rules.emplace_back(update, entry.tensor);
    for (Index first = 0; first < entry.size(); first += kPiece) {
      const auto at = [&](Slot slot, bool wanted = true) { return wanted ? entry.allocated(slot) + first : nullptr; };
      pieces.push_back(
          {rules.size() - 1,
           {std::min(kPiece, entry.size() - first), at(Slot::parameters), at(Slot::deltas), at(Slot::velocity),
            at(Slot::second_moment, update.optimiser.adam), at(Slot::average, update.keep_average)}});
    }
  }
  processor_.threads.run(std::ssize(pieces), [&](Index index, int /*worker*/) {
    processor_.kernels.update(rules[pieces[index].rule], pieces[index].slots);
  });
  settle_statistics();
}

void ParameterStore::discard() {
  for (const Entry& entry : entries_) {
    std::fill_n(entry.data(Slot::deltas), entry.size(), 0.0f);
    std::ranges::copy(entry.settled, entry.data(Slot::parameters));
  }
}

void ParameterStore::settle_statistics() {
  for (Entry& entry : entries_) {
    const float* values = entry.data(Slot::parameters);
    if (!entry.tensor.is_learned()) entry.settled.assign(values, values + entry.size());
  }
}

}  // namespace darkling::cpu
