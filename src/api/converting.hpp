// convert(), for a caller that has more to add to the folder.
#pragma once

#include "darkling/convert.hpp"
#include "darkling/output.hpp"

namespace darkling {

/// Fills the folder, and leaves it uncommitted. Pictures without labels may be kept as they are.
ConvertResult convert_into(OutputFolder& output, const ConvertOptions& options, bool keeps_unlabelled);

}  // namespace darkling
