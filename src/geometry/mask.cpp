// Rasterising and run-length coding follow pycocotools to the pixel, so that scores agree with COCO's own.
#include "geometry/mask.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "geometry/polygon.hpp"

namespace darkling {
namespace {

/// Where the count of pieces that cover a column changes.
struct Crossing {
  int column;
  int row;
  int change = 0;

  auto operator<=>(const Crossing&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm of Clang 14.
};

/// A scanline sweep down each column, which keeps the rows that at least one piece covers.
Mask sweep(std::vector<Crossing> crossings, Size picture) {
  std::ranges::sort(crossings);
  Mask mask = {picture, {}};
  int depth = 0;
  for (std::size_t i = 0; i + 1 < crossings.size(); ++i) {
    const auto [column, row, change] = crossings[i];
    depth += change;
    const int end = crossings[i + 1].row;
    if (depth <= 0 || end <= row) continue;
    if (mask.runs.empty() || mask.runs.back().column != column || mask.runs.back().bottom != row)
      mask.runs.push_back({column, row, end});
    mask.runs.back().bottom = end;
  }
  return mask;
}

// COCO draws edges on a grid five times as fine, and notes where they pass the middle of a column.
constexpr Index kFineness = 5;
constexpr Index kMiddle = kFineness / 2;
constexpr double kFarthest = 8;  // In sides of the picture. It bounds the work for a corner far outside.

struct FinePoint {
  Index x;
  Index y;
};

FinePoint on_fine_grid(Vertex at, Size picture) {
  const auto place = [](double fraction, int side) {
    // A float's error could tip a coordinate such as 52.1, which lies just between two lines of the grid.
    const double pixels = std::round(std::clamp(fraction, -kFarthest, kFarthest) * side * 1000) / 1000;
    return static_cast<Index>(kFineness * pixels + 0.5);  // NOLINT(bugprone-incorrect-roundings): as COCO rounds.
  };
  return {place(at.x, picture.width), place(at.y, picture.height)};
}

/// The row of the fine grid at which an edge is about to pass from column `x` to `x + 1`, or back. pycocotools walks
/// every point of the edge, along its longer axis. This finds the one point that matters, with the same rounding.
Index fine_row_at(FinePoint from, FinePoint to, Index x) {
  const bool is_steep = std::abs(to.y - from.y) > std::abs(to.x - from.x);
  if (is_steep ? from.y > to.y : from.x > to.x) std::swap(from, to);
  const auto along = [](Index start, Index rise, Index run, Index steps) {
    const double slope = static_cast<double>(rise) / static_cast<double>(run);
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): pycocotools rounds so.
    return static_cast<Index>(static_cast<double>(start) + slope * static_cast<double>(steps) + 0.5);
  };
  const Index across = to.x - from.x;
  const Index down = to.y - from.y;
  if (!is_steep) return std::min(along(from.y, down, across, x - from.x), along(from.y, down, across, x + 1 - from.x));

  // A steep edge spends several rows in a column. Solving for the last would round differently, but the column is
  // monotonic in the row, so bisection finds it.
  Index last_before = 0;
  for (Index first_after = down; first_after - last_before > 1;) {
    const Index middle = (last_before + first_after) / 2;
    const Index column = along(from.x, across, down, middle);
    const bool has_passed = across > 0 ? column > x : column <= x;
    (has_passed ? first_after : last_before) = middle;
  }
  return from.y + last_before;
}

/// By the even-odd rule: down a column, a ring's edges enter and leave it alternately.
void add_crossings(const Ring& ring, Size picture, std::vector<Crossing>& all) {
  const auto first = std::ssize(all);
  for (std::size_t i = 0; i < ring.corners.size(); ++i) {
    const FinePoint from = on_fine_grid(ring.corners[i], picture);
    const FinePoint to = on_fine_grid(ring.corners[(i + 1) % ring.corners.size()], picture);
    const Index end = std::min<Index>(picture.width, (std::max(from.x, to.x) + kMiddle) / kFineness);
    for (Index column = std::max<Index>(0, (std::min(from.x, to.x) + kMiddle) / kFineness); column < end; ++column) {
      const Index row = (fine_row_at(from, to, kFineness * column + kMiddle) + kMiddle) / kFineness;
      all.push_back({static_cast<int>(column), static_cast<int>(std::clamp<Index>(row, 0, picture.height))});
    }
  }
  std::sort(all.begin() + first, all.end());
  for (Index i = first; i < std::ssize(all); ++i) all[i].change = ((i - first) % 2 == 0) != ring.is_hole ? 1 : -1;
}

/// The run that holds a pixel, or null.
const Mask::Run* run_at(const Mask& mask, int x, int y) {
  const auto after = std::ranges::upper_bound(mask.runs, Mask::Run{x, y, std::numeric_limits<int>::max()});
  return after != mask.runs.begin() && after[-1].column == x && after[-1].bottom > y ? &after[-1] : nullptr;
}

/// Contour tracing along the cracks between pixels: walks from the top of each run with the mask on its right hand.
std::vector<Ring> trace_in_pixels(const Mask& mask) {
  // East, south, west and north: the step, and the pixel that lies ahead on the right.
  constexpr std::array<std::array<int, 4>, 4> kHeadings = {
      {{1, 0, 0, 0}, {0, 1, -1, 0}, {-1, 0, -1, -1}, {0, -1, 0, -1}}};
  std::vector<Ring> rings;
  std::vector<bool> passed(mask.runs.size());
  for (std::size_t start = 0; start < passed.size(); ++start) {
    if (passed[start]) continue;
    Ring& ring = rings.emplace_back();
    int x = mask.runs[start].column;
    int y = mask.runs[start].top;
    const auto on_right = [&](int heading) {
      return run_at(mask, x + kHeadings[heading][2], y + kHeadings[heading][3]);
    };
    for (int heading = 0; heading != 0 || !passed[on_right(0) - mask.runs.data()];) {
      if (heading == 0) passed[on_right(0) - mask.runs.data()] = true;
      x += kHeadings[heading][0];
      y += kHeadings[heading][1];
      const int left = (heading + 3) % 4;
      const int next = on_right(heading) == nullptr ? (heading + 1) % 4 : on_right(left) != nullptr ? left : heading;
      if (next != heading) ring.corners.push_back({static_cast<float>(x), static_cast<float>(y)});
      heading = next;
    }
    ring.is_hole = signed_area(ring.corners) < 0;
  }
  return rings;
}

// Compressed counts are groups of five bits, each with a sixth that says whether more follow, as in LEB128. From the
// fourth on, a count is stored less the one two before it.
constexpr int kMoreFollow = 32;
constexpr int kGroupSign = 16;

}  // namespace

std::int64_t Mask::area() const {
  Index sum = 0;
  for (const Run& run : runs) sum += run.bottom - run.top;
  return sum;
}

bool Mask::contains(int x, int y) const { return run_at(*this, x, y) != nullptr; }

std::vector<Vertex> Mask::outline() const {
  const std::vector<Ring> rings = trace_in_pixels(*this);
  if (rings.empty()) return {};
  return std::ranges::max_element(rings, {}, [](const Ring& ring) { return signed_area(ring.corners); })->corners;
}

std::string Mask::coco_counts() const {
  std::vector<Index> lengths;
  Index done = 0;
  for (const auto& [column, top, bottom] : runs) {
    const Index start = Index{column} * picture.height + top;
    if (lengths.empty() || start > done) lengths.insert(lengths.end(), {start - done, 0});
    lengths.back() += bottom - top;
    done = start + bottom - top;
  }
  if (const Index rest = Index{picture.width} * picture.height - done; rest > 0) lengths.push_back(rest);

  std::string text;
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    Index value = lengths[i] - (i > 2 ? lengths[i - 2] : 0);
    for (bool more = true; more;) {
      const auto group = static_cast<int>(value & 31);
      value >>= 5;
      more = value != ((group & kGroupSign) != 0 ? -1 : 0);
      text += static_cast<char>('0' + group + (more ? kMoreFollow : 0));
    }
  }
  return text;
}

std::vector<Index> expand_coco_counts(std::string_view counts) {
  std::vector<Index> lengths;
  Index value = 0;
  int shift = 0;
  for (const char letter : counts) {
    const int group = letter - '0';
    if (group < 0 || group >= 2 * kMoreFollow || shift > 30) fail("its counts are not COCO's compressed run lengths");
    value += Index{group & 31} << shift;
    shift += 5;
    if ((group & kMoreFollow) != 0) continue;
    if ((group & kGroupSign) != 0) value -= Index{1} << shift;
    lengths.push_back(std::exchange(value, 0) + (lengths.size() > 2 ? lengths[lengths.size() - 2] : 0));
    shift = 0;
  }
  return lengths;
}

Mask from_run_lengths(std::span<const Index> lengths, Size picture) {
  const Index total = Index{picture.width} * picture.height;
  std::vector<Crossing> crossings;
  Index done = 0;
  for (std::size_t i = 0; i < lengths.size() && done <= total; ++i) {
    const Index end = lengths[i] < 0 || lengths[i] > total - done ? total + 1 : done + lengths[i];
    while (i % 2 == 1 && done < end && end <= total) {
      const auto column = static_cast<int>(done / picture.height);
      const auto top = static_cast<int>(done % picture.height);
      const auto bottom = static_cast<int>(std::min<Index>(picture.height, top + end - done));
      crossings.insert(crossings.end(), {{column, top, 1}, {column, bottom, -1}});
      done += bottom - top;
    }
    done = end;
  }
  if (done != total) fail("its run lengths do not add up to {}x{} pixels", picture.width, picture.height);
  return sweep(std::move(crossings), picture);
}

Mask rasterise(std::span<const Ring> outline, Size picture) {
  std::vector<Crossing> crossings;
  for (const Ring& ring : outline) add_crossings(ring, picture, crossings);
  return sweep(std::move(crossings), picture);
}

std::vector<Ring> trace(const Mask& mask) {
  std::vector<Ring> rings = trace_in_pixels(mask);
  for (Ring& ring : rings) {
    for (Vertex& at : ring.corners)
      at = {at.x / static_cast<float>(mask.picture.width), at.y / static_cast<float>(mask.picture.height)};
  }
  return rings;
}

std::vector<Mask> pieces_of(const Mask& mask) {
  const std::vector<Mask::Run>& runs = mask.runs;
  // Union-find, in which a piece is known by its first run.
  std::vector<std::size_t> parents(runs.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root_of = [&](std::size_t i) {
    while (parents[i] != i) i = parents[i] = parents[parents[i]];
    return i;
  };
  for (std::size_t i = 0, first = 0; i < runs.size(); ++i) {
    while (std::pair(runs[first].column + 1, runs[first].bottom) < std::pair(runs[i].column, runs[i].top)) ++first;
    for (std::size_t j = first; runs[j].column < runs[i].column && runs[j].top <= runs[i].bottom; ++j) {
      const std::array roots = {root_of(i), root_of(j)};
      parents[std::ranges::max(roots)] = std::ranges::min(roots);
    }
  }
  std::vector<Mask> pieces;
  std::vector<std::size_t> places(runs.size());
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (root_of(i) == i) {
      places[i] = pieces.size();
      pieces.push_back({mask.picture, {}});
    }
    pieces[places[root_of(i)]].runs.push_back(runs[i]);
  }
  return pieces;
}

Index common_area(const Mask& a, const Mask& b) {
  if (a.runs.empty() || b.runs.empty() || a.runs.back().column < b.runs.front().column ||
      b.runs.back().column < a.runs.front().column)
    return 0;
  // Both lists of runs are sorted, so one merge meets every pair that overlaps.
  Index sum = 0;
  for (auto i = a.runs.begin(), j = b.runs.begin(); i != a.runs.end() && j != b.runs.end();) {
    if (i->column == j->column) sum += std::max(0, std::min(i->bottom, j->bottom) - std::max(i->top, j->top));
    ++(std::pair(i->column, i->bottom) < std::pair(j->column, j->bottom) ? i : j);
  }
  return sum;
}

Mask union_of(const Mask& a, const Mask& b) {
  std::vector<Crossing> crossings;
  for (const Mask* mask : {&a, &b}) {
    for (const auto& [column, top, bottom] : mask->runs)
      crossings.insert(crossings.end(), {{column, top, 1}, {column, bottom, -1}});
  }
  return sweep(std::move(crossings), a.picture);
}

}  // namespace darkling
