#include "data/run_data.hpp"

#include "data/fingerprint.hpp"
#include "data/hold_out.hpp"
#include "data/picture_cache.hpp"
#include "model/run_files.hpp"
#include "platform/whole_files.hpp"

namespace darkling {
namespace {

Dataset open_with_stand_ins(const DataPaths& data, DataHints hints, bool validates_on_test, Findings& findings) {
  const Findings before = findings;
  hints.subsets = {Subset::train, Subset::validation};
  Dataset dataset = open_dataset(data, hints, findings);
  dataset.is_read_in_order = hints.is_read_in_order;
  if (dataset.declares_subsets || dataset.form != DataForm::pictures) return dataset;
  if (dataset.validation.size() == 0 && (validates_on_test || dataset.training.size() == 0)) {
    hints.subsets.insert(Subset::test);
    dataset = open_dataset(data, hints, findings = before);
    std::swap(dataset.validation, dataset.test);
    dataset.is_read_in_order = hints.is_read_in_order;
  }
  if (dataset.training.size() == 0) std::swap(dataset.training, dataset.validation);
  return dataset;
}

}  // namespace

Dataset open_to_train(const DataPaths& data, DataHints hints, Findings& findings) {
  return open_with_stand_ins(data, std::move(hints), false, findings);
}

Dataset open_as_early_run(const DataPaths& data, DataHints hints, Findings& findings) {
  hints.keeps_unlabelled = true;
  return open_with_stand_ins(data, std::move(hints), true, findings);
}

void write_data_paths(const std::filesystem::path& folder, const DataPaths& data) {
  std::string text;
  for (const std::filesystem::path& path : data) {
    const std::filesystem::path whole = std::filesystem::weakly_canonical(std::filesystem::absolute(path));
    text += fmt::format("{}\t{}\n", std::filesystem::proximate(whole, std::filesystem::absolute(folder)), whole);
  }
  write_file(folder / run_file::kDataPaths, text);
}

DataPaths read_data_paths(const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / run_file::kDataPaths;
  if (!is_file(file))
    fail("{}: {}; give the data with --data", folder,
         is_file(folder / run_file::kCheckpoint) ? "does not say which data it was trained on"
                                                 : "holds no run to resume");
  const std::string text = read_file(file);
  DataPaths data;
  for (const Line& line : split_lines(text)) {
    const std::vector<std::string_view> ways = split(line.text, '\t');
    const std::filesystem::path near = std::filesystem::weakly_canonical(folder / ways.front());
    const std::filesystem::path path = std::filesystem::exists(near) ? near : ways.back();
    if (!std::filesystem::exists(path))
      fail("{}: was trained on {}, which is no longer there; give the data with --data", folder, path);
    data.push_back(path);
  }
  return data;
}

bool is_early_run(const std::filesystem::path& folder) {
  return is_file(folder / run_file::kData) && !is_file(folder / run_file::kProvenance);
}

Provenance read_provenance(const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / run_file::kProvenance;
  return is_file(file) ? Provenance::parse(read_text(file), file) : Provenance();
}

Provenance recall_provenance(const std::filesystem::path& folder, const DataPaths& data, const DataHints& hints,
                             ThreadPool& threads, const MessageHandler& warn) {
  if (!is_early_run(folder)) return read_provenance(folder);
  Provenance provenance;
  Findings ignored;  // Whoever uses the data reports its faults.
  ignored.attempt([&] {
    Dataset dataset = open_as_early_run(data, hints, ignored);
    if (DataFingerprint::of(dataset).compare(DataFingerprint::of_run(folder)) == DataFingerprint::Match::other) return;
    PictureCache uncached(3, 0);
    Communicator alone;
    inspect_pictures(dataset, uncached, threads, alone, ignored);
    hold_out_by_position(dataset);
    provenance.add_run(dataset);
  });
  if (provenance.empty())
    log_warning(warn, "{}: is from a version that did not record its pictures, so any of them in {} count as new",
                folder, data.name());
  return provenance;
}

}  // namespace darkling
