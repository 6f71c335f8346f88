#include "devices/gpu/input_buffer.hpp"

#include "runtime/bytes.hpp"

namespace darkling::gpu {
namespace {

/// As kernels/transfers.cl declares it.
struct Colouring {
  int swaps_red_and_blue;
  float fill;
  float range;
  std::array<float, 4> mean = {};
  std::array<float, 4> deviation = {1, 1, 1, 1};
};

Colouring colouring_of(const Preprocessing& preprocessing, int channels) {
  Colouring colouring = {preprocessing.bgr && channels >= 3 ? 1 : 0, preprocessing.fill, preprocessing.range};
  if (!preprocessing.mean.empty()) std::copy_n(preprocessing.mean.begin(), channels, colouring.mean.begin());
  if (!preprocessing.deviation.empty())
    std::copy_n(preprocessing.deviation.begin(), channels, colouring.deviation.begin());
  return colouring;
}

// Each cell reads two pixels along an axis, so no more than those are sent.
Index sent_side(int side, int cells) { return std::min<Index>(side, Index{2} * cells); }

/// In floats. Up to its pixels, a picture takes a word for its pitch and two for each tap.
Index header_size(Shape input) { return 1 + Index{2} * (input.height + input.width); }
Index packed_size(Size picture, Shape input) {
  return header_size(input) +
         divide_up(sent_side(picture.height, input.height) * sent_side(picture.width, input.width) * input.channels, 4);
}

/// Gives the places along one axis that are sent, and appends the taps into those.
std::vector<int> choose_places(int side, std::span<const Tap> taps, std::vector<Tap>& sent_taps) {
  const bool sends_all = side <= 2 * std::ssize(taps);
  std::vector<int> places(sends_all ? side : 0);
  std::iota(places.begin(), places.end(), 0);
  for (const Tap tap : taps) {
    sent_taps.push_back({sends_all || tap.index < 0 ? tap.index : static_cast<int>(places.size()), tap.weight});
    if (!sends_all && tap.index >= 0) places.insert(places.end(), {tap.index, std::min(tap.index + 1, side - 1)});
  }
  return places;
}

template <int kChannels>
void copy_pixels(const std::uint8_t* row, std::span<const int> columns, std::uint8_t* to) {
  for (const int column : columns) std::memcpy(std::exchange(to, to + kChannels), row + kChannels * column, kChannels);
}

void pack_picture(const FittedPicture& picture, Shape input, float* room) {
  const ImageView image = picture.image;
  std::vector<Tap> taps;
  const std::vector<int> rows = choose_places(image.height, picture.rows, taps);
  const std::vector<int> columns = choose_places(image.width, picture.columns, taps);
  const int pitch = static_cast<int>(columns.size()) * image.channels;
  std::memcpy(room, &pitch, sizeof pitch);
  std::memcpy(room + 1, taps.data(), taps.size() * sizeof(Tap));
  auto* to = reinterpret_cast<std::uint8_t*>(room + header_size(input));
  const auto copy_some = image.channels == 1 ? copy_pixels<1> : image.channels == 3 ? copy_pixels<3> : copy_pixels<4>;
  for (const int row : rows) {
    const std::uint8_t* from = &image.pixels[Index{row} * image.width * image.channels];
    if (std::ssize(columns) == image.width) {
      std::memcpy(to, from, pitch);
    } else {
      copy_some(from, columns, to);
    }
    to += pitch;
  }
}

}  // namespace

InputBuffer::InputBuffer(const Plan& plan, bool trains)
    : shape_(plan.nodes[Graph::kInput].shape),
      may_round_(plan.request.precision == Precision::fp16 || plan.request.precision == Precision::bf16) {
  const int batch = plan.request.batch;
  for (const Node& node : plan.nodes) {
    if (const auto* input = node.as<Input>(); input != nullptr && input->time_steps == 1)
      size_ = (input->offset + node.shape.size()) * batch;
  }
  parcel_size_ = trains ? divide_up(size_, 4) : size_ + batch * (1 + header_size(shape_));
  block_.reserve(size_);
  parcel_ = block_.reserve(parcel_size_);
}

void InputBuffer::clear_from(Driver& driver, Index count) const {
  launch(driver, "clear_vector", threads(size_ - count), Arguments(size_ - count, on_device() + count));
}

void InputBuffer::send(Driver& driver, std::span<const float> values) const {
  const Index count = std::min(std::ssize(values), size_);
  driver.queue_early_upload(on_device(), std::as_bytes(values.first(count)));
  clear_from(driver, count);
}

void InputBuffer::send(Driver& driver, std::span<const std::byte> bytes) const {
  const Index count = std::min(std::ssize(bytes), size_);
  driver.queue_early_upload(parcel_, bytes.first(count));
  launch(driver, "widen_bytes", threads(count), Arguments(count, parcel_, on_device()));
  clear_from(driver, count);
}

InputBuffer::Sender InputBuffer::stage(ThreadPool& pool, std::span<const float> values, bool pictures) const {
  constexpr Index kStretch = 1 << 16;
  const Index count = std::min(std::ssize(values), size_);
  const bool rounds = pictures && may_round_;
  const std::span floats(host_.get(), count);
  const std::span bytes = std::as_writable_bytes(floats).first(count);
  pool.run(divide_up(count, kStretch), [&](Index task, int /*worker*/) {
    const Index first = task * kStretch;
    const std::span own = values.subspan(first, std::min(kStretch, count - first));
    if (rounds) return round_to_bytes(own, &bytes[first]);
    std::ranges::copy(own, &floats[first]);
  });
  return [=, this](Driver& driver) { rounds ? send(driver, bytes) : send(driver, floats); };
}

InputBuffer::Sender InputBuffer::stage(ThreadPool& pool, std::span<const FittedPicture> pictures,
                                       const Preprocessing& preprocessing) const {
  const auto rows = static_cast<int>(pictures.size());
  std::vector<int> starts;
  Index end = rows;
  for (const FittedPicture& picture : pictures) {
    starts.push_back(static_cast<int>(end));
    require_addressable(end += packed_size({picture.image.width, picture.image.height}, shape_));
  }
  ensure(end <= parcel_size_, "the pictures fit the batch");
  std::memcpy(host_.get(), starts.data(), starts.size() * sizeof(int));
  pool.run(rows, [&](Index row, int /*worker*/) { pack_picture(pictures[row], shape_, &host_[starts[row]]); });
  return [=, this, colouring = colouring_of(preprocessing, shape_.channels)](Driver& driver) {
    const Tensor fitted = Tensor::dense(on_device(), rows, shape_);
    driver.queue_early_upload(parcel_, std::as_bytes(std::span(host_.get(), end)));
    launch(driver, "fit_pictures", pixels(fitted), Arguments(fitted, parcel_, colouring));
    clear_from(driver, fitted.size());
  };
}

}  // namespace darkling::gpu
