#include "support/support.hpp"

#include <zip.h>
#include <cstdlib>

#include "image/codecs.hpp"
#include "image/pixels.hpp"
#include "platform/whole_files.hpp"

namespace darkling::test {

Folder::Folder() : path_(fs::temp_directory_path() / ("darkling-test-" + unfinished_name().substr(1, 16))) {
  make_folder(path_);
}

Folder::~Folder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path Folder::write(const fs::path& name, std::string_view bytes) const {
  fs::path path = path_ / name;
  make_folder(path.parent_path());
  write_file(path, bytes);
  return path;
}

std::string cfg_text(std::string_view words) {
  std::string text(words);
  std::ranges::replace(text, ' ', '\n');
  return text;
}

Network network_of(std::string_view words) { return build_network(parse_cfg(cfg_text(words), "net.cfg")); }

Image plain_image(Size size, std::array<std::uint8_t, 3> colour) {
  Image image = allocate_image(size.width, size.height, 3);
  for (std::size_t i = 0; i < image.pixels.size(); ++i) image.pixels[i] = colour[i % 3];
  return image;
}

Image cloudy_image(std::uint64_t seed, Size size) {
  Image coarse = allocate_image(20, 20, 3);
  Random random(seed);
  for (std::uint8_t& value : coarse.pixels) value = static_cast<std::uint8_t>(random.bits());
  return scaled(coarse, size);
}

std::string zip_of(const std::map<std::string, std::string>& files) {
  const Folder folder;
  zip_t* zip = zip_open(path_text(folder / "a.zip").c_str(), ZIP_CREATE, nullptr);
  for (const auto& [name, bytes] : files)
    zip_file_add(zip, name.c_str(), zip_source_buffer(zip, bytes.data(), bytes.size(), 0), 0);
  zip_close(zip);
  return read_file(folder / "a.zip");
}

fs::path write_squares(const Folder& folder, int count, int classes) {
  Random random(count);
  for (int i = 0; i < count; ++i) {
    const Size size = {random.between(40, 56), random.between(40, 56)};
    const int side = random.between(14, 20);
    const int left = random.between(0, size.width - side);
    const int top = random.between(0, size.height - side);
    Image image = plain_image(size, {90, 90, 90});
    Colour colour = {};
    colour.at(i % classes) = 250;
    paste(plain_image({side, side}, colour), image, left, top);
    folder.write(fmt::format("squares/{:02}.png", i), encode_png(image));
    folder.write(fmt::format("squares/{:02}.txt", i),
                 fmt::format("{} {} {} {} {}\n", i % classes, (left + side / 2.0) / size.width,
                             (top + side / 2.0) / size.height, 1.0 * side / size.width, 1.0 * side / size.height));
  }
  return folder.write("squares/squares.names", classes == 2 ? "red\ngreen\n" : "red\ngreen\nblue\n").parent_path();
}

fs::path write_colours(const Folder& folder, int count) {
  for (int i = 0; i < count; ++i) {
    const auto strong = static_cast<std::uint8_t>(150 + 3 * i);
    folder.write(fmt::format("colours/red/{}.png", i), encode_png(plain_image({12, 10}, {strong, 60, 60})));
    folder.write(fmt::format("colours/green/{}.png", i), encode_png(plain_image({10, 14}, {60, strong, 60})));
  }
  return folder / "colours";
}

std::string tiny_detector(std::string_view net, std::string_view head, int classes) {
  const auto convolution = [](int filters, int stride) {
    return fmt::format("[convolutional] batch_normalize=1 filters={} size=3 stride={} pad=1 activation=leaky ", filters,
                       stride);
  };
  return cfg_text(
      fmt::format("[net] {} width=32 height=32 channels=3 batch=8 subdivisions=2 learning_rate=0.01 max_batches=12 ",
                  net) +
      convolution(8, 2) + convolution(16, 2) + convolution(16, 2) + convolution(16, 1) +
      fmt::format("[convolutional] filters={} activation=linear [yolo] {} anchors=12,12 num=1 classes={}", 5 + classes,
                  head, classes));
}

std::string tiny_anchor_free(std::string_view net, std::string_view head) {
  return cfg_text(fmt::format(
      "[net] {0} width=32 height=32 channels=3 batch=8 adamw=1 learning_rate=0.01 decay=0.05 clip_norm=10 "
      "ema_span=0.05 policy=sgdr max_batches=300 mosaic=1 resize_step=8 "
      "{2} stride=2 {2} stride=2 {2} {3} [route] layers=2 {2} stride=2 {3} [boxes] {1} layers=3,6 classes=2",
      net, head, "[conv] batch_normalize=1 filters=12 size=3 pad=1 activation=leaky",
      "[conv] filters=6 activation=linear"));
}

std::string safetensors_of(std::string_view header, std::string_view data) {
  const std::uint64_t length = header.size();
  return fmt::format("{}{}{}", std::string_view(reinterpret_cast<const char*>(&length), sizeof length), header, data);
}

MessageHandler append_to(std::string& log) {
  return [&log](const std::string& message) { log += message + '\n'; };
}

std::string tiny_classifier(std::string_view net) {
  return cfg_text(
      fmt::format("[net] {} width=8 height=8 channels=3 batch=4 learning_rate=0.1 max_batches=40 max_crop=10 "
                  "[convolutional] batch_normalize=1 filters=4 size=3 pad=1 activation=leaky [dropout] probability=0.1 "
                  "[avgpool] [connected] output=2 activation=linear [softmax]",
                  net));
}

TrainOptions squares_project(const Folder& folder, std::string_view net, std::string_view head) {
  return {.data = write_squares(folder, 20),
          .out = folder / "run",
          .cfg = folder.write("net.cfg", tiny_detector(net, head)),
          .device = Device("cpu", 1)};
}

void give_validation_set(const Folder& folder) {
  make_folder(folder / "squares/val");
  for (int i = 16; i < 20; ++i) {
    for (const std::string& name : {fmt::format("{}.png", i), fmt::format("{}.txt", i)})
      fs::rename(folder / "squares" / name, folder / "squares/val" / name);
  }
}

std::vector<float> gradient_at(const Network& network, const OutputLayer& head, const std::vector<float>& outputs,
                               const std::vector<Truth>& truths, double* loss) {
  ThreadPool threads(1);
  std::vector<float> gradient(outputs.size());
  LossProblem problem = {network, head, threads, truths, {}, {}, 1'000'000};
  for (Index first = 0; problem.outputs.size() < head.tensors.size();) {
    const Index size = problem.rows() * problem.shape(problem.outputs.size()).size();
    problem.outputs.push_back(std::span(outputs).subspan(first, size));
    problem.gradients.push_back(std::span(gradient).subspan(std::exchange(first, first + size), size));
  }
  const double total = head_of(head).loss(problem);
  if (loss != nullptr) *loss = total;
  return gradient;
}

}  // namespace darkling::test
