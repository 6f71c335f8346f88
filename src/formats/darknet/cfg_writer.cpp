// From a ModelSpec to the text of a cfg.
#include "base/text.hpp"
#include "formats/darknet/cfg.hpp"
#include "formats/darknet/cfg_keys.hpp"

namespace darkling {
namespace {

/// Written even at their defaults: people look for them, and other readers of cfgs have other defaults or none.
constexpr auto kAlwaysWritten = std::to_array<std::string_view>(
    {"batch", "subdivisions", "max_batches", "burn_in", "momentum", "decay", "filters", "output", "size", "stride",
     "activation", "probability", "classes", "num", "coords", "keypoints"});

template <class Part>
std::vector<CfgEntry> all_entries(Part part) {
  Keys keys;
  list_keys(keys, part);
  return std::move(keys.written);
}

/// An entry for every key of [net], and then of each layer. Those that need not be written have no value.
std::vector<std::vector<CfgEntry>> entries_of(const ModelSpec& model) {
  std::vector<std::vector<CfgEntry>> sections;
  const auto add = [&](std::vector<CfgEntry> own, const std::vector<CfgEntry>& defaults) {
    for (std::size_t i = 0; i < own.size(); ++i) {
      const bool is_base_rate = sections.empty() && own[i].key == "learning_rate";  // A layer's is only a factor.
      const bool is_needed = is_base_rate || std::ranges::count(kAlwaysWritten, own[i].key) > 0;
      if (own[i].value == defaults[i].value && !is_needed) own[i].value.clear();
    }
    sections.push_back(std::move(own));
  };
  add(all_entries(model), all_entries(ModelSpec()));
  for (const Layer& layer : model.layers)
    add(all_entries(layer), all_entries(std::visit([]<class Type>(const Type&) { return Layer{Type()}; }, layer.op)));
  return sections;
}

std::string format_afresh(const ModelSpec& model) {
  std::string text;
  for (int layer = -1; const std::vector<CfgEntry>& section : entries_of(model)) {
    text += layer < 0 ? "[net]\n" : fmt::format("\n# {}\n[{}]\n", layer, model.layers[layer].type());
    ++layer;
    for (const CfgEntry& entry : section)
      text += entry.value.empty() ? "" : fmt::format("{}={}\n", entry.key, entry.value);
  }
  return text;
}

std::string format_as_edit(const ModelSpec& model, const CfgDocument& document) {
  const std::vector<std::string_view> pieces = split(document.text, '\n');
  std::vector<std::string> lines(pieces.begin(), pieces.end());
  const auto before = entries_of(document.as_read);
  const auto after = entries_of(model);
  for (std::size_t s = 0; s < after.size(); ++s) {
    const CfgSection& section = document.sections[s];
    for (std::size_t i = 0; i < after[s].size(); ++i) {
      const auto& [key, value, unused] = after[s][i];
      if (value == before[s][i].value) continue;
      for (const CfgEntry& old : section.entries) {
        if (old.key == key) lines[old.line - 1].clear();
      }
      if (value.empty()) continue;
      const CfgEntry* first = section.find(key);
      lines[(first != nullptr ? first->line : section.line) - 1] +=
          fmt::format("{}{}={}", first != nullptr ? "" : "\n", key, value);
    }
  }
  return join(lines, "\n");
}

}  // namespace

std::string format_cfg(const ModelSpec& model) {
  const bool has_same_layers = model.document && std::ranges::equal(model.layers, model.document->as_read.layers, {},
                                                                    &Layer::type, &Layer::type);
  return has_same_layers ? format_as_edit(model, *model.document) : format_afresh(model);
}

bool have_same_cfg(const ModelSpec& a, const ModelSpec& b) { return format_afresh(a) == format_afresh(b); }

}  // namespace darkling
