// Any other file, as text for a character model.
#include "data/importers/importer.hpp"

namespace darkling {
namespace {

/// Any file would train a character model, so labels that are given by mistake must be told from prose.
void reject_label_text(const fs::path& file, std::string_view text) {
  constexpr auto kStructured =
      std::to_array<std::string_view>({".cfg", ".csv", ".jsonl", ".labels", ".names", ".ndjson", ".tsv", ".xml"});
  const std::string_view line = trim(text).substr(0, trim(text).find_first_of("\r\n"));
  const std::vector<std::string_view> words = split_words(line, " \t,;");
  const bool names_picture =
      std::ranges::any_of(words, [](std::string_view word) { return has_picture_extension(unquote(word)); });
  if (names_picture && words.size() > 1)
    fail(
        "{}:1: has boxes or other labels after a picture's name, but a list holds only paths, with the labels in files "
        "of their own",
        file);
  if (names_picture || kYoloLabels.probe(line) || std::ranges::count(kStructured, extension_of(file)) > 0)
    fail(
        "{}: looks like a part of a data set, not like text to learn; give the data set's folder, or --template "
        "char-rnn to learn this file as text",
        file);
}

ImportedSet read_plain_text(DataSource& source) {
  Dataset dataset = {.form = DataForm::text, .labels = LabelLevel::picture, .text = read_file(source.path)};
  if (dataset.text.size() < 2 || dataset.text.find('\0') != std::string::npos) {
    fail("{}: is not data to train on; expected a folder, a .data file, a data.yaml, a list of pictures or plain text",
         source.path);
  }
  if (!source.hints.takes_any_text) reject_label_text(source.path, dataset.text);
  dataset.training = Split::of_rows(std::ssize(dataset.text) - 1);
  return {std::move(dataset)};
}

}  // namespace

const Importer kPlainText = {[](DataSource& /*source*/) { return true; }, read_plain_text};

}  // namespace darkling
