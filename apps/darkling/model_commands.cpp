// export, import, run, generate, dream and pull.
#include <fmt/ranges.h>

#include "command.hpp"
#include "progress_display.hpp"

namespace darkling::cli {
namespace {

struct ExportCommand : ModelCommand {
  ExportOptions options;
  fs::path out;
  OutputPolicy policy;

  explicit ExportCommand(CLI::App& program)
      : ModelCommand(program, "export", "Write a model as ONNX", "export runs/cells --onnx cells.onnx") {
    add_model();
    add_path("--onnx", out, "The file to write")->required();
    CLI::Option* nms = add_fraction("--nms", options.nms, "Add NMS at this overlap, such as 0.45");
    add_fraction("--threshold", options.threshold, "The lowest score that NMS keeps. By default the model's")
        ->needs(nms);
    CLI::Option* raw =
        parser.add_flag("--raw", options.raw, "The outputs of `run`, in place of boxes and scores")->excludes(nms);
    parser
        .add_flag("--single-output", options.single_output,
                  "batch x (4 + classes) x cells, which Frigate and most YOLO tools read")
        ->excludes(nms)
        ->excludes(raw);
    parser.add_flag("--overwrite", policy.overwrite, "Replace the file if it exists");
    add_count("--batch", options.batch, "Fix the batch, which is otherwise dynamic");
  }

  void run() override {
    policy.inputs.assign(words.begin(), words.end());
    const OutputFile output(out, policy);
    device = "cpu";
    const Model model = load_only_model();
    options.overwrite = policy.overwrite;
    model.export_onnx(output.prepare(), options);
    print_written(out);
  }
};

struct ImportCommand : Command {
  ImportOptions options;

  explicit ImportCommand(CLI::App& program)
      : Command(program, "import", "Say how an ONNX file is fed and read, and write a model folder",
                "import net.onnx --out net/ --family classifier --fit centre-crop --channels rgb --range 1 --mean "
                "0.485,0.456,0.406 --std 0.229,0.224,0.225") {
    add_words("FILE.onnx", "", 1, 1);
    add_path("--out", options.out, "The new model's folder")->required();
    parser
        .add_option("--family", options.family,
                    fmt::format("How its outputs are laid out: {}", fmt::join(import_families(), ", ")))
        ->check(one_of(import_families()));
    add_choice<ImportFit>("--fit", options.fit,
                          {{"stretch", ImportFit::stretch},
                           {"letterbox", ImportFit::letterbox},
                           {"letterbox-top-left", ImportFit::letterbox_top_left},
                           {"centre-crop", ImportFit::centre_crop}},
                          "How a picture is brought to the input's size");
    parser.add_option("--fill", options.fill, "The grey of a letterbox's margins, such as 114")
        ->check(whole_between(0, 255));
    add_choice<ColourOrder>("--channels", options.channels, {{"rgb", ColourOrder::rgb}, {"bgr", ColourOrder::bgr}},
                            "The order of the colours");
    add_positive("--range", options.range, "What white becomes: mostly 1 or 255");
    parser.add_option("--mean", options.mean, "Then this is taken off: one number, or one for each channel")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->default_str("");
    parser.add_option("--std", options.deviation, "Then it is divided by this")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->default_str("");
    add_size("--size", options.size, "The input's, if the file leaves it open");
    add_names(options.names);
    parser.add_flag("--overwrite", options.overwrite, "Replace the model in --out");
  }

  void run() override {
    import_onnx(words[0], options);
    print_written(options.out);
  }
};

struct RunCommand : ModelCommand {
  fs::path input;
  fs::path out;
  bool sequence = false;

  explicit RunCommand(CLI::App& program)
      : ModelCommand(program, "run", "Run a network on raw tensors",
                     "run net.cfg net.weights --input x.npy --output out/") {
    add_words("MODEL", kModelHelp, 1, 2);
    add_path("--input", input, "A .npy file of N x C x H x W values")->required();
    add_path("--output", out,
             "A folder for one <layer index>.npy per output layer, or 0.npy, 1.npy and so on of an ONNX file")
        ->required();
    parser.add_flag("--sequence", sequence, "Feed the N axis as time");
    add_size(size);
  }

  void run() override {
    const ModelFiles files = take_only_model();
    const Tensor samples = load_npy(input);
    LoadOptions loading = load_options();
    loading.input_shape = samples.shape;
    const Model model(files, loading);
    const std::map<int, Tensor> outputs = sequence ? model.run_sequence(samples) : model.run(samples);
    const auto name_of = [](int layer) { return fmt::format("{}.npy", layer); };
    OutputFolder folder(out, {{input}, true});
    for (const auto& [layer, tensor] : outputs) save_npy(folder.staging() / name_of(layer), tensor);
    folder.commit();
    Json list = Json::array();
    for (const auto& [layer, tensor] : outputs) {
      const fs::path file = out / name_of(layer);
      list.push_back({{"layer", layer}, {"file", path_text(file)}, {"shape", tensor.shape}});
      if (!json) print_line(path_text(file));
    }
    if (json) print_json({{"outputs", list}});
  }
};

struct GenerateCommand : ModelCommand {
  GenerateOptions options;

  explicit GenerateCommand(CLI::App& program)
      : ModelCommand(program, "generate", "Write text with a character model", "generate runs/plays --prompt ROMEO:") {
    add_words("MODEL", kModelHelp, 1, 2);
    parser.add_option("--prompt", options.prompt, "The text to go on from")->type_name("WORDS");
    add_count("--length", options.length, "How many bytes to write", 0, kHugeCount);
    parser.add_option("--temperature", options.temperature, "Lower is safer, higher is wilder")
        ->check(between(0.0, 100.0));
    parser.add_option("--seed", options.seed, "The same seed gives the same text");
  }

  void run() override {
    const std::string text = load_only_model().generate(options);
    json ? print_json({{"prompt", options.prompt}, {"text", text}}) : print_text(options.prompt + text);
  }
};

struct DreamCommand : ModelCommand {
  DreamOptions options;
  fs::path out;
  OutputPolicy policy;

  explicit DreamCommand(CLI::App& program)
      : ModelCommand(program, "dream", "Strengthen what a layer sees in a picture",
                     "dream net.cfg net.weights photo.jpg --layer 10 --out dream.jpg") {
    constexpr int kMostOctaves = 32;
    add_words("MODEL_AND_PICTURE", std::string(kModelHelp) + " Then a picture.", 2, 3);
    parser.add_option("--layer", options.layer, "As `info` numbers them")->required()->default_str("");
    add_path("--out", out, "The .jpg or .png to write")->required();
    add_count("--iterations", options.iterations, "How many steps to take");
    add_count("--octaves", options.octaves, "How many sizes the picture is seen at", 1, kMostOctaves);
    add_fraction("--rate", options.rate, "The size of a step");
    parser.add_option("--seed", options.seed, "The same seed gives the same picture");
    parser.add_flag("--overwrite", policy.overwrite, "Replace the file if it exists");
  }

  void run() override {
    policy.inputs.assign(words.begin(), words.end());
    const ModelFiles files = take_model();
    if (words.size() != 1) throw UsageError("after the model comes one picture");
    const OutputFile output(out, policy);
    const Model model(files, load_options());
    const Image dreamt = model.dream(load_image(words[0], model.input_channels() == 4 ? 4 : 3), options);
    output.write_drawing(dreamt);
    print_written(out);
  }
};

struct PullCommand : Command {
  explicit PullCommand(CLI::App& program)
      : Command(program, "pull", "Fetch a published model, or list them", "pull yolov4-tiny") {
    add_words("NAME", "Without one, the names are listed", 0, -1);
  }

  void run() override {
    if (words.empty())
      json ? print_json({{"models", catalogue_names()}})
           : print_text(fmt::format("{}", fmt::join(catalogue_names(), "\n")));
    for (const std::string& name : words) {
      ProgressDisplay display(quiet);
      const ModelFiles files = pull(name, {display.for_download(), display.for_messages()});
      display.erase();
      json ? print_json({{"cfg", path_text(files.cfg)},
                         {"weights", path_text(files.weights)},
                         {"names", path_text(files.names)}})
           : print_line(path_text(files.cfg.parent_path()));
    }
  }
};

}  // namespace

void add_model_commands(Program& program) {
  program.add<ExportCommand, ImportCommand, RunCommand, GenerateCommand, DreamCommand, PullCommand>();
}

}  // namespace darkling::cli
