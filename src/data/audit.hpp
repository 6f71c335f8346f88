// What is suspect in a data set, although it can be trained on.
#pragma once

#include "data/dataset.hpp"

namespace darkling {

void drop_duplicate_labels(Dataset& dataset, Findings& findings);

// These need the pictures to have been inspected.
/// Labels that were drawn on a picture of other proportions are faults.
void refuse_stretched_labels(Dataset& dataset, Findings& findings);
/// That, and a warning of boxes under a pixel.
void check_labels_fit(Dataset& dataset, Findings& findings);

}  // namespace darkling
