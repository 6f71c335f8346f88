#include "devices/gpu/gpu.hpp"

#include <map>

#include "devices/gpu/programs.hpp"

namespace darkling::gpu {
namespace {

class PinnedMemory final : public std::pmr::memory_resource {
 public:
  explicit PinnedMemory(Driver& driver) : driver_(driver) {}

 private:
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    const Driver::Lock lock(driver_);
    const std::shared_ptr<float[]> floats =
        driver_.allocate_pinned(static_cast<Index>(divide_up(bytes, sizeof(float))));
    return owners_.emplace(floats.get(), floats).first->first;
  }
  void do_deallocate(void* start, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    const Driver::Lock lock(driver_);
    owners_.erase(start);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  Driver& driver_;
  std::map<void*, std::shared_ptr<float[]>> owners_;
};

class GpuBackend final : public Backend {
 public:
  GpuBackend(std::unique_ptr<Driver> driver, int threads, Precision precision)
      : driver_(std::move(driver)), threads_(threads), precision_(resolve(precision)) {
    // Only gradients need the range of bfloat16. Values do better with the three more bits of fp16.
    if (precision == Precision::automatic && precision_ == Precision::bf16) precision_ = Precision::fp16;
  }

  std::string name() const override { return driver_->properties().info.name; }
  std::string description() const override { return driver_->properties().info.description; }
  ThreadPool& threads() override { return threads_; }
  BlasBackend& blas() override { return *blas_; }
  Fallbacks& fallbacks() override { return driver_->fallbacks(); }
  Precision precision() const override { return precision_; }
  bool is_asynchronous() const override { return true; }
  bool suits_large_models() const override { return driver_->properties().suits_large_models; }
  std::pmr::memory_resource* input_memory() override { return &pinned_; }

  Precision resolve(Precision wanted) const override {
    const std::vector<Precision>& known = driver_->properties().precisions;
    if (wanted == Precision::automatic) return known.front();
    return std::ranges::count(known, wanted) > 0 ? wanted : Precision::fp32;
  }

  std::optional<Index> own_free_memory() override {
    const Driver::Lock lock(*driver_);
    return driver_->free_bytes();
  }

  std::string link_identity() override {
    const Driver::Lock lock(*driver_);
    return driver_->link_identity();
  }

  Index inference_memory(const Graph& graph, const Request& request) override {
    return inference_bytes(*driver_, graph, with_precision(request));
  }

  Index training_memory(const Graph& graph, const Request& request) override {
    return training_bytes(*driver_, graph, with_precision(request));
  }

  std::unique_ptr<InferenceProgram> compile_inference(const Graph& graph, std::span<const float> parameters,
                                                      const Request& request) override {
    return make_inference(*driver_, threads_, graph, parameters, with_precision(request));
  }

  std::unique_ptr<TrainingProgram> compile_training(const Graph& graph, std::span<const float> parameters,
                                                    const Request& request) override {
    return make_training(*driver_, graph, parameters, with_precision(request));
  }

 private:
  std::unique_ptr<Driver> driver_;
  PinnedMemory pinned_{*driver_};
  ThreadPool threads_;
  Precision precision_;
  std::unique_ptr<BlasBackend> blas_ = make_blas(*driver_, precision_);
};

}  // namespace

std::unique_ptr<Backend> make_backend(std::unique_ptr<Driver> driver, int threads, Precision precision) {
  return std::make_unique<GpuBackend>(std::move(driver), threads, precision);
}

}  // namespace darkling::gpu
