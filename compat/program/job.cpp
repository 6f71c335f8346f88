#include "program/job.hpp"

#include "program/console.hpp"

namespace darkling::compat {

Job::Job(CommandLine& line, std::filesystem::path data)
    : line(line),
      data(std::move(data)),
      settings(load_data_file(this->data)),
      files{line.take("the cfg"), line.take_optional(), {}},
      options(line.load_options()),
      info(describe(files.cfg, {Device("cpu", 1)})) {}

std::string Job::setting(const std::string& key, const std::string& otherwise) const {
  return settings.contains(key) ? settings.at(key) : otherwise;
}

int Job::number(const std::string& key, int otherwise) const {
  return settings.contains(key) ? parse_integer(settings.at(key), path_text(data) + ": " + key) : otherwise;
}

std::vector<std::string> Job::names() const {
  const std::string file = setting("names", setting("labels", "data/names.list"));
  std::vector<std::string> names = load_class_names(file);
  // ImageNet's list goes on beyond the classes of most networks.
  if (std::ssize(names) < info.classes || (std::ssize(names) > info.classes && !settings.contains("labels")))
    throw Error(
        fmt::format("{}: has {} names, but {} has {} classes", file, names.size(), path_text(files.cfg), info.classes));
  names.resize(info.classes);
  return names;
}

Model Job::load() const {
  if (files.weights.empty()) note("no weights were given, so the network is untrained");
  return Model(files, options);
}

std::vector<LabelledImage> Job::validation_set(bool boxes) const {
  if (boxes && settings.contains("difficult"))
    throw Error(path_text(data) + ": difficult= is not supported by Darkling; remove it");
  return load_labels(data, {.boxes = boxes, .classes = info.classes, .on_message = note});
}

void Job::require_not_input(const std::filesystem::path& output) const {
  std::vector<std::filesystem::path> inputs = {data, files.cfg, files.weights};
  for (const auto& [key, value] : settings) inputs.emplace_back(value);
  for (const std::filesystem::path& input : inputs) {
    if (is_same(input, output))
      throw Error(path_text(output) + ": is an input, and would be replaced; choose another name");
  }
}

}  // namespace darkling::compat
