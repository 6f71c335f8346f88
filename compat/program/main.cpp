// The darknet program: Darknet's commands, carried out by Darkling.
#include "platform/process.hpp"
#include "program/console.hpp"
#include "program/job.hpp"

namespace darkling::compat {
namespace {

constexpr const char* kUsage = R"(usage: darknet COMMAND ...
  detector test|demo|train|map|valid|recall DATA CFG [WEIGHTS] [INPUT]
  detector calc_anchors DATA -num_of_clusters N -width W -height H
  detect CFG WEIGHTS [IMAGE]
  classifier predict|train|valid DATA CFG [WEIGHTS] [IMAGE]
  classify CFG WEIGHTS [IMAGE]
  rnn train|generate CFG [WEIGHTS]
  nightmare CFG WEIGHTS IMAGE LAYER
  partial CFG WEIGHTS OUT LAYERS, denormalize CFG WEIGHTS OUT, average CFG OUT WEIGHTS..., ops CFG, speed CFG [N])";

using Action = std::function<int(CommandLine&)>;

Action with_data(const std::function<int(const Job&)>& action, const std::string& fixed_data = "") {
  return [=](CommandLine& line) {
    return action(Job(line, fixed_data.empty() ? line.take("the .data file") : fixed_data));
  };
}

int run(CommandLine line) {
  const std::map<std::string, Action> actions = {
      {"detector test", with_data([](const Job& job) { return detector_test(job, kDarknetThreshold); })},
      {"detector demo", with_data(detector_demo)},
      {"detector train", with_data(detector_train)},
      {"detector map", with_data(detector_map)},
      {"detector valid", with_data(detector_valid)},
      {"detector recall", with_data(detector_recall)},
      {"detector calc_anchors", calc_anchors},
      {"detect", with_data([](const Job& job) { return detector_test(job, 0.24f); }, "cfg/coco.data")},
      {"classifier predict", with_data([](const Job& job) { return classifier_predict(job, job.number("top", 1)); })},
      {"classifier train", with_data(classifier_train)},
      {"classifier valid", with_data(classifier_valid)},
      {"classify", with_data([](const Job& job) { return classifier_predict(job, 5); }, "cfg/imagenet1k.data")},
      {"rnn train", rnn_train},
      {"rnn generate", rnn_generate},
      {"nightmare", nightmare},
      {"partial", partial},
      {"ops", count_operations},
      {"speed", speed},
      {"average", average},
      {"denormalize", denormalize},
  };
  std::string name = line.take("the command");
  if (name == "detector" || name == "classifier" || name == "rnn") name += " " + line.take("the action");
  if (!actions.contains(name))
    throw UsageError(fmt::format("Not an option: {}. Darkling supports the commands below", name));
  return actions.at(name)(line);
}

}  // namespace
}  // namespace darkling::compat

int main(int count, char** words) {
  // A client of the streams may go away at any moment.
  darkling::ignore_broken_pipes();
  using namespace darkling::compat;
  try {
    try {
      return run(CommandLine(darkling::start_program(count, words)));
    } catch (const UsageError& error) {
      note(fmt::format("darknet: {}\n{}", error.what(), kUsage));
      return 2;
    } catch (const darkling::Error& error) {
      note(fmt::format("darknet: {}", error.what()));
    }
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "darknet: %s\n", error.what()));
  }
  return 1;
}
