#include "train/run_folder.hpp"

#include "base/error.hpp"
#include "formats/darknet/cfg.hpp"

namespace darkling {
namespace fs = std::filesystem;
namespace {

using namespace run_file;

// The checkpoint goes first, so that a run half removed cannot be resumed. The fingerprint goes last and is
// written first, so that it marks what is left of a run as ours.
constexpr std::array kRunFiles = {kCheckpoint, kBest,   kFinal,       kLast, kAverage, kProvenance, kDataPaths,
                                  kMetrics,    kReport, kPredictions, kCfg,  kNames,   kData};

fs::path made(const fs::path& path) {
  make_folder(path);
  return path;
}

}  // namespace

void require_room_for_run(const fs::path& folder, bool overwrite, std::span<const fs::path> inputs) {
  for (const char* name : kRunFiles) {
    if (!is_file(folder / name)) continue;
    if (!overwrite) {
      fail("{}: already holds {}{} replace it with --overwrite, or choose another folder", folder, name,
           name == kCheckpoint ? "; go on with --resume," : ", but no checkpoint to resume;");
    }
    for (const fs::path& input : inputs) {
      if (is_same_file(input, folder / name))
        fail("{}: is an input, and the new run would replace it; choose another folder", input);
    }
  }
}

RunFolder::RunFolder(const fs::path& path)
    : path_(path), lock_(made(path), "another training is using this folder; stop it, or choose another folder") {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(path, ignored)) {
    if (is_unfinished_write(entry.path())) fs::remove(entry.path(), ignored);
  }
}

void RunFolder::remove(const char* name) const {
  std::error_code error;
  fs::remove(path_ / name, error);
  if (error) fail("{}: cannot remove: {}", path_ / name, error.message());
}

void RunFolder::remove_earlier_run() const {
  for (const char* name : kRunFiles) remove(name);
}

void RunFolder::store_threshold(float threshold) const {
  ModelSpec model = read_cfg(path_ / kCfg);
  if (std::exchange(model.threshold, threshold) != threshold) write_file(path_ / kCfg, format_cfg(model));
}

void RunFolder::write_metrics(const RunState& state, const History& history, const LabelFacts& kind) const {
  std::string text = "step,loss,learning_rate";
  std::vector<std::string> keys = kind.logged_metrics;
  if (kind.has_loss) keys.emplace_back(kValidationLoss);
  for (const std::string& key : keys) text += "," + key;
  text += '\n';
  auto validation = history.validations.begin();
  Index step = state.start_step;
  for (const StepRecord& record : history.steps) {
    text += fmt::format("{},{:.6g},{:.6g}", ++step, record.loss, record.rate);
    const bool is_scored = validation != history.validations.end() && validation->step == step;
    for (const std::string& key : keys)
      text += is_scored
                  ? fmt::format(fmt::runtime(key == kValidationLoss ? ",{:.6g}" : ",{:.5f}"), validation->value(key))
                  : ",";
    text += '\n';
    if (is_scored) ++validation;
  }
  write_file(path_ / kMetrics, text);
}

}  // namespace darkling
