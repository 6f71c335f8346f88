// A detector whose answers are known without training, and pictures for it.
#pragma once

#include "image/pixels.hpp"
#include "support/support.hpp"

namespace darkling::test {

inline constexpr int kCellSide = 16;
inline constexpr Size kGridPicture = {64, 64};

/// Writes a model's folder. It finds one "red" object in each cell of the grid that is red.
inline fs::path write_red_cell_detector(const Folder& folder) {
  constexpr int kArea = kCellSide * kCellSide;
  constexpr int kObjectness = 4;
  folder.write("cells/net.names", "red\n");
  folder.write("cells/net.cfg", cfg_text("[net] width=64 height=64 channels=3 [conv] filters=6 size=16 stride=16 "
                                         "activation=linear [yolo] anchors=16,16 num=1 classes=1"));
  std::vector<WeightTensor> tensors = {{.values = {0, 0, 0, 0, -10, 10}},
                                       {.values = std::vector<float>(6 * 3 * kArea)}};
  std::fill_n(&tensors[1].values[kObjectness * 3 * kArea], kArea, 20.0f / kArea);
  save_weights(folder / "cells/net.weights", tensors);
  return folder / "cells";
}

inline Model red_cell_detector(const Folder& folder) {
  return Model(ModelFiles::in_folder(write_red_cell_detector(folder)), {.device = Device("cpu", 1)});
}

/// Black, with one red cell in the second row.
inline Image red_cell_at(int column) {
  Image image = plain_image(kGridPicture, {0, 0, 0});
  paste(plain_image({kCellSide, kCellSide}, {255, 0, 0}), image, column * kCellSide, kCellSide);
  return image;
}

}  // namespace darkling::test
