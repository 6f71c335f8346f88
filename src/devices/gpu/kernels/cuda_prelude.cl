// The words in which CUDA differs from OpenCL. The driver defines GROUP, the threads in a block.
#define KERNEL extern "C" __global__ __launch_bounds__(GROUP)
#define FUNCTION static __device__ inline
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define BARRIER __syncthreads()
#define GROUP_ID blockIdx.x
#define LANE threadIdx.x
typedef long long Index;
