// The words in which CUDA differs from OpenCL. The driver defines GROUP, the threads in a block.
#define KERNEL extern "C" __global__ __launch_bounds__(GROUP)
#define FUNCTION static __device__ inline
#define RARE_FUNCTION static __device__ __noinline__
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define BARRIER __syncthreads()
#define GROUP_ID blockIdx.x
#define LANE threadIdx.x
#define ATOMIC_INC(counter) atomicAdd(counter, 1)
#define BITS_OF(value) __float_as_uint(value)
#define FLOAT_OF(bits) __uint_as_float(bits)
#define HIGH_PRODUCT(a, b) __umulhi(a, b)
#define WARP 32
#define SHUFFLE(value, reach) __shfl_xor_sync(0xffffffffu, value, reach)
typedef long long Index;

// In PTX, since cuda_fp16.h need not be on the machine.
#ifdef __CUDA_ARCH__
FUNCTION float from_half(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

FUNCTION unsigned short to_half(float value) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}
#endif
