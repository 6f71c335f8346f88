// From pictures of bytes to a network's input.
#pragma once

#include <array>
#include <span>

#include "darkling/image.hpp"
#include "graph/shape.hpp"
#include "model/preprocessing.hpp"
#include "runtime/fitted_picture.hpp"

namespace darkling {

/// A window on planar floats from 0 to 1.
struct Canvas {
  float* data;
  Shape shape;
  Index row_stride;
  Index plane_stride;

  Canvas(float* planes, Shape whole)
      : data(planes), shape(whole), row_stride(whole.width), plane_stride(whole.area()) {}

  float* row(int channel, int y) const { return data + channel * plane_stride + y * row_stride; }
  Canvas window(int left, int top, Size size) const {
    Canvas part = *this;
    part.data = row(0, top) + left;
    part.shape = {shape.channels, size.height, size.width};
    return part;
  }
};

/// Cell i of the result lies at start + i·step in the source, whose pixels are at whole numbers.
struct Ramp {
  float start;
  float step;

  float operator()(int i) const { return start + static_cast<float>(i) * step; }
};

using Fill = std::array<float, 4>;

/// Bilinear, without antialiasing. What lies over half a pixel outside the source becomes `fill`.
void resample(ImageView image, Ramp x, Ramp y, const Fill& fill, const Canvas& canvas);

/// The size that a picture is resized to, before it is centred on the input.
Size fitted_size(Size picture, Size input, const Preprocessing& preprocessing);

/// Resizes and centres a picture that has the canvas's channels. The values are RGB from 0 to 1.
void fit_picture(ImageView image, const Preprocessing& preprocessing, const Canvas& canvas);
/// How fit_picture() would do it.
FittedPicture plan_fit(ImageView image, const Preprocessing& preprocessing, Size input);
/// Takes such values to those that a network wants.
void normalise(const Preprocessing& preprocessing, const Canvas& canvas);

/// The same two for a picture of planar floats. Beyond its edges, they are repeated.
void resample(const float* planes, Shape shape, Ramp x, Ramp y, const Canvas& canvas);
void fit_picture(const float* planes, Shape shape, Fitting fitting, const Canvas& canvas);

Image to_image(const Canvas& canvas);

}  // namespace darkling
