// The files that the detector's and the classifier's actions start from.
#pragma once

#include "program/command_line.hpp"

namespace darkling::compat {

/// Darknet's default for -thresh, whatever the model.
inline constexpr float kDarknetThreshold = 0.25f;

struct Job {
  CommandLine& line;
  std::filesystem::path data;
  std::map<std::string, std::string> settings;
  ModelFiles files;
  LoadOptions options;
  NetworkInfo info;

  /// Takes CFG [WEIGHTS] from the line.
  Job(CommandLine& line, std::filesystem::path data);

  std::string setting(const std::string& key, const std::string& otherwise = "") const;
  int number(const std::string& key, int otherwise) const;
  /// One for each class.
  std::vector<std::string> names() const;
  Model load() const;
  std::vector<LabelledImage> validation_set(bool boxes) const;
  /// Throws if writing there would replace one of the job's files.
  void require_not_input(const std::filesystem::path& output) const;
};

// Each returns the exit status.
int detector_test(const Job& job, float usual_threshold);
int detector_demo(const Job& job);
int detector_map(const Job& job);
int detector_valid(const Job& job);
int detector_recall(const Job& job);
int detector_train(const Job& job);
int calc_anchors(CommandLine& line);
int classifier_predict(const Job& job, int usual_top);
int classifier_valid(const Job& job);
int classifier_train(const Job& job);
int rnn_train(CommandLine& line);
int rnn_generate(CommandLine& line);
int nightmare(CommandLine& line);
int partial(CommandLine& line);
int count_operations(CommandLine& line);
int speed(CommandLine& line);
int average(CommandLine& line);
int denormalize(CommandLine& line);

/// Prints the report of `detector map`, and returns the mAP.
double report_map(const Job& job, const Model& model, const std::vector<LabelledImage>& pictures);

}  // namespace darkling::compat
