// For python_overhead.py: times one detection through the C++ API, inside Python's process.
#include <darkling/darkling.hpp>

#include "base/stopwatch.hpp"

extern "C" DARKLING_API double seconds_to_detect(const char* folder, const char* photo) {
  static const darkling::Model model(darkling::ModelFiles::in_folder(folder));
  static const darkling::Image picture = darkling::load_image(photo);
  const darkling::Stopwatch stopwatch;
  model.detect(picture);
  return stopwatch.seconds();
}
