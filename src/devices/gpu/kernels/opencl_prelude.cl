// The words in which OpenCL differs from CUDA. The driver defines GROUP, the threads in a group.
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
#define FUNCTION static inline
#define RARE_FUNCTION static
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define GROUP_ID ((unsigned)get_group_id(0))
#define LANE ((unsigned)get_local_id(0))
#define ATOMIC_INC(counter) atomic_inc(counter)
#define BITS_OF(value) as_uint(value)
#define FLOAT_OF(bits) as_float(bits)
#define HIGH_PRODUCT(a, b) mul_hi(a, b)
// Threads can exchange values only through local memory.
#define WARP 1
#define SHUFFLE(value, reach) 0
typedef long Index;

// These two need no extension.
FUNCTION float from_half(unsigned short bits) { return vload_half(0, (const half*)&bits); }

FUNCTION unsigned short to_half(float value) {
  unsigned short bits;
  vstore_half_rte(value, 0, (half*)&bits);
  return bits;
}
