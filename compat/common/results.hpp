// Boxes as Darknet measures and writes them.
#pragma once

#include <darkling/model.hpp>

namespace darkling::compat {

float overlap(const Box& a, const Box& b);
Box in_fractions(const Box& box, Size picture);

/// Darknet leaves classes with such names out of its results.
inline bool is_hidden(const std::string& label) { return label.starts_with("dont_show"); }

/// One element of the array in result.json. The boxes are in fractions. Without a file, that field is left out.
std::string frame_json(std::int64_t number, const std::optional<std::string>& file, std::span<const Detection> found);

}  // namespace darkling::compat
