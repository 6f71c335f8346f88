// An XML file of labels, whose errors name the line.
#pragma once

#include <pugixml.hpp>
#include "data/importers/labels.hpp"

namespace darkling {

class XmlFile {
 public:
  /// Throws unless the file has the element `root`, as `format` does.
  XmlFile(fs::path path, const char* root, std::string_view format);

  pugi::xml_node root() const { return root_; }
  /// "a.xml:3".
  std::string place(const pugi::xml_node& node) const { return place_at(node.offset_debug()); }
  /// The numbers in an attribute, between commas, semicolons or spaces.
  std::vector<float> numbers(const pugi::xml_node& node, const char* attribute) const;

 private:
  std::string place_at(std::ptrdiff_t offset) const;

  fs::path path_;
  std::vector<std::ptrdiff_t> line_ends_;
  pugi::xml_document document_;
  pugi::xml_node root_;
};

}  // namespace darkling
