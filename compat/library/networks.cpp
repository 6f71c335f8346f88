// Darknet's functions for loading and running networks.
#include <algorithm>
#include <atomic>
#include <darkling/files.hpp>
#include <darkling/inspect.hpp>
#include <numeric>

#include "common/device.hpp"
#include "library/shim.hpp"

namespace darkling::compat {
namespace {

std::atomic<int> chosen_gpu = 0;

/// Colour for a grey network, or grey for a colour one.
Planes with_channels(const Planes& picture, int channels) {
  constexpr std::array kLuma = {0.299f, 0.587f, 0.114f};
  if (picture.channels * channels != 3)
    throw Error("the picture has " + std::to_string(picture.channels) + " channels, but the network takes " +
                std::to_string(channels));
  Planes mixed(picture.size, channels);
  const std::size_t area = PlanesView(picture).area();
  for (std::size_t i = 0; i < 3 * area; ++i)
    channels == 3 ? mixed.values[i] = picture.values[i % area]
                  : mixed.values[i % area] += kLuma[i / area] * picture.values[i];
  return mixed;
}

}  // namespace

char* copy_for_caller(const std::string& text) {
  char* copy = allocate_for_caller<char>(text.size() + 1);
  text.copy(copy, text.size());
  return copy;
}

network* open_network(const char* cfg, const char* weights, int batch) {
  const ModelFiles files = {required(cfg, "the cfg's name"), weights != nullptr ? weights : "", {}};
  const LoadOptions options = {device_for(chosen_gpu)};
  if (batch < 1) {
    const NetworkInfo info = describe(files.cfg, options);
    batch = info.batch / info.subdivisions;
  }
  return new network{Model(files, options), batch};
}

float* predict_batch(network* net, const float* inputs) {
  const Model& model = required(net, "the network")->model;
  const auto size =
      static_cast<std::size_t>(model.input_size().width) * model.input_size().height * model.input_channels();
  net->predictions.resize(net->batch);
  net->outputs.clear();
  for (Prediction& prediction : net->predictions) {
    prediction = model.predict({required(inputs, "the input"), size}, &prediction);
    net->outputs.insert(net->outputs.end(), prediction.output.begin(), prediction.output.end());
    inputs += size;
  }
  return net->outputs.data();
}

float* predict_picture(network* net, const image& picture, Fit fit) {
  const Model& model = required(net, "the network")->model;
  net->batch = 1;
  if (view_of(picture).size == model.input_size() && picture.c == model.input_channels())
    return predict_batch(net, picture.data);
  Planes input = (fit == Fit::letterbox ? letterboxed : stretched)(view_of(picture), model.input_size());
  if (input.channels != model.input_channels()) input = with_channels(input, model.input_channels());
  return predict_batch(net, input.values.data());
}

}  // namespace darkling::compat

using namespace darkling::compat;

void cuda_set_device(int index) { chosen_gpu = index; }

network* load_network(const char* cfg, const char* weights, int /*clear*/) {
  return guarded(__func__, [&] { return open_network(cfg, weights, 0); });
}

void set_batch_network(network* net, int batch) {
  if (net != nullptr) net->batch = std::max(batch, 1);
}

int network_width(network* net) { return net != nullptr ? net->model.input_size().width : 0; }
int network_height(network* net) { return net != nullptr ? net->model.input_size().height : 0; }

void reset_rnn(network* net) {
  if (net != nullptr && !net->predictions.empty()) net->predictions.front() = {};
}

metadata get_metadata(const char* data_file) {
  return guarded(__func__, [&] {
    auto settings = darkling::load_data_file(required(data_file, "the file's name"));
    const long classes = settings.contains("classes") ? std::strtol(settings["classes"].c_str(), nullptr, 10) : 2;
    if (classes < 1 || classes > 1'000'000)
      throw darkling::Error(std::string(data_file) + ": classes=" + settings["classes"] +
                            " should be from 1 to 1000000");
    const std::string file = settings[settings.contains("names") ? "names" : "labels"];
    if (file.empty()) return metadata{static_cast<int>(classes), nullptr};
    // Callers read `classes` names, however many there are.
    std::vector<std::string> names = darkling::load_class_names(file);
    while (std::ssize(names) < classes) names.push_back(std::to_string(names.size()));
    char** copies = allocate_for_caller<char*>(names.size());
    std::ranges::transform(std::span(names).first(classes), copies, copy_for_caller);
    return metadata{static_cast<int>(classes), copies};
  });
}

void free_ptrs(void** pointers, int count) {
  for (int i = 0; pointers != nullptr && i < count; ++i) std::free(pointers[i]);
  std::free(pointers);
}

void top_k(float* values, int count, int k,
           int* best) {  // NOLINT(readability-non-const-parameter): as callers declare it.
  guarded(__func__, [&] {
    required(values, "the array");
    std::vector<int> order(std::max(count, 0));
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](int i) { return values[i]; });
    order.resize(std::max(k, 0), -1);
    std::ranges::copy(order, required(best, "the result"));
  });
}
