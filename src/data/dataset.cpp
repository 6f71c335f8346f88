#include "data/dataset.hpp"

#include <numeric>
#include "base/text.hpp"
#include "image/codecs.hpp"
#include "image/pixels.hpp"

namespace darkling {

Image Example::load(int channels) const {
  if (!pack) return load_image(file, channels);
  Image image = allocate_image(pack->shape[2], pack->shape[1], pack->shape.size() == 4 ? pack->shape[3] : 1);
  std::copy_n(pack->bytes.begin() + row * std::ssize(image.pixels), image.pixels.size(), image.pixels.begin());
  return with_channels(std::move(image), channels);
}

std::string Example::name() const { return pack ? fmt::format("{} #{}", file, row) : file; }

Split Split::of_rows(Index count) {
  Split split = {.rows = std::vector<Index>(count)};
  std::iota(split.rows.begin(), split.rows.end(), 0);
  return split;
}

Split Split::extract(const std::function<bool(Index place)>& is_chosen) {
  Split chosen;
  Split kept;
  for (Index i = 0; i < std::ssize(examples); ++i)
    (is_chosen(i) ? chosen : kept).examples.push_back(std::move(examples[i]));
  for (Index i = 0; i < std::ssize(rows); ++i) (is_chosen(i) ? chosen : kept).rows.push_back(rows[i]);
  *this = std::move(kept);
  return chosen;
}

void Split::append(Split other) {
  std::ranges::move(other.examples, std::back_inserter(examples));
  std::ranges::copy(other.rows, std::back_inserter(rows));
}

void Dataset::renumber_classes(std::span<const int> map) {
  const auto renumbered = [&](int id) { return id >= 0 && id < std::ssize(map) ? map[id] : id; };
  for_each_example([&](Example& example) {
    if (labels == LabelLevel::picture) example.class_id = renumbered(example.class_id);
    for (Instance& box : example.instances) box.class_id = renumbered(box.class_id);
  });
  for (std::size_t i = 0; !map.empty() && labels == LabelLevel::object && i < targets.values.size(); i += kBoxFields) {
    if (targets.values[i + 3] > 0)
      targets.values[i] = static_cast<float>(renumbered(static_cast<int>(targets.values[i])));
  }
}

void Dataset::drop_faulty() {
  for (Split* split : {&training, &validation, &test})
    std::erase_if(split->examples, [](const Example& example) { return example.faulty; });
}

void KeypointLayout::set_names(std::vector<std::string> all) {
  names = std::move(all);
  count = static_cast<int>(names.size());
  std::map<std::string, int> places;
  for (int k = 0; k < count; ++k) places[lower_case(names[k])] = k;
  std::vector<int> partners(count);
  std::iota(partners.begin(), partners.end(), 0);
  for (const auto& [name, k] : places) {
    const std::size_t side = name.find("left");
    if (side == std::string::npos) continue;
    const auto partner = places.find(std::string(name).replace(side, 4, "right"));
    if (partner == places.end()) continue;
    std::swap(partners[k], partners[partner->second]);
    flip = partners;
  }
}

}  // namespace darkling
