#include "devices/gpu/cuda/curand.hpp"

#include <curand.h>

namespace darkling::gpu::cuda {
namespace {

struct Curand {
  SharedLibrary library = load_toolkit_library("curand", kCurandVersion);
  DARKLING_IMPORT(library, curandCreateGenerator);
  DARKLING_IMPORT(library, curandDestroyGenerator);
  DARKLING_IMPORT(library, curandSetStream);
  DARKLING_IMPORT(library, curandSetPseudoRandomGeneratorSeed);
  DARKLING_IMPORT(library, curandGenerateUniform);

  static void call(const auto& function, auto... args) {
    // cuRAND has no function that names a status.
    if (const curandStatus_t status = function(args...); status != CURAND_STATUS_SUCCESS)
      fail("CUDA: {} failed with curandStatus {}", function.name, static_cast<int>(status));
  }
};

}  // namespace

void draw_with_curand(const Context& context, CUstream stream, Address to, Index count, std::uint64_t seed) {
  const Curand curand;
  // Philox starts at once from any seed, so each call can have a generator of its own.
  curandGenerator_t generator = nullptr;
  Curand::call(curand.curandCreateGenerator, &generator, CURAND_RNG_PSEUDO_PHILOX4_32_10);
  const auto owner = context.own(generator, curand.curandDestroyGenerator);
  Curand::call(curand.curandSetStream, generator, stream);
  Curand::call(curand.curandSetPseudoRandomGeneratorSeed, generator, seed);
  Curand::call(curand.curandGenerateUniform, generator, pointer_to(to), count);
  context.api.call(context.api.cuStreamSynchronize, stream);
}

}  // namespace darkling::gpu::cuda
