// What head_outputs.cpp computes, as ONNX nodes.
#include "tasks/boxes/darknet/head_outputs.hpp"

namespace darkling {
namespace {

using onnx::Integers, onnx::Value, onnx::Writer;

/// N x slots x cells x entries.
Value by_cell(Writer& writer, const Value& value, int slots, Shape tensor) {
  return writer.transpose(writer.reshape(value, {0, slots, tensor.channels / slots, tensor.area()}), {0, 1, 3, 2});
}

Value activate_grid(Writer& writer, const nn::Grid& grid, Shape tensor, const Value& raw) {
  const Index cells = square(Index{grid.side});
  Value flat = writer.reshape(raw, {0, tensor.size()});
  if (!grid.softmax) return flat;
  const Value classes = writer.reshape(writer.slice(flat, 1, {0, cells * grid.classes}), {0, cells, grid.classes});
  return writer.join({writer.reshape(writer.node("Softmax", {classes}, {{"axis", 2}}), {0, cells * grid.classes}),
                      writer.slice(flat, 1, {cells * grid.classes, tensor.size()})},
                     1);
}

/// The entries of every cell, each as N x count x its size.
struct Entries {
  Value centre;
  Value size;
  Value confidence;
  Value classes;
};

Entries entries_of_grid(Writer& writer, const nn::Grid& grid, const HeadOutputs& layout, const Value& activated) {
  const Index cells = square(Index{grid.side});
  const auto take = [&](int first, int count) {
    Integers indices;
    for (int i = 0; i < grid.slots * cells * count; ++i) {
      const auto cell = static_cast<int>(i / count % cells);
      indices.push_back(
          layout.index({static_cast<int>(i / count / cells), cell / grid.side, cell % grid.side}, first + i % count));
    }
    return writer.reshape(writer.pick(activated, 1, indices), {0, grid.slots * cells, count});
  };
  return {take(kBoxX, 2), take(kBoxWidth, 2), take(kObjectness, 1), take(kFirstClass, grid.classes)};
}

Entries entries_of_map(Writer& writer, const OutputLayer& head, Shape tensor, int slots, const Value& activated) {
  const Index entries = tensor.channels / slots;
  const Value rows = writer.reshape(by_cell(writer, activated, slots, tensor), {0, slots * tensor.area(), entries});
  const Index first_class = entries - head.classes;
  const Index step = first_class == kFirstClass ? 1 : 2;  // A Gaussian head has an uncertainty after each box entry.
  Entries all = {writer.slice(rows, 2, {0, 2 * step}, step), writer.slice(rows, 2, {2 * step, 4 * step}, step),
                 writer.slice(rows, 2, {first_class - 1, first_class}), writer.slice(rows, 2, {first_class, entries})};
  if (step == 2) {
    const Value uncertainty = writer.node("ReduceMean", {writer.slice(rows, 2, {1, 8}, 2)}, {{"axes", Integers{2}}});
    all.confidence = writer.node("Mul", {all.confidence, writer.linear(uncertainty, -1, 1)});
  }
  const auto* region = head.as<nn::Region>();
  if (region != nullptr && region->background && region->softmax) {
    all.confidence = writer.scalar(1);
  } else if (region != nullptr && region->class_fix < 0) {
    all.confidence = writer.node("ThresholdedRelu", {all.confidence}, {{"alpha", kLeastSureObjectness}});
  }
  return all;
}

}  // namespace

Value activate_head(Writer& writer, const Output& output, const Value& raw) {
  const Shape tensor = output.shape;
  if (const auto* grid = output.head->as<nn::Grid>()) return activate_grid(writer, *grid, tensor, raw);
  const auto* yolo = output.head->as<nn::Yolo>();
  const auto* region = output.head->as<nn::Region>();
  const int slots = HeadOutputs(output).slots();
  const int entries = tensor.channels / slots;

  // Each channel becomes squashed·sigmoid(x) + plain·x + shift.
  std::vector<float> squashed(tensor.channels);
  std::vector<float> plain(tensor.channels);
  std::vector<float> shift(tensor.channels);
  const int step = yolo != nullptr && yolo->gaussian ? 2 : 1;
  const int first_in_softmax = region == nullptr || !(region->softmax || region->tree.content) ? entries
                               : region->background && !region->tree.content                   ? kObjectness
                                                                                               : kFirstClass;
  for (int c = 0; c < tensor.channels; ++c) {
    const int entry = c % entries;
    const bool is_centre = entry == kBoxX * step || entry == kBoxY * step;
    const bool is_size = entry == kBoxWidth * step || entry == kBoxHeight * step;
    const float scale = is_centre && yolo != nullptr ? yolo->scale_xy : 1;
    (is_size || entry >= first_in_softmax || (yolo != nullptr && yolo->new_coords) ? plain : squashed)[c] = scale;
    shift[c] = (1 - scale) / 2;
  }
  const auto by_channel = [&](const char* type, const Value& value, const std::vector<float>& numbers) {
    return writer.node(type, {value, writer.floats(numbers, {1, tensor.channels, 1, 1})});
  };
  Value mixed = by_channel(
      "Add",
      writer.node("Add", {by_channel("Mul", writer.node("Sigmoid", {raw}), squashed), by_channel("Mul", raw, plain)}),
      shift);
  if (first_in_softmax == entries) return mixed;

  const Value cells = by_cell(writer, mixed, slots, tensor);
  const Value shares = writer.softmax(
      writer.slice(cells, 3, {first_in_softmax, entries}), 3,
      region->tree.content ? region->tree.content->groups() : std::vector<Range>{{0, entries - first_in_softmax}});
  return writer.transpose(writer.join({writer.slice(cells, 3, {0, first_in_softmax}), shares}, 3), {0, 1, 3, 2});
}

DetectionHead::OnnxBoxes decode_head(Writer& writer, const Output& output, const Value& activated) {
  const HeadOutputs layout(output);
  const auto* yolo = output.head->as<nn::Yolo>();
  const auto* grid = output.head->as<nn::Grid>();
  const Entries entries = grid != nullptr
                              ? entries_of_grid(writer, *grid, layout, activated)
                              : entries_of_map(writer, *output.head, output.shape, layout.slots(), activated);
  const Shape cells = grid != nullptr ? Shape{1, grid->side, grid->side} : output.shape;
  const Index count = layout.slots() * cells.area();

  const std::array pixels = {static_cast<float>(output.input.width), static_cast<float>(output.input.height)};
  const std::array cell_size = {pixels[0] / static_cast<float>(cells.width),
                                pixels[1] / static_cast<float>(cells.height)};
  std::vector<float> corners;
  std::vector<float> anchors;
  for (Index i = 0; i < count; ++i) {
    const Anchor anchor = layout.anchor(static_cast<int>(i / cells.area()));
    const Index row = i % cells.area() / cells.width;
    corners.insert(corners.end(), {static_cast<float>(i % cells.width), static_cast<float>(row)});
    anchors.insert(anchors.end(), {anchor.width * pixels[0], anchor.height * pixels[1]});
  }
  const Value point = writer.node("Mul", {writer.node("Add", {entries.centre, writer.floats(corners, {1, count, 2})}),
                                          writer.floats(cell_size, {1, 1, 2})});

  const auto squared = [&](float factor) {
    return writer.linear(writer.node("Mul", {entries.size, entries.size}), factor);
  };
  const Value growth = grid != nullptr                       ? (grid->square_root ? squared(1) : entries.size)
                       : yolo != nullptr && yolo->new_coords ? squared(4)
                                                             : writer.node("Exp", {entries.size});
  const Value size = writer.node("Mul", {growth, writer.floats(anchors, {1, count, 2})});
  const auto corner = [&](float side) {
    return writer.node("Add", {point, writer.linear(size, side - (yolo != nullptr ? yolo->point_offset : 0))});
  };
  return {writer.join({corner(-0.5f), corner(0.5f)}, 2), writer.node("Mul", {entries.classes, entries.confidence}),
          count};
}

}  // namespace darkling
