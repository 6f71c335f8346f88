#pragma once

#include "formats/darknet/cfg_builder.hpp"

namespace darkling {

SectionReader read_yolo, read_gaussian_yolo, read_region, read_detection, read_contrastive;

}  // namespace darkling
