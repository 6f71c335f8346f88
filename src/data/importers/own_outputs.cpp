#include "data/importers/own_outputs.hpp"
#include <unordered_set>
#include "base/text.hpp"
#include "data/importers/lists.hpp"
#include "model/run_files.hpp"
#include "platform/files.hpp"
#include "platform/output.hpp"

namespace darkling {
namespace {

std::string start_of(const fs::path& file) {
  constexpr Index kMarkBytes = 4096;
  std::string start;
  Findings().attempt([&] { start = InputFile(file).peek(kMarkBytes); });
  return start;
}

bool is_run_file(const fs::path& file) {
  const fs::path name = file.filename();
  return (name == run_file::kPredictions || name == run_file::kNames || name == run_file::kMetrics) &&
         is_file(file.parent_path() / run_file::kCfg) && is_file(file.parent_path() / run_file::kMetrics);
}

bool is_result_table(const fs::path& file) { return extension_of(file) == ".csv" && is_earlier_output(file); }

bool marks_set(const fs::path& file) {
  if (file.filename() != output_mark::kSetFile) return false;
  const std::string start = start_of(file);
  return start.starts_with(output_mark::kModelLabelled) || start.starts_with(output_mark::kConverted);
}

void drop_written_sets(std::vector<fs::path>& files, const fs::path& root, Findings& findings) {
  std::vector<std::string> folders;
  for (const fs::path& file : files) {
    if (marks_set(file) && !is_same_file(file.parent_path(), root))
      folders.push_back(path_text(file.parent_path() / ""));
  }
  const auto is_inside = [&](const fs::path& file) {
    return std::ranges::any_of(folders, [&](const std::string& folder) { return path_text(file).starts_with(folder); });
  };
  const auto is_own = [&](const fs::path& file) { return has_picture_extension(file) && !is_inside(file); };
  if (folders.empty() || std::ranges::none_of(files, is_own)) return;
  std::erase_if(files, is_inside);
  for (const std::string& folder : folders)
    findings.warn("{}: is a set that Darkling wrote, and is passed over; to use it, give it as data of its own",
                  folder);
}

void drop_drawn_pictures(std::vector<fs::path>& files, Findings& findings) {
  const auto depth_of = [](const fs::path& file) { return std::ranges::count(path_text(file), '/'); };
  std::unordered_set<std::string> drawn;
  std::unordered_set<std::string> stems;
  std::unordered_set<Index> depths;
  for (const fs::path& file : files) {
    const std::string extension = extension_of(file);
    if ((extension == ".jpg" || extension == ".jpeg" || extension == ".png") &&
        start_of(file).find(output_mark::kComment) != std::string::npos) {
      drawn.insert(path_text(file));
    } else if (has_picture_extension(file)) {
      stems.insert(path_text(file.stem()));
      depths.insert(depth_of(file));
    }
  }
  if (drawn.empty() || stems.empty()) return;
  // A crop has the stem of its picture and a number. Those of other pictures may have been sorted into these folders.
  const auto is_sorted_crop = [&](const fs::path& file) {
    const std::string stem = path_text(file.stem());
    const std::size_t dash = stem.rfind('-');
    return dash != std::string::npos && parse_integer(stem.substr(dash + 1)) && !stems.contains(stem) &&
           !stems.contains(stem.substr(0, dash)) && depths.contains(depth_of(file));
  };
  Tally dropped;
  std::erase_if(files, [&](const fs::path& file) {
    const bool is_dropped = drawn.contains(path_text(file)) && !is_sorted_crop(file);
    if (is_dropped) dropped.add(path_text(file));
    return is_dropped;
  });
  findings.warn(dropped, "was drawn by Darkling, and is passed over");
}

}  // namespace

bool is_model_labelled(const fs::path& folder) {
  return start_of(folder / output_mark::kSetFile).starts_with(output_mark::kModelLabelled);
}

std::vector<fs::path> list_data(const fs::path& root, const MessageHandler& warn) {
  std::vector<fs::path> files = list_tree(root);
  Findings findings;
  std::erase_if(files, is_run_file);
  std::erase_if(files, is_result_table);
  drop_written_sets(files, root, findings);
  drop_drawn_pictures(files, findings);
  findings.raise(warn);
  return files;
}

}  // namespace darkling
