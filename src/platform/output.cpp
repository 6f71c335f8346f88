#include "platform/output.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "platform/files.hpp"

namespace darkling {
namespace fs = std::filesystem;
namespace {

/// Pictures have their comment near the start, and videos near the end.
constexpr Index kMarkReach = 4096;

bool may_replace(const fs::path& path, bool overwrite) {
  std::error_code ignored;
  return overwrite || !fs::exists(fs::symlink_status(path, ignored)) || is_earlier_output(path);
}

/// Any file in a data set's folder may be a part of it, but for a cfg or an earlier output.
bool is_part_of(const fs::path& input, const fs::path& path) {
  if (is_same_file(input, path)) return true;
  if (!is_folder(input) || !is_file(path) || extension_of(path) == ".cfg" || is_earlier_output(path)) return false;
  std::error_code ignored;
  for (fs::path above = fs::weakly_canonical(path, ignored); above.has_relative_path();) {
    if (is_same_file(input, above = above.parent_path())) return true;
  }
  return false;
}

void require_replaceable(const fs::path& path, const OutputPolicy& policy) {
  if (std::ranges::any_of(policy.inputs, [&](const fs::path& input) { return is_part_of(input, path); }))
    fail("{}: is an input, and would be replaced; choose another name", path);
  if (!may_replace(path, policy.overwrite)) fail("{}: exists already; choose another name, or give --overwrite", path);
}

void move_into_place(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::rename(from, to, error);
  if (error) fail("{}: cannot write: {}", to, error.message());
}

}  // namespace

bool is_earlier_output(const fs::path& file) {
  using namespace output_mark;
  try {
    InputFile input(file);
    const std::string head = input.peek(kMarkReach);
    const std::string extension = extension_of(file);
    if (head.empty()) return true;  // Such as mktemp leaves. Nothing is lost with it.
    if (extension == ".html") return head.starts_with(kReviewPage);
    if (extension == ".onnx") return head.substr(0, 2 * kOnnxProducer.size()).find(kOnnxProducer) != std::string::npos;
    if (extension == ".json") return head.starts_with(kCocoResults) || head == kNoCocoResults;
    if (extension == ".csv") return head.starts_with(kObjectTable) || head.starts_with(kEventTable);
    if (extension != ".jpg" && extension != ".jpeg" && extension != ".png" && extension != ".mp4") return false;
    input.skip(std::max<Index>(input.size() - kMarkReach, 0));
    return (head + input.peek(kMarkReach)).find(kComment) != std::string::npos;
  } catch (const Error&) {
    return false;
  }
}

OutputFile::OutputFile(fs::path path, const OutputPolicy& policy) : path_(std::move(path)) {
  require_replaceable(path_, policy);
}

const fs::path& OutputFile::prepare() const {
  make_folder(path_.parent_path());
  return path_;
}

void OutputFile::write(std::string_view bytes) const { write_file(prepare(), bytes); }

OutputFolder::OutputFolder(fs::path path, OutputPolicy policy) : path_(std::move(path)), policy_(std::move(policy)) {
  if (path_.empty()) fail("no folder was given for the output");
  if (!path_.has_filename()) path_ = path_.parent_path();
  if (is_file(path_)) fail("{}: is a file; the output needs a folder", path_);
}

OutputFolder::~OutputFolder() {
  std::error_code ignored;
  if (!staging_.empty()) fs::remove_all(staging_, ignored);
}

void OutputFolder::require_empty() const {
  if (is_folder(path_) && !list_folder(path_).empty())
    fail("{}: exists and is not empty; give a new folder, so that nothing is replaced or mixed", path_);
}

const fs::path& OutputFolder::staging() {
  // A folder that exists may be a mount point, and a rename cannot cross file systems.
  if (staging_.empty()) staging_ = (is_folder(path_) ? path_ : path_.parent_path()) / unfinished_name();
  make_folder(staging_);
  return staging_;
}

void OutputFolder::commit(std::initializer_list<const char*> own) {
  if (!is_folder(path_)) return move_into_place(staging(), path_);
  const std::vector<fs::path> entries = list_folder(staging());
  for (const fs::path& entry : entries) require_replaceable(path_ / entry.filename(), policy_);
  for (const char* name : own) require_replaceable(path_ / name, policy_);
  std::error_code ignored;
  for (const char* name : own) fs::remove(path_ / name, ignored);
  for (const fs::path& entry : entries) move_into_place(entry, path_ / entry.filename());
  fs::remove(staging_, ignored);
}

OutputNames::OutputNames(fs::path folder, const OutputPolicy& policy, MessageHandler on_message)
    : folder_(std::move(folder)), overwrite_(policy.overwrite), on_message_(std::move(on_message)) {
  std::error_code ignored;
  const fs::path real_folder = fs::weakly_canonical(fs::absolute(folder_) / "x", ignored).parent_path();
  for (const fs::path& input : policy.inputs) {
    // Either the input or what it links to may lie there.
    const fs::path own = fs::absolute(input);
    const bool is_inside =
        fs::weakly_canonical(own, ignored).parent_path() == real_folder || is_same_file(own.parent_path(), folder_);
    if (is_inside && fs::exists(own, ignored))
      fail("{}: holds the input {}, which a copy could replace; choose another folder", folder_, input);
  }
  make_folder(folder_);
}

bool OutputNames::is_free(const std::string& name) {
  // Many file systems ignore letter case.
  if (!taken_.insert(fold_case(name)).second) return false;
  if (may_replace(folder_ / name, overwrite_)) return true;
  log_info(
      on_message_,
      "{}: is not an earlier output, so it is kept and the new file gets another name; --overwrite would replace it",
      folder_ / name);
  return false;
}

fs::path OutputNames::next(const std::string& stem, const std::string& extension) {
  std::string name = stem + extension;
  for (int& repeats = repeats_[name]; !is_free(name);) name = fmt::format("{}-{}{}", stem, ++repeats + 1, extension);
  return folder_ / name;
}

std::string as_file_name(std::string text) {
  constexpr std::size_t kLongestName = 200;
  constexpr std::string_view kReserved = "/\\:*?\"<>|";
  const auto is_unsafe = [&](char letter) {
    return static_cast<unsigned char>(letter) < ' ' || kReserved.find(letter) != std::string_view::npos;
  };
  std::ranges::replace_if(text, is_unsafe, '_');
  // Windows takes these for devices, whatever follows a dot.
  const std::string stem = lower_case(text.substr(0, text.find('.')));
  const bool is_device =
      stem == "con" || stem == "prn" || stem == "aux" || stem == "nul" ||
      (stem.size() == 4 && (stem.starts_with("com") || stem.starts_with("lpt")) && stem[3] >= '0' && stem[3] <= '9');
  return (is_device || text.find_first_not_of('.') == std::string::npos ? "_" : "") + text.substr(0, kLongestName);
}

}  // namespace darkling
