// rnn generate and nightmare.
#include <ctime>

#include "program/console.hpp"
#include "program/job.hpp"

namespace darkling::compat {

int rnn_generate(CommandLine& line) {
  const Model model({line.take("the cfg"), line.take_optional(), {}}, line.load_options());
  const GenerateOptions options = {
      line.text("-seed", "\n\n"), line.integer("-len", 1000), line.real("-temp", 0.7f),
      static_cast<std::uint64_t>(line.has("-srand") ? line.integer("-srand", 0) : std::time(nullptr))};
  print("{}{}\n", options.prompt, model.generate(options));
  return 0;
}

int nightmare(CommandLine& line) {
  for (const auto& [flag, usual] :
       std::map<std::string, float>{{"-range", 1}, {"-norm", 1}, {"-zoom", 1}, {"-rotate", 0}}) {
    if (line.real(flag, usual) != usual)
      throw Error(fmt::format("{} is not supported by Darkling, other than as {}", flag, usual));
  }
  const ModelFiles files = {line.take("the cfg"), line.take("the weights file"), {}};
  const std::string picture = line.take("the picture");
  DreamOptions options = {line.take_integer("the layer"), line.integer("-iters", 10), line.integer("-octaves", 4),
                          line.real("-rate", 0.04f), line.real("-thresh", 1)};
  const Model model(files, line.load_options());
  Image image = load_image(picture);
  for (int round = 0; round < line.integer("-rounds", 1); ++round, ++options.seed) {
    image = model.dream(image, options);
    const std::string name =
        path_text(std::filesystem::path(line.text("-prefix")) /
                  fmt::format("{}_{}_{}_{:06}", base_name(picture), base_name(files.cfg), options.layer, round));
    StreamedFile(name + ".jpg").write(encode_jpeg(image, 80));
    print("{} {}\n", round, name);
  }
  return 0;
}

}  // namespace darkling::compat
