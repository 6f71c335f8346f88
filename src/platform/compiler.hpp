// What compilers spell differently. GCC and Clang are tried; MSVC is not.
#pragma once

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>

#define DARKLING_UNROLL
#define DARKLING_INLINE [[msvc::forceinline]]
#define DARKLING_PREFETCH(address) _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T1)
#define DARKLING_OPAQUE(value)
#define DARKLING_INSTRUCTION(intrinsics, ...) intrinsics
#else

/// Arrays of vectors stay in registers only if the loops over them are unrolled.
#define DARKLING_UNROLL _Pragma("GCC unroll 32")
#define DARKLING_INLINE __attribute__((always_inline))
/// Into the second-level cache.
#define DARKLING_PREFETCH(address) __builtin_prefetch(address, 0, 2)
/// Hides from the optimiser where a value came from.
#define DARKLING_OPAQUE(value) asm volatile("" : "+r"(value))
/// One step, as intrinsics and then as assembly. GCC and Clang would need a compilation target for each extension whose
/// intrinsics are used, and MSVC has no assembly.
#define DARKLING_INSTRUCTION(intrinsics, ...) asm(__VA_ARGS__)
#endif
