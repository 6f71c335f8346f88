// Darknet's files, for tools that run no network.
#include "darkling/files.hpp"

#include "api/internals.hpp"
#include "data/dataset.hpp"
#include "data/importers/lists.hpp"
#include "data/importers/paths.hpp"
#include "formats/darknet/cfg.hpp"
#include "formats/darknet/weights_layout.hpp"
#include "platform/files.hpp"
#include "zoo/anchors.hpp"

namespace darkling {

std::map<std::string, std::string> load_data_file(const std::filesystem::path& path) {
  std::map<std::string, std::string> settings = read_settings(path);
  for (auto& [key, value] : settings) {
    // The working folder comes first, as in Darknet.
    const std::string written = with_slashes(value);
    for (const fs::path& file : {fs::path(value), fs::path(written), path.parent_path() / written}) {
      if (!is_file(file)) continue;
      value = path_text(file);
      break;
    }
  }
  return settings;
}

std::vector<std::string> load_class_names(const std::filesystem::path& path) { return read_names(path); }

std::vector<LabelledImage> load_labels(const std::filesystem::path& data, const LabelOptions& options) {
  Findings findings;
  DataHints hints = {.labels = options.boxes ? LabelLevel::object : LabelLevel::picture,
                     .classes = options.classes,
                     .keeps_unlabelled = true};
  const auto read = [&](Subset subset) {
    hints.subsets = {subset};
    return open_dataset(data, hints, findings);
  };
  Dataset dataset = options.validation ? read(Subset::validation) : Dataset();
  if (dataset.validation.size() == 0) dataset = read(Subset::train);
  findings.raise(options.on_message);
  const Split& split = dataset.validation.size() > 0 ? dataset.validation : dataset.training;
  if (split.examples.empty() || split.examples.front().pack) fail("{}: lists no picture files", data);
  std::vector<LabelledImage> images;
  for (const Example& example : split.examples) {
    LabelledImage& image = images.emplace_back(LabelledImage{example.file, example.class_id, {}});
    for (const Instance& one : example.instances) {
      const int id = one.class_id;
      const CentredBox& box = one.box;
      if (one.crowd) continue;
      image.objects.push_back({id,
                               id < std::ssize(dataset.names) ? dataset.names[id] : "",
                               1,
                               {box.left(), box.top(), box.width, box.height}});
    }
  }
  return images;
}

std::vector<Box> fit_anchors(std::span<const Box> boxes, int count) {
  constexpr int kMostAnchors = 1000;
  if (count < 1 || count > kMostAnchors) fail("{} anchors were asked for; give 1 to {}", count, kMostAnchors);
  std::vector<Anchor> shapes;
  for (const Box& box : boxes) {
    if (box.width > 0 && box.height > 0 && std::isfinite(box.width * box.height))
      shapes.push_back({box.width, box.height});
  }
  if (shapes.empty()) fail("there are no boxes to fit anchors to");
  std::vector<Box> anchors;
  for (const Anchor anchor : cluster_anchors(shapes, count)) anchors.push_back({0, 0, anchor.width, anchor.height});
  return anchors;
}

std::vector<WeightTensor> load_weights(const ModelFiles& files) {
  const Network network = build_network(read_cfg(files.cfg));
  const std::vector<float> parameters = parameters_of(files, network);
  std::vector<WeightTensor> tensors;
  for (const StoredTensor& stored : whole_layout(network, network.gate_order.value_or(Fork::alexeyab)))
    tensors.push_back({stored.tensor->layer, static_cast<WeightTensor::Role>(stored.tensor->role),
                       as_filed(*stored.tensor, parameters)});
  return tensors;
}

void save_weights(const std::filesystem::path& path, std::span<const WeightTensor> tensors, std::uint64_t seen) {
  AtomicFile file(path);
  write_weights_header(file, Fork::alexeyab, seen);
  for (const WeightTensor& tensor : tensors) file.write(std::as_bytes(std::span(tensor.values)));
  file.commit();
}

std::uint64_t samples_seen(const ModelFiles& files) {
  return read_samples_seen(files.weights, build_network(read_cfg(files.cfg)));
}

}  // namespace darkling
