// The shapes that labelling tools draw on a picture, and the objects that they make.
#pragma once

#include "data/importers/labels.hpp"

namespace darkling {

// All are in pixels. Angles are clockwise, about the centre.
Instance box_shape(const CentredBox& box, double radians = 0);
Instance ellipse_shape(const CentredBox& box, double radians = 0);
Instance outline_shape(std::vector<Ring> outline);
/// Of a patch whose top left is at `corner`. The lengths run along its rows, alternately outside and inside.
Instance painted_shape(std::span<const Index> lengths, Size patch, Vertex corner = {});
double in_radians(double degrees);

/// Those of one picture. A group is a name that ties shapes together, or is empty. A place is for messages.
class Shapes {
 public:
  /// Outlines of one group and class are pieces of one object. Throws if the shape is empty.
  void add(std::string_view name, Instance shape, std::string_view place, const std::string& group = {});
  /// A keypoint of the object in its group, or else of the only one around it.
  void add_point(std::string_view name, Keypoint point, std::string place, std::string group = {});

  bool has_group(const std::string& group) const { return object_of(group).has_value(); }
  bool empty() const { return labels_.empty(); }

  /// The objects, still in pixels.
  std::vector<NamedLabel> finish(Findings& findings) &&;

 private:
  struct Point {
    std::string name;
    Keypoint keypoint;
    std::string place;
    std::string group;
  };

  std::optional<std::size_t> object_of(const std::string& group) const;
  NamedLabel* owner_of(const Point& point);

  std::vector<NamedLabel> labels_;
  std::map<std::pair<std::string, std::string>, std::size_t> by_group_;
  std::vector<Point> points_;
};

/// From pixels of a picture of this size to fractions of it. Throws for a label outside it.
void place_labels(std::span<NamedLabel> labels, Size size, const Example& example, const fs::path& origin);

}  // namespace darkling
