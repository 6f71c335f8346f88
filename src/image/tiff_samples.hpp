// The TIFFs that libtiff's colour interface would spoil: those of more than 8 bits, and those of several bands.
#pragma once

#include <tiffio.h>

#include "image/codecs.hpp"

namespace darkling {

/// The tag's default if it is absent, or else 0.
template <class T>
T tiff_field(TIFF* tiff, ttag_t tag) {
  T value = 0;
  TIFFGetFieldDefaulted(tiff, tag, &value);
  return value;
}

bool has_plain_samples(TIFF* tiff);
/// `error` is where libtiff's last complaint is kept.
Decoded read_plain_samples(TIFF* tiff, Size size, const char* error);

}  // namespace darkling
