// info and bench.
#include "command.hpp"

namespace darkling::cli {
namespace {

double megabytes(std::int64_t bytes) { return static_cast<double>(bytes) / 1e6; }
std::string shape_text(Size size, int channels) { return fmt::format("{}x{}x{}", size.width, size.height, channels); }

Json network_json(const NetworkInfo& info) {
  Json layers = Json::array();
  for (const LayerInfo& layer : info.layers) {
    layers.push_back({{"type", layer.type},
                      {"width", layer.size.width},
                      {"height", layer.size.height},
                      {"channels", layer.channels},
                      {"parameters", layer.parameters},
                      {"bflops", layer.operations / 1e9}});
  }
  const LayerInfo& last = info.layers.back();
  Json network = {{"layers", info.layers.size()},
                  {"last_outputs", std::int64_t{last.size.width} * last.size.height * last.channels},
                  {"bflops", info.operations / 1e9},
                  {"parameters", info.parameters},
                  {"width", info.size.width},
                  {"height", info.size.height},
                  {"channels", info.channels},
                  {"inference_memory_mb", megabytes(info.inference_bytes)},
                  {"training_memory_mb", megabytes(info.training_bytes)},
                  {"sections", layers}};
  if (!info.family.empty())
    network.update({{"family", info.family}, {"preprocessing", Json::parse(info.preprocessing)}});
  return network;
}

void print_layers(const NetworkInfo& info) {
  Table rows = {{"", "layer", "", "output", "parameters", "GFLOP"},
                {"", "input", "", shape_text(info.size, info.channels)}};
  for (std::size_t i = 0; i < info.layers.size(); ++i) {
    const LayerInfo& layer = info.layers[i];
    rows.push_back({std::to_string(i), layer.type, layer.summary, shape_text(layer.size, layer.channels),
                    layer.parameters > 0 ? std::to_string(layer.parameters) : "",
                    layer.operations > 0 ? fmt::format("{:.3f}", layer.operations / 1e9) : ""});
  }
  rows.push_back({"", "total", "", "", std::to_string(info.parameters), fmt::format("{:.3f}", info.operations / 1e9)});
  print_table("rllrrr", rows);
  print_line("memory: about {:.0f} MB to run{}", megabytes(info.inference_bytes),
             info.training_bytes > 0 ? fmt::format(" and {:.0f} MB to train", megabytes(info.training_bytes)) : "");
  if (!info.family.empty()) print_line("family: {}, with {} classes", info.family, info.classes);
  if (!info.family.empty()) print_line("preprocessing: {}", info.preprocessing);
}

void print_profile(const BenchResult& result) {
  Table rows = {{"layer", "step", "ms", "share", "GFLOP/s", "of peak"}};
  for (const StepProfile& step : result.steps) {
    rows.push_back({step.layer >= 0 ? std::to_string(step.layer) : "", step.name,
                    fmt::format("{:.3f}", step.milliseconds),
                    fmt::format("{:.1f}%", 100 * step.milliseconds / result.median_ms)});
    const double gflops = step.operations / step.milliseconds / 1e6;
    if (step.operations > 0) rows.back().push_back(fmt::format("{:.0f}", gflops));
    if (step.operations > 0 && result.peak_gflops > 0)
      rows.back().push_back(fmt::format("{:.0f}%", 100 * gflops / result.peak_gflops));
  }
  print_table("rlrrrr", rows);
  if (result.peak_gflops > 0) {
    print_line("measured peak: {:.0f} GFLOP/s. Rates count the direct method, so Winograd steps can exceed it.",
               result.peak_gflops);
  }
}

struct InfoCommand : ModelCommand {
  explicit InfoCommand(CLI::App& program)
      : ModelCommand(program, "info", "List a network's layers, operations and memory", "info net.cfg") {
    add_words("CFG", "NET.cfg, an .onnx file, or a folder that holds a model", 1, 1);
    add_size(size);
  }

  void run() override {
    const NetworkInfo info = describe(take_model(false).cfg, load_options());
    json ? print_json(network_json(info)) : print_layers(info);
  }
};

struct BenchCommand : ModelCommand {
  BenchOptions options;

  explicit BenchCommand(CLI::App& program)
      : ModelCommand(program, "bench", "Time a network", "bench net.cfg --profile") {
    add_words("MODEL", "NET.cfg with or without weights, an .onnx file, or a folder that holds a model", 1, 2);
    add_count("--batch", options.batch, "Samples at a time");
    parser.add_flag("--train", options.train, "Time forward, backward and update");
    parser.add_flag("--profile", options.profile, "Show each step against the processor's ceiling");
    parser.add_option("--seconds", options.seconds, "How long to measure")->check(between(0.0, 3600.0));
    add_size(size);
  }

  void run() override {
    const LoadOptions loading = load_options();
    const BenchResult result = bench(take_model(false), options, loading);
    if (!json) {
      if (options.profile) print_profile(result);
      print_line("{:.2f} ms for {} of {} (median of {}) on {} with {} threads; peak memory {:.0f} MB", result.median_ms,
                 options.train ? "a training step" : "a batch", options.batch, result.runs, loading.device->name(),
                 loading.device->threads(), megabytes(result.peak_memory_bytes));
      return;
    }
    Json object = {{"median_ms", result.median_ms},    {"peak_memory_mb", megabytes(result.peak_memory_bytes)},
                   {"device", loading.device->name()}, {"threads", loading.device->threads()},
                   {"batch", options.batch},           {"runs", result.runs}};
    if (options.profile) object["peak_gflops"] = result.peak_gflops;
    for (const StepProfile& step : result.steps) {
      object["steps"].push_back(
          {{"layer", step.layer}, {"name", step.name}, {"ms", step.milliseconds}, {"gflop", step.operations / 1e9}});
    }
    print_json(object);
  }
};

}  // namespace

void add_inspection_commands(Program& program) { program.add<InfoCommand, BenchCommand>(); }

}  // namespace darkling::cli
