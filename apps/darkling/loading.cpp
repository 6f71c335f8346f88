#include "loading.hpp"

#include "output.hpp"

namespace darkling::cli {
namespace fs = std::filesystem;

ModelWords take_model(const Arguments& arguments, bool needs_weights) {
  const std::span words = arguments.words;
  std::error_code ignored;
  ModelWords model;
  if (fs::is_directory(words[0], ignored)) {
    model = {ModelFiles::in_folder(words[0]), words.subspan(1)};
  } else if (!fs::exists(words[0], ignored)) {
    throw Error(words[0] + ": there is no such file or folder; a model is NET.cfg NET.weights, or a folder");
  } else if (words.size() >= 2) {
    model = {{words[0], words[1], {}}, words.subspan(2)};
  } else if (needs_weights) {
    throw UsageError(words[0] + " needs its weights file after it");
  } else {
    model.files.cfg = words[0];
  }
  model.files.names = arguments.names;
  return model;
}

LoadOptions load_options(const Arguments& arguments) {
  return {Device(arguments.device, arguments.threads), arguments.size, messages(arguments)};
}

TrainOptions train_options(const Arguments& arguments) {
  TrainOptions options = arguments.train;
  for (const fs::path word : arguments.words) {
    // Weights alone start a template.
    const bool is_weights =
        !options.cfg.empty() || word.extension() == ".weights" || word.stem().extension() == ".conv";
    if (is_weights && !options.weights.empty())
      throw UsageError("two weights files were given; give NET.cfg, then one");
    (is_weights ? options.weights : options.cfg) = word;
  }
  options.data = arguments.data;
  options.out = arguments.out;
  options.names = arguments.names;
  options.size = arguments.size;
  options.device = Device(arguments.device, arguments.threads);
  options.on_message = messages(arguments);
  return options;
}

Model load_only_model(const Arguments& arguments) {
  const ModelWords model = take_model(arguments);
  if (!model.rest.empty()) throw UsageError(model.rest[0] + " follows a folder, which is a whole model already");
  return Model(model.files, load_options(arguments));
}

void require_new_file(const Arguments& arguments) {
  std::error_code ignored;
  if (fs::exists(arguments.out, ignored) && !arguments.train.overwrite) {
    throw Error(arguments.out.native() + ": exists already; choose another name, or give --overwrite");
  }
}

void print_written(const Arguments& arguments) {
  if (arguments.json) return print_json({{"file", arguments.out.native()}});
  print_line(arguments.out.native());
}

void make_output_folder(const fs::path& folder) {
  std::error_code error;
  if (!folder.empty()) fs::create_directories(folder, error);
  if (error) throw Error(fmt::format("{}: cannot make this folder: {}", folder.native(), error.message()));
}

}  // namespace darkling::cli
