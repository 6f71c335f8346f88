#pragma once

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace darkling {

/// Writes the text of a cfg. Each call adds one layer and returns its index.
class LayerWriter {
 public:
  int add(std::string_view type, std::string_view keys = "") {
    text_ += fmt::format("\n# {}\n[{}]\n", count_, type);
    for (const std::string_view key : split_words(keys, " ")) text_ += fmt::format("{}\n", key);
    if (rate_ != 1 && type == "convolutional") text_ += fmt::format("learning_rate={}\n", rate_);
    return count_++;
  }

  int convolution(int filters, int size, int stride = 1) {
    return add("convolutional", fmt::format("batch_normalize=1 filters={} size={} stride={} pad=1 activation=leaky",
                                            filters, size, stride));
  }
  int plain_convolution(int filters, std::string_view activation) {
    return add("convolutional", fmt::format("filters={} size=1 stride=1 pad=1 activation={}", filters, activation));
  }
  int maxpool(int size, int stride) { return add("maxpool", fmt::format("size={} stride={}", size, stride)); }
  int upsample() { return add("upsample", "stride=2"); }

  int route(std::initializer_list<int> layers, std::string_view keys = "") {
    std::vector<std::string> numbers;
    for (const int layer : layers) numbers.push_back(std::to_string(layer));
    return add("route", fmt::format("layers={} {}", join(numbers, ","), keys));
  }

  /// From now on, convolutions learn at this share of the rate.
  void set_rate(float rate) { rate_ = rate; }
  int count() const { return count_; }
  std::string text() && { return std::move(text_); }

 private:
  std::string text_;
  int count_ = 0;
  float rate_ = 1;
};

}  // namespace darkling
