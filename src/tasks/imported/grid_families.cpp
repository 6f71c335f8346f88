// Detectors whose files leave the last steps of decoding to their user.
#include "base/text.hpp"
#include "tasks/imported/family.hpp"

namespace darkling::imported {
namespace {

using onnx::reader::File;

constexpr int kFinestStride = 8;
constexpr float kWhite = 255;

/// The cells of one level of a pyramid, row by row.
struct Grid {
  Grid(Shape input, int level)
      : stride(static_cast<float>(kFinestStride << level)),
        columns(divide_up(input.width, kFinestStride << level)),
        cells(columns * divide_up(input.height, kFinestStride << level)) {}

  /// A place that is given in strides from a cell's top left corner.
  Vertex place(Index cell, float right, float down) const {
    const auto [row, column] = std::div(cell, columns);
    return {(static_cast<float>(column) + right) * stride, (static_cast<float>(row) + down) * stride};
  }

  /// From the place of its centre, and the logarithms of its size in strides.
  CentredBox box(const Columns& values, Index cell) const {
    const Vertex centre = place(cell, values(cell, 0), values(cell, 1));
    return {centre.x, centre.y, std::exp(values(cell, 2)) * stride, std::exp(values(cell, 3)) * stride};
  }

  float stride;
  Index columns;
  Index cells;
};

std::optional<Decoder> yolox_decoder(const Evidence& evidence) {
  const std::array grids = {Grid(evidence.input(), 0), Grid(evidence.input(), 1), Grid(evidence.input(), 2)};
  if (!evidence.has_shapes(1, 3)) return std::nullopt;
  const Dims& shape = evidence.shapes[0];
  if (shape[1] != grids[0].cells + grids[1].cells + grids[2].cells || shape[2] <= kFirstClass) return std::nullopt;
  const bool is_decoded = evidence.file.uses("Exp");  // By the exporter's decode_in_inference.
  const auto propose = [=](Outputs outputs) {
    std::vector<Proposals> levels;
    Columns all = Columns::by_row(outputs[0]);
    for (const Grid& grid : grids) {
      all.rows = grid.cells;
      levels.push_back({.scores = all.from(kFirstClass),
                        .box = [=](Index cell) { return is_decoded ? all.centred(cell) : grid.box(all, cell); },
                        .objectness = all.from(kObjectness)});
      all.data += grid.cells * all.row_stride;
    }
    return levels;
  };
  return Decoder{static_cast<int>(shape[2] - kFirstClass), propose};
}

/// YOLOX starts by laying each square of four pixels side by side. Others with its layout do not.
bool starts_with_focus(const File& /*file*/, const Graph& graph) {
  const auto first = std::ranges::find_if(graph.nodes(), &Node::is<Convolution>);
  const Shape input = graph.input_shape();
  return first != graph.nodes().end() && input.channels == 3 &&
         graph[first->inputs[0]].shape == Shape{4 * input.channels, input.height / 2, input.width / 2};
}

/// The mean of a distribution over 0, 1, 2 and so on, which is given by logits (Li et al., 2020).
float mean_bin(const Columns& logits, Index cell) {
  const std::vector<float> values = logits.row(cell);
  const float largest = std::ranges::max(values);
  float sum = 0;
  float moment = 0;
  for (std::size_t bin = 0; bin < values.size(); ++bin) {
    const float weight = std::exp(values[bin] - largest);
    sum += weight;
    moment += weight * static_cast<float>(bin);
  }
  return moment / sum;
}

std::optional<Decoder> nanodet_decoder(const Evidence& evidence) {
  const std::size_t levels = evidence.shapes.size() / 2;
  if (levels < 3 || levels > 5 || !evidence.has_shapes(2 * levels, 3) || !evidence.file.uses("Sigmoid"))
    return std::nullopt;
  const Index classes = evidence.shapes[0][2];
  const Index bins = evidence.shapes[levels][2] / 4;
  std::vector<Grid> grids;
  for (std::size_t i = 0; i < levels; ++i) {
    const Index cells = grids.emplace_back(evidence.input(), i).cells;
    if (classes < 1 || bins < 2 || evidence.shapes[i] != Dims{1, cells, classes} ||
        evidence.shapes[levels + i] != Dims{1, cells, 4 * bins})
      return std::nullopt;
  }
  const auto propose = [=](Outputs outputs) {
    std::vector<Proposals> all;
    for (std::size_t i = 0; i < levels; ++i) {
      const auto box = [grid = grids[i], logits = Columns::by_row(outputs[levels + i]), bins](Index cell) {
        const auto distance = [&](int side) { return mean_bin(logits.part(side * bins, bins), cell); };
        const Vertex start = grid.place(cell, 0.5f - distance(0), 0.5f - distance(1));
        const Vertex end = grid.place(cell, 0.5f + distance(2), 0.5f + distance(3));
        return CentredBox::from_edges(start.x, start.y, end.x, end.y);
      };
      all.push_back({Columns::by_row(outputs[i]), box});
    }
    return all;
  };
  return Decoder{static_cast<int>(classes), propose};
}

std::optional<Decoder> yunet_decoder(const Evidence& evidence) {
  constexpr int kLevels = 3;
  constexpr int kPoints = 5;
  constexpr std::array<Index, 4> kWidths = {1, 1, 4, Index{2} * kPoints};  // Class, objectness, box, points.
  const Shape input = evidence.input();
  if (evidence.shapes.size() != kLevels * kWidths.size()) return std::nullopt;
  for (int i = 0; const Dims& shape : evidence.shapes) {
    if (shape != Dims{1, Grid(input, i % kLevels).cells, kWidths[i / kLevels]}) return std::nullopt;
    ++i;
  }
  const auto propose = [=](Outputs outputs) {
    std::vector<Proposals> all;
    for (int level = 0; level < kLevels; ++level) {
      const Grid grid(input, level);
      const auto output = [&](int kind) { return Columns::by_row(outputs[kind * kLevels + level]); };
      const auto keypoints = [grid, offsets = output(3)](Index cell) {
        std::vector<Keypoint> points = offsets.keypoints(cell, 2);
        for (Keypoint& point : points) point.at = grid.place(cell, point.at.x, point.at.y);
        return points;
      };
      all.push_back({.scores = output(0),
                     .box = [grid, boxes = output(2)](Index cell) { return grid.box(boxes, cell); },
                     .objectness = output(1),
                     .objectness_power = 0.5f,
                     .class_power = 0.5f,
                     .keypoints = keypoints});
    }
    return all;
  };
  nn::Keypoints head;
  head.skeleton.count = kPoints;
  return Decoder{1, propose, head};
}

std::optional<Decoder> fastestdet_decoder(const Evidence& evidence) {
  if (!evidence.has_shapes(1, 4) || evidence.shapes[0][1] <= kFirstClass) return std::nullopt;
  const Dims shape = evidence.shapes[0];
  const auto propose = [shape, input = evidence.input()](Outputs outputs) {
    const Columns all = Columns::by_column(outputs[0]);
    const auto box = [=](Index cell) {
      const auto [row, column] = std::div(cell, shape[3]);
      const auto width = static_cast<float>(input.width);
      const auto height = static_cast<float>(input.height);
      return CentredBox{(static_cast<float>(column) + std::tanh(all(cell, 1))) * width / static_cast<float>(shape[3]),
                        (static_cast<float>(row) + std::tanh(all(cell, 2))) * height / static_cast<float>(shape[2]),
                        sigmoid(all(cell, 3)) * width, sigmoid(all(cell, 4)) * height};
    };
    return std::vector<Proposals>{{.scores = all.from(kFirstClass),
                                   .box = box,
                                   .objectness = all,
                                   .objectness_power = 0.6f,
                                   .class_power = 0.4f}};
  };
  return Decoder{static_cast<int>(shape[1] - kFirstClass), propose};
}

std::optional<Decoder> ssd_decoder(const Evidence& evidence) {
  const std::vector<Dims>& shapes = evidence.shapes;
  if (!evidence.has_shapes(2, 3) || shapes[0][2] < 2 || shapes[1] != Dims{1, shapes[0][1], 4}) return std::nullopt;
  const auto propose = [width = static_cast<float>(evidence.input().width),
                        height = static_cast<float>(evidence.input().height)](Outputs outputs) {
    const auto box = [=, fractions = Columns::by_row(outputs[1])](Index row) {
      const CentredBox own = fractions.edges(row);
      return CentredBox{own.x * width, own.y * height, own.width * width, own.height * height};
    };
    return std::vector<Proposals>{{Columns::by_row(outputs[0]).from(1), box}};
  };
  return Decoder{static_cast<int>(shapes[0][2] - 1), propose};
}

}  // namespace

std::vector<Family> grid_families() {
  const std::vector kMeans = {123.675f, 116.28f, 103.53f};  // Of ImageNet, as are the next.
  const std::vector kDeviations = {58.395f, 57.12f, 57.375f};
  constexpr std::string_view kDistributions =
      "scores of 1 x cells x classes for each stride, and then distances of 1 x cells x (4 x bins) for each";
  return {{"yolox", "1 x cells x (5 + classes), at strides 8, 16 and 32", yolox_decoder, starts_with_focus,
           Preprocessing{.fit = Fitting::letterbox,
                         .fill = 114 / kWhite,
                         .margins = Margins::after,
                         .align_corners = false,
                         .bgr = true,
                         .range = kWhite}},
          {"nanodet", kDistributions, nanodet_decoder,
           [](const File& file, const Graph&) { return file.producer == "pytorch"; },
           Preprocessing{.fit = Fitting::letterbox,
                         .fill = 0,
                         .margins = Margins::centred,
                         .align_corners = false,
                         .bgr = true,
                         .range = kWhite,
                         .mean = {kMeans.rbegin(), kMeans.rend()},
                         .deviation = {kDeviations.rbegin(), kDeviations.rend()}}},
          {"picodet", kDistributions, nanodet_decoder,
           [](const File& file, const Graph&) { return lower_case(file.producer).starts_with("paddle"); },
           Preprocessing{.align_corners = false, .range = kWhite, .mean = kMeans, .deviation = kDeviations}},
          {"yunet", "class, objectness, box and five points, each at strides 8, 16 and 32", yunet_decoder, nullptr,
           Preprocessing{.fit = Fitting::letterbox,
                         .fill = 0,
                         .margins = Margins::after,
                         .align_corners = false,
                         .bgr = true,
                         .range = kWhite}},
          {"fastestdet", "1 x (5 + classes) x rows x columns", fastestdet_decoder, nullptr,
           Preprocessing{.align_corners = false, .bgr = true}},
          {"ssd", "scores of 1 x boxes x (background + classes), and edges as fractions, 1 x boxes x 4", ssd_decoder}};
}

}  // namespace darkling::imported
