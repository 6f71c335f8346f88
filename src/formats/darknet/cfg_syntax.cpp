#include "formats/darknet/cfg_syntax.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/darknet/pytorch_files.hpp"
#include "formats/onnx/reader/file.hpp"
#include "platform/files.hpp"
#include "platform/whole_files.hpp"

namespace darkling {
namespace {

constexpr Index kLargestCfg = Index{16} << 20;
constexpr std::size_t kMostLayers = 10'000;

/// Darknet deletes every blank, inside values too.
std::string without_blanks_and_comment(std::string_view line) {
  std::string text;
  for (const std::string_view word : split_words(line.substr(0, line.find('#')), " \t")) text += trim(word);
  if (const auto comment = text.find(';'); comment != std::string::npos) {
    // Before a number, a semicolon is more likely a mistyped comma, which should be reported.
    const bool before_number = text.find_first_of("-.0123456789", comment) == comment + 1;
    if (comment == 0 || !before_number) text.resize(comment);
  }
  return text;
}

}  // namespace

const CfgEntry* CfgSection::find(std::string_view key) const {
  const auto found = std::ranges::find(entries, key, &CfgEntry::key);
  return found == entries.end() ? nullptr : &*found;
}

std::string read_cfg_text(const std::filesystem::path& path) {
  refuse_pytorch_file(path);
  if (onnx::reader::is_onnx_file(path))
    fail("{}: is an ONNX model, which can be run, but this needs a model with a cfg", path);
  if (const Index size = InputFile(path).size(); size > kLargestCfg) {
    fail("{}: is {}, over the limit of 16 MB for a cfg; is it a weights file?", path, describe_bytes(size));
  }
  return decode_text(read_file(path), path);  // Its comments may be in any encoding.
}

std::vector<CfgSection> split_sections(std::string_view text, const std::filesystem::path& path,
                                       const MessageHandler& warn) {
  std::vector<CfgSection> sections;
  for (const Line& raw : split_lines(text)) {
    const std::string line = without_blanks_and_comment(raw.text);
    const std::size_t equals = line.find('=');
    if (line.empty()) continue;
    if (line.front() == '[') {
      if (line.back() != ']')
        fail("{}:{}: found {}; expected a section such as [net]", path, raw.number, excerpt(line));
      if (sections.size() > kMostLayers) fail("{}:{}: over the limit of 10,000 layers", path, raw.number);
      sections.push_back({line.substr(1, line.size() - 2), raw.number, {}});
    } else if (sections.empty()) {
      fail("{}:{}: found {}{}; a cfg starts with [net]", path, raw.number, excerpt(raw.text),
           line.front() == '<' ? ", so this is a web page" : "");
    } else if (equals == std::string::npos || equals + 1 == line.size()) {
      log_warning(warn, "{}:{}: {} is ignored; expected key=value", path, raw.number, excerpt(raw.text));
    } else {
      sections.back().entries.push_back({line.substr(0, equals), line.substr(equals + 1), raw.number});
    }
  }
  if (sections.empty()) fail("{}: holds no sections; a cfg starts with [net]", path);
  const CfgSection& net = sections.front();
  if (net.name != "net" && net.name != "network")
    fail("{}:{}: [{}] comes first, but a cfg starts with [net]", path, net.line, net.name);
  if (sections.size() == 1)
    fail("{}:{}: [{}] is followed by no layers; at least one is needed", path, net.line, net.name);
  return sections;
}

}  // namespace darkling
