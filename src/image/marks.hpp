// Objects on a picture: their shapes, and tags that hide neither them nor one another.
#pragma once

#include <string>

#include "darkling/shapes.hpp"

namespace darkling {

struct Mark {
  DetectedObject object;  // Its mask may be for another size of the picture.
  Colour colour;
  std::string label = {};
  std::string short_label = {};  // For a crowd.
};

struct LegendEntry {
  std::string text;
  Colour colour;
};

/// Puts tags on an RGB picture, where they cover no other tag and little of any object.
class TagLayout {
 public:
  TagLayout(Image& image, std::span<const Mark> marks) : image_(image), marks_(marks) {}

  /// Beside the object, if there is room.
  void add_beside(const DetectedObject& object, std::string text, Colour colour);
  /// At the top or the bottom of the picture, if there is room.
  void add_at_edge(const std::string& text, Colour colour);
  /// As near the point as the picture allows, whatever is there.
  void add_at(Vertex centre, std::string text, Colour colour);

  std::size_t size() const { return tags_.size(); }
  void draw() const;

 private:
  struct Tag {
    Box room;
    std::string text;
    Colour colour;
  };

  Box within_picture(Box room) const;
  bool is_free(Box room) const;

  Image& image_;
  std::span<const Mark> marks_;
  std::vector<Tag> tags_;
};

/// Earlier ones lie on top, and have the first choice of a place for their tag. If many have none, all get their short
/// labels, and the legend stands at the picture's edge.
void draw_marks(Image& image, std::span<const Mark> marks, const DrawOptions& parts = {},
                std::span<const LegendEntry> legend = {});

}  // namespace darkling
