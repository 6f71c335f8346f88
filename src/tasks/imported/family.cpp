#include "tasks/imported/family.hpp"

#include "base/text.hpp"

namespace darkling::imported {
namespace {

std::optional<Decoder> classifier_decoder(const Evidence& evidence) {
  if (evidence.shapes.size() != 1) return std::nullopt;
  const Dims& shape = evidence.shapes[0];
  const Index classes = onnx::reader::count_of(shape);
  return classes > 1 && std::ranges::max(shape) == classes ? std::optional(Decoder{static_cast<int>(classes)})
                                                           : std::nullopt;
}

}  // namespace

std::vector<float> Columns::row(Index index) const {
  std::vector<float> values(count);
  for (Index i = 0; i < count; ++i) values[i] = (*this)(index, i);
  return values;
}

std::vector<Keypoint> Columns::keypoints(Index row, int values_each) const {
  std::vector<Keypoint> points;
  for (Index i = 0; i < count; i += values_each)
    points.push_back({{(*this)(row, i), (*this)(row, i + 1)}, values_each > 2 ? (*this)(row, i + 2) : 1});
  return points;
}

const std::vector<Family>& all_families() {
  static const std::vector<Family> kAll = [] {
    std::vector<Family> all = {own_family()};
    for (const auto some : {ultralytics_families, grid_families}) std::ranges::copy(some(), std::back_inserter(all));
    all.push_back({"classifier", "1 x classes", classifier_decoder});
    return all;
  }();
  return kAll;
}

const Family& family_named(std::string_view name) {
  std::vector<std::string> names;
  for (const Family& family : all_families()) {
    if (family.name == name) return family;
    names.emplace_back(family.name);
  }
  fail("there is no family {}; the families are {}", excerpt(name), join(names, ", "));
}

}  // namespace darkling::imported
