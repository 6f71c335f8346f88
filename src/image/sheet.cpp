#include "image/sheet.hpp"

#include "image/codecs.hpp"
#include "image/pixels.hpp"

namespace darkling {

Image contact_sheet(std::span<const SheetCell> cells, int columns) {
  constexpr int kGap = 8;
  constexpr int kTextHeight = 15;
  Size cell;
  for (const SheetCell& one : cells) {
    cell.width = std::max(cell.width, one.image.width + kGap);
    cell.height = std::max(cell.height, one.image.height + kGap + (one.caption.empty() ? 0 : kTextHeight + 2));
  }
  const auto count = static_cast<int>(cells.size());
  Image sheet =
      allocate_image(std::min(columns, count) * cell.width + kGap, divide_up(count, columns) * cell.height + kGap, 3);
  std::ranges::fill(sheet.pixels, 255);
  for (int i = 0; i < count; ++i) {
    Image tile = allocate_image(cell.width, cell.height, 3);
    std::ranges::fill(tile.pixels, 255);
    paste(cells[i].image, tile, 0, 0);
    draw_text(tile, cells[i].caption, 0, cells[i].image.height + 2, kTextHeight, cells[i].colour);
    paste(tile, sheet, kGap + i % columns * cell.width, kGap + i / columns * cell.height);
  }
  return sheet;
}

Image thumbnail(const Image& image, int side) {
  const int longer = std::max(image.width, image.height);
  const auto fitted = [&](int length) { return std::max(1, static_cast<int>(Index{length} * side / longer)); };
  return with_channels(scaled(image, {fitted(image.width), fitted(image.height)}), 3);
}

}  // namespace darkling
