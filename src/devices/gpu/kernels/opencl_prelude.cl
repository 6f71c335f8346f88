// The words in which OpenCL differs from CUDA. The driver defines GROUP, the threads in a group.
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
#define FUNCTION static inline
#define GLOBAL __global
#define LOCAL __local
#define SHARED __local
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define GROUP_ID ((unsigned)get_group_id(0))
#define LANE ((unsigned)get_local_id(0))
#define ATOMIC_INC(counter) atomic_inc(counter)
#define BITS_OF(value) as_uint(value)
#define FLOAT_OF(bits) as_float(bits)
// These two need no extension.
#define LOAD_HALF(data, place) vload_half((size_t)(place), (GLOBAL const half*)(data))
#define STORE_HALF(data, place, value) vstore_half_rte(value, (size_t)(place), (GLOBAL half*)(data))
typedef long Index;
