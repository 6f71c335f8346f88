// run and eval.
#include <nlohmann/json.hpp>

#include "loading.hpp"
#include "scores.hpp"

namespace darkling::cli {

int run_command(const Arguments& arguments) {
  const std::map<int, Tensor> outputs = load_only_model(arguments).run(load_npy(arguments.input));
  const auto path_of = [&](int layer) { return arguments.out / fmt::format("{}.npy", layer); };
  for (const auto& [layer, tensor] : outputs) {
    if (std::error_code ignored; std::filesystem::equivalent(path_of(layer), arguments.input, ignored)) {
      throw Error(arguments.input.native() +
                  ": is the input, and an output would replace it; give --output another folder");
    }
  }
  make_output_folder(arguments.out);
  Json list = Json::array();
  for (const auto& [layer, tensor] : outputs) {
    save_npy(path_of(layer), tensor);
    list.push_back({{"layer", layer}, {"file", path_of(layer).native()}, {"shape", tensor.shape}});
    if (!arguments.json) print_line(path_of(layer).native());
  }
  if (arguments.json) print_json({{"outputs", list}});
  return 0;
}

int eval_command(const Arguments& arguments) {
  EvaluateOptions options = arguments.evaluate;
  options.on_message = messages(arguments);
  const Evaluation evaluation = load_only_model(arguments).evaluate(arguments.data, options);
  if (arguments.json) {
    print_json(to_json(evaluation));
  } else {
    print_scores(evaluation);
  }
  return 0;
}

}  // namespace darkling::cli
