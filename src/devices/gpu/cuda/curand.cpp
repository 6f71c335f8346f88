// Uniform random numbers by cuRAND.
#include <curand.h>

#include "devices/gpu/cuda/libraries.hpp"

namespace darkling::gpu::cuda {

void draw_with_curand(const Context& context, CUstream stream, Address to, Index count, std::uint64_t seed) {
  const SharedLibrary library = load_toolkit_library("curand", kCurandVersion);
  DARKLING_IMPORT(library, curandCreateGenerator);
  DARKLING_IMPORT(library, curandDestroyGenerator);
  DARKLING_IMPORT(library, curandSetStream);
  DARKLING_IMPORT(library, curandSetPseudoRandomGeneratorSeed);
  DARKLING_IMPORT(library, curandGenerateUniform);
  const auto call = [](const auto& function, auto... args) {
    // cuRAND has no function that names a status.
    if (const curandStatus_t status = function(args...); status != CURAND_STATUS_SUCCESS)
      fail("CUDA: {} failed with curandStatus {}", function.name, static_cast<int>(status));
  };
  // Philox starts at once from any seed, so each call can have a generator of its own.
  curandGenerator_t generator = nullptr;
  call(curandCreateGenerator, &generator, CURAND_RNG_PSEUDO_PHILOX4_32_10);
  const auto owner = context.own(generator, curandDestroyGenerator);
  call(curandSetStream, generator, stream);
  call(curandSetPseudoRandomGeneratorSeed, generator, seed);
  call(curandGenerateUniform, generator, pointer_to(to), count);
  context.api.call(context.api.cuStreamSynchronize, stream);
}

}  // namespace darkling::gpu::cuda
