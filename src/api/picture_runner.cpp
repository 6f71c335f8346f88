#include "api/picture_runner.hpp"
#include <deque>
#include "image/pixels.hpp"
#include "platform/machine.hpp"
#include "runtime/sequence.hpp"
#include "tasks/registry.hpp"

namespace darkling {
namespace {

void preprocess(ImageView image, const Preprocessing& preprocessing, const Canvas& canvas) {
  if (image.channels == canvas.shape.channels) {
    fit_picture(image, preprocessing, canvas);
  } else {
    fit_picture(with_channels(copy_of(image), canvas.shape.channels), preprocessing, canvas);
  }
  normalise(preprocessing, canvas);
}

void for_each_row(ThreadPool& threads, Index rows, const auto& work) {
  if (rows == 1) return work(0);
  threads.run(rows, [&](Index row, int /*worker*/) { work(row); });
}

void fit_and_start(InferenceProgram& program, ThreadPool& threads, std::span<const ImageView> pictures,
                   const Preprocessing& preprocessing, Shape shape, const TransferHints& hints) {
  const auto input = std::make_unique_for_overwrite<float[]>(pictures.size() * shape.size());
  for_each_row(threads, std::ssize(pictures),
               [&](Index row) { preprocess(pictures[row], preprocessing, Canvas(&input[row * shape.size()], shape)); });
  program.start(std::span(input.get(), pictures.size() * shape.size()), hints);
}

/// The same, for a device that resizes pictures itself.
void start_unfitted(InferenceProgram& program, ThreadPool& threads, std::span<const ImageView> pictures,
                    const Preprocessing& preprocessing, Shape shape, const TransferHints& hints) {
  std::vector<Image> converted(pictures.size());
  std::vector<FittedPicture> fitted(pictures.size());
  for_each_row(threads, std::ssize(pictures), [&](Index row) {
    ImageView picture = pictures[row];
    if (picture.channels != shape.channels) picture = converted[row] = with_channels(copy_of(picture), shape.channels);
    fitted[row] = plan_fit(picture, preprocessing, {shape.width, shape.height});
  });
  program.start_on_pictures(fitted, preprocessing, hints);
}

}  // namespace

PictureRunner::PictureRunner(const LoadedNetwork& model) : model_(model), backend_(model.backend) {
  constexpr int kMostPictures = 16;
  constexpr int kShareOfMemory = 8;
  borrow();  // So that loading pays for compiling.
  Index values = 0;
  for (ValueId value = 0; value < model.network.graph.size(); ++value)
    values += model.network.graph[value].shape.size();
  // A program reuses its memory, and so takes about a byte for each of those, or less.
  has_room_side_by_side_ = !backend_.is_asynchronous() && backend_.threads().size() > 1 &&
                           values * backend_.threads().size() < available_memory() / kShareOfMemory;
  while (backend_.is_asynchronous() && largest_batch_ < kMostPictures &&
         backend_.inference_memory(model.network.graph, request_for(largest_batch_ * kBatchStep)) <
             backend_.own_free_memory().value_or(0) / kShareOfMemory)
    largest_batch_ *= kBatchStep;
}

int PictureRunner::batch_size() const {
  constexpr int kPicturesForThread = 4;
  if (backend_.is_asynchronous()) return kBatchesUnderWay * largest_batch_;
  return has_room_side_by_side_ ? kPicturesForThread * backend_.threads().size() : 1;
}

// Threads that each have a picture of their own never wait for one another.
void PictureRunner::run_side_by_side(std::span<const ImageView> pictures, const Preprocessing& preprocessing,
                                     const Visitor& visit) {
  const Shape shape = model_.network.graph.input_shape();
  backend_.threads().run(std::ssize(pictures), [&](Index i, int /*worker*/) {
    const auto input = std::make_unique_for_overwrite<float[]>(shape.size());
    preprocess(pictures[i], preprocessing, Canvas(input.get(), shape));
    const PooledProgram program = borrow();
    program->run(std::span(input.get(), shape.size()));
    visit(i, sample_outputs(model_.network, *program, 0));
  });
}

Request PictureRunner::request_for(int batch) const {
  return Sequence::request(model_.network.graph, batch, model_.network.output_values());
}

PictureRunner::PooledProgram PictureRunner::borrow(int batch) {
  const std::lock_guard lock(mutex_);
  ProgramPool& pool = pools_[batch];
  if (pool.idle.empty())
    pool.idle.push_back(pool.first != nullptr
                            ? pool.first->clone()
                            : backend_.compile_inference(model_.network.graph, model_.parameters, request_for(batch)));
  InferenceProgram* program = pool.idle.back().release();
  pool.idle.pop_back();
  if (pool.first == nullptr) pool.first = program;
  return {program, [this, &pool](InferenceProgram* used) {
            const std::lock_guard lock(mutex_);
            pool.idle.emplace_back(used);
          }};
}

void PictureRunner::run(std::span<const ImageView> pictures, const Preprocessing& preprocessing,
                        std::optional<float> threshold, const Visitor& visit) {
  const Network& network = model_.network;
  const Shape shape = network.graph.input_shape();
  network.require_picture_input();

  if (has_room_side_by_side_ && std::ssize(pictures) >= backend_.threads().size())
    return run_side_by_side(pictures, preprocessing, visit);
  TransferHints hints;
  for (const Output& output : network.outputs())
    hints.score_filters.push_back(threshold ? decoder_of(network).score_filter(output, *threshold) : std::nullopt);
  const auto start = backend_.is_asynchronous() ? start_unfitted : fit_and_start;

  struct Batch {
    PooledProgram program;
    Range pictures;
  };
  std::deque<Batch> under_way;
  const auto finish_oldest = [&] {
    const Batch& batch = under_way.front();
    batch.program->wait();
    for_each_row(backend_.threads(), batch.pictures.size(), [&](Index row) {
      visit(batch.pictures.begin + row, sample_outputs(network, *batch.program, static_cast<int>(row)));
    });
    under_way.pop_front();
  };
  for (Range own = {0, 0}; own.end < std::ssize(pictures);) {
    const Index left = std::ssize(pictures) - own.end;
    int size = largest_batch_;
    while (size > 2 * left) size /= kBatchStep;
    own = {own.end, own.end + std::min<Index>(size, left)};
    start(*under_way.emplace_back(Batch{borrow(size), own}).program, backend_.threads(),
          pictures.subspan(own.begin, own.size()), preprocessing, shape, hints);
    if (!backend_.is_asynchronous() || under_way.size() == kBatchesUnderWay) finish_oldest();
  }
  while (!under_way.empty()) finish_oldest();
}

}  // namespace darkling
