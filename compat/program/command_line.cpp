#include "program/command_line.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "common/device.hpp"
#include "program/console.hpp"

namespace darkling::compat {
namespace {

// Each list has a space before and after every flag.
constexpr std::string_view kSwitches =
    " -clear -cuda_debug_sync -dont_show -dontdraw_bbox -dontuse_opencv -ext_output -fullscreen -letter_box -map -nogpu"
    " -open -save_labels -show -show_imgs -topk ";
constexpr std::string_view kWithValues =
    " -avg -avgframes -c -chart -file -gpus -height -hier -i -iou_thresh -iters -json_file_output -json_port -len "
    "-listen"
    " -mAP_epochs -mjpeg_port -norm -num_of_clusters -octaves -out -out_filename -points -prefix -range -rate -rotate"
    " -rounds -s -seed -srand -t -temp -thresh -time_limit_sec -width -zoom ";
constexpr std::string_view kLeftOut =
    " -benchmark -benchmark_layers -fps -h -http_post_host -lambda -momentum -reconstruct -smooth -tokenized -tokens "
    "-w ";

bool is_among(std::string_view flags, const std::string& word) {
  return flags.find(' ' + word + ' ') != std::string_view::npos;
}

template <class T>
T parse_number(const std::string& text, std::string_view what) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(static_cast<double>(value)))
    throw UsageError(
        fmt::format("{} is \"{}\", but should be a {}number", what, text, std::is_integral_v<T> ? "whole " : ""));
  return value;
}

}  // namespace

int parse_integer(const std::string& text, std::string_view what) { return parse_number<int>(text, what); }

CommandLine::CommandLine(std::vector<std::string> words) {
  // Scripts that were written on Windows leave a carriage return on their last word.
  for (std::string& word : words) std::erase(word, '\r');
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (is_among(kLeftOut, *word)) throw Error(*word + " is not supported by Darkling");
    if (is_among(kSwitches, *word)) {
      flags_[*word];
    } else if (is_among(kWithValues, *word)) {
      if (word + 1 == words.end()) throw UsageError(*word + " needs a value after it");
      flags_.emplace(*word, *(word + 1));
      ++word;
    } else if (word->size() > 1 && word->front() == '-' && std::isdigit(static_cast<unsigned char>((*word)[1])) == 0) {
      note(*word + " is not a known flag, and is ignored");
    } else {
      positional_.push_back(*word);
    }
  }
}

std::string CommandLine::take(std::string_view what) {
  std::string word = take_optional();
  if (word.empty()) throw UsageError(fmt::format("{} is missing", what));
  return word;
}

std::string CommandLine::take_optional() { return taken_ < positional_.size() ? positional_[taken_++] : ""; }

int CommandLine::take_integer(std::string_view what, std::optional<int> otherwise) {
  return otherwise && taken_ == positional_.size() ? *otherwise : parse_integer(take(what), what);
}

std::string CommandLine::text(const std::string& flag, const std::string& otherwise) const {
  return has(flag) ? flags_.at(flag) : otherwise;
}

float CommandLine::real(const std::string& flag, float otherwise) const {
  return has(flag) ? parse_number<float>(text(flag), flag) : otherwise;
}

int CommandLine::integer(const std::string& flag, int otherwise) const {
  return has(flag) ? parse_integer(text(flag), flag) : otherwise;
}

LoadOptions CommandLine::load_options() const {
  if (text("-gpus").find(',') != std::string::npos)
    throw Error("-gpus with several GPUs is not supported here; use darkling train --device cuda:" + text("-gpus"));
  return {device_for(has("-nogpu") ? -1 : integer("-gpus", integer("-i", 0))), {}, note};
}

}  // namespace darkling::compat
