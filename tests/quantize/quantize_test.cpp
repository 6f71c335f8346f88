#include "darkling/quantize.hpp"
#include "support/support.hpp"

namespace darkling::test {
namespace {

TEST(Quantizing, ADetectorKeepsItsAccuracyAndItsFolderIsAModel) {
  const Folder folder;
  TrainOptions options = squares_project(folder);
  // Thinner layers are quicker in floating point, and would stay so.
  const auto convolution = [](int filters, int stride) {
    return fmt::format("[conv] batch_normalize=1 filters={} size=3 stride={} pad=1 activation=leaky ", filters, stride);
  };
  write_file(
      options.cfg,
      cfg_text(
          "[net] width=32 height=32 channels=3 batch=4 learning_rate=0.01 max_batches=300 policy=sgdr burn_in=20 " +
          convolution(8, 2) + convolution(16, 2) + convolution(32, 2) + convolution(64, 1) +
          "[conv] filters=7 activation=linear [yolo] anchors=12,12 classes=2"));
  const Index held = train(options).validation->samples;

  const QuantizeOptions request = {.data = options.data, .out = folder / "int8", .max_loss = 0.02};
  const QuantizeResult result = quantize(ModelFiles::in_folder(options.out), request);
  EXPECT_THAT(result.int8_layers, Not(IsEmpty()));
  EXPECT_LT(result.after.bytes, result.before.bytes / 2);
  EXPECT_EQ(result.calibration_samples, 20 - held);
  const double before = result.before.evaluation->metrics.value("ap50");
  EXPECT_GT(before, 0.8);

  const Model model(ModelFiles::in_folder(request.out));
  const Evaluation after = model.evaluate(options.data);
  EXPECT_THAT(model.class_names(), ElementsAre("red", "green"));
  EXPECT_EQ(after.samples, held) << "only what training held out";
  EXPECT_GE(after.metrics.value("ap50"), before - 0.02);

  EXPECT_THAT(error_of([&] { quantize(ModelFiles::in_folder(options.out), request); }), HasSubstr("--overwrite"));
  EXPECT_THAT(error_of([&] {
                quantize(ModelFiles::in_folder(options.out),
                         {.data = options.data, .out = options.out, .overwrite = true});
              }),
              HasSubstr("a folder of its own"));
}

TEST(Quantizing, StoppedItLeavesNothing) {
  const Folder folder;
  const TrainOptions options = squares_project(folder);
  train(options);
  const QuantizeOptions request = {.data = options.data,
                                   .out = folder / "int8",
                                   .on_progress = [](const std::string&, Index, Index) { return false; }};
  EXPECT_THAT(error_of([&] { quantize(ModelFiles::in_folder(options.out), request); }), HasSubstr("stopped"));
  EXPECT_FALSE(fs::exists(request.out));
}

}  // namespace

}  // namespace darkling::test
