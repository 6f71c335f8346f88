// Labels as the page has them, in fractions of the picture.
#pragma once

#include "formats/json/reader.hpp"
#include "http/json.hpp"
#include "label/store.hpp"

namespace darkling::label {

http::Json json_of(const Instance& shape);
http::Json json_of(std::span<const Instance> shapes);
http::Json json_of(const Labels& labels);
Labels labels_in(const JsonValue& json);

}  // namespace darkling::label
