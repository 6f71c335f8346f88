// The forms that samples and their labels come in.
#pragma once

#include "darkling/shapes.hpp"

namespace darkling {

enum class DataForm { pictures, arrays, text };

/// Whether a label is of an object in a sample, or of the sample as a whole.
enum class LabelLevel { object, picture };

}  // namespace darkling
