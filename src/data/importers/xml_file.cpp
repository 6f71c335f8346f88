#include "data/importers/xml_file.hpp"

namespace darkling {

XmlFile::XmlFile(fs::path path, const char* root, std::string_view format) : path_(std::move(path)) {
  const std::string text = read_text(path_);
  for (std::ptrdiff_t at = 0; at < std::ssize(text); ++at) {
    if (text[at] == '\n') line_ends_.push_back(at);
  }
  const pugi::xml_parse_result result =
      document_.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!result) fail("{}: is not well-formed XML: {}", place_at(result.offset), result.description());
  root_ = document_.child(root);
  if (!root_) fail("{}: has no <{}>; expected {}'s labels", path_, root, format);
}

std::string XmlFile::place_at(std::ptrdiff_t offset) const {
  return fmt::format("{}:{}", path_, 1 + (std::ranges::lower_bound(line_ends_, offset) - line_ends_.begin()));
}

std::vector<float> XmlFile::numbers(const pugi::xml_node& node, const char* attribute) const {
  std::vector<float> all;
  for (const std::string_view word : split_words(node.attribute(attribute).value(), ",; ")) {
    const auto value = parse_real(word);
    if (!value || std::abs(*value) > kFarthestPixel)
      fail("{}: found {} in the {} of a <{}>; expected a number", place(node), excerpt(word), attribute, node.name());
    all.push_back(static_cast<float>(*value));
  }
  return all;
}

}  // namespace darkling
