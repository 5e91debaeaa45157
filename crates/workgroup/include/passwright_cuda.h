/* Enough of CUDA for clang to compile kernels on a machine that has no CUDA:
 *
 *   clang-22 -x cuda --cuda-device-only -nocudainc -nocudalib --cuda-feature=+ptx80 \
 *     --cuda-gpu-arch=sm_80 -include passwright_cuda.h -O2 -S -emit-llvm k.cu
 *
 * It has the qualifiers, the built-in variables, vector types, barriers, warp functions, atomics,
 * printf and the common maths, each with every overload that NVIDIA's headers give it.
 * `__half` and `__nv_bfloat16` need NVIDIA's own headers.
 */
#ifndef PASSWRIGHT_CUDA_H
#define PASSWRIGHT_CUDA_H

#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define __align__(n) __attribute__((aligned(n)))

/* These come with clang. The first has threadIdx, blockIdx, blockDim, gridDim and warpSize. */
#include <__clang_cuda_builtin_vars.h>
#include <stddef.h>

#define PW_FN static __device__ __forceinline__
#define PW_ANY static __host__ __device__ __forceinline__

extern "C" __device__ int printf(const char *, ...);

/* `type` is T if the condition holds, and missing if not. */
template <bool, class T> struct pw_only_if {};
template <class T> struct pw_only_if<true, T> { typedef T type; };

/* Vector types */

#define PW_VECTORS(name, T)                                                    \
  struct name##1 { T x; };                                                     \
  struct __align__(2 * sizeof(T)) name##2 { T x, y; };                         \
  struct name##3 { T x, y, z; };                                               \
  struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
  PW_ANY name##1 make_##name##1(T x) { return {x}; }                           \
  PW_ANY name##2 make_##name##2(T x, T y) { return {x, y}; }                   \
  PW_ANY name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }           \
  PW_ANY name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
PW_VECTORS(char, signed char) PW_VECTORS(uchar, unsigned char)
PW_VECTORS(short, short) PW_VECTORS(ushort, unsigned short)
PW_VECTORS(int, int) PW_VECTORS(uint, unsigned)
PW_VECTORS(long, long) PW_VECTORS(ulong, unsigned long)
PW_VECTORS(longlong, long long) PW_VECTORS(ulonglong, unsigned long long)
PW_VECTORS(float, float) PW_VECTORS(double, double)

struct dim3 {
  unsigned x, y, z;
  __host__ __device__ constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1)
      : x(x), y(y), z(z) {}
  __host__ __device__ constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  __host__ __device__ constexpr operator uint3() const { return {x, y, z}; }
};

#define PW_COORDINATES(name)                                                                    \
  __device__ inline __cuda_builtin_##name##_t::operator dim3() const { return {x, y, z}; }      \
  __device__ inline __cuda_builtin_##name##_t::operator uint3() const { return {x, y, z}; }
PW_COORDINATES(threadIdx) PW_COORDINATES(blockIdx) PW_COORDINATES(blockDim) PW_COORDINATES(gridDim)

/* Barriers and fences. Clang itself knows __syncthreads. */

PW_FN int __syncthreads_count(int truth) { return __nvvm_bar0_popc(truth); }
PW_FN int __syncthreads_and(int truth) { return __nvvm_bar0_and(truth); }
PW_FN int __syncthreads_or(int truth) { return __nvvm_bar0_or(truth); }
PW_FN void __threadfence_block() { __nvvm_membar_cta(); }
PW_FN void __threadfence() { __nvvm_membar_gl(); }
PW_FN void __threadfence_system() { __nvvm_membar_sys(); }
PW_FN void __trap() { __builtin_trap(); }
template <class T> PW_FN T __ldg(const T *address) { return *address; }

/* Warps. The intrinsics are named directly, so that no --cuda-gpu-arch is too old for them. */

__device__ void pw_syncwarp(unsigned) __asm__("llvm.nvvm.bar.warp.sync");
__device__ bool pw_all(unsigned, bool) __asm__("llvm.nvvm.vote.all.sync");
__device__ bool pw_any(unsigned, bool) __asm__("llvm.nvvm.vote.any.sync");
__device__ unsigned pw_ballot(unsigned, bool) __asm__("llvm.nvvm.vote.ballot.sync");
__device__ unsigned pw_match(unsigned, int) __asm__("llvm.nvvm.match.any.sync.i32");
__device__ unsigned pw_match(unsigned, long long) __asm__("llvm.nvvm.match.any.sync.i64");
__device__ int pw_reduce_add(int, unsigned) __asm__("llvm.nvvm.redux.sync.add");
PW_FN void __syncwarp(unsigned mask = ~0u) { pw_syncwarp(mask); }
PW_FN int __all_sync(unsigned mask, int truth) { return pw_all(mask, truth); }
PW_FN int __any_sync(unsigned mask, int truth) { return pw_any(mask, truth); }
PW_FN unsigned __ballot_sync(unsigned mask, int truth) { return pw_ballot(mask, truth); }
PW_FN int __reduce_add_sync(unsigned mask, int value) { return pw_reduce_add(value, mask); }
PW_FN unsigned __reduce_add_sync(unsigned mask, unsigned value) { return pw_reduce_add(value, mask); }

#define PW_MATCH(T, Bits)                                          \
  PW_FN unsigned __match_any_sync(unsigned mask, T value) {        \
    return pw_match(mask, __builtin_bit_cast(Bits, value));        \
  }
PW_MATCH(int, int) PW_MATCH(unsigned, int) PW_MATCH(float, int) PW_MATCH(double, long long)
PW_MATCH(long, long long) PW_MATCH(unsigned long, long long)
PW_MATCH(long long, long long) PW_MATCH(unsigned long long, long long)

/* The overload for int makes narrower integers promote to it. */
#define PW_SHUFFLE(name, mode, last)                                                    \
  template <class T> PW_FN T pw##name(unsigned mask, T value, int by, int width) {      \
    static_assert(sizeof(T) <= 8, "a shuffle moves at most 8 bytes");                   \
    int low, high, limits = (warpSize - width) << 8 | last;                             \
    unsigned long long bits = 0;                                                        \
    __builtin_memcpy(&bits, &value, sizeof(T));                                         \
    low = __nvvm_shfl_sync_##mode##_i32(mask, bits, by, limits);                        \
    high = sizeof(T) > 4 ? __nvvm_shfl_sync_##mode##_i32(mask, bits >> 32, by, limits) : 0; \
    bits = (unsigned long long)high << 32 | (unsigned)low;                              \
    __builtin_memcpy(&value, &bits, sizeof(T));                                         \
    return value;                                                                       \
  }                                                                                     \
  PW_FN int name(unsigned mask, int value, int by, int width = warpSize) {              \
    return pw##name(mask, value, by, width);                                            \
  }                                                                                     \
  template <class T> PW_FN typename pw_only_if<sizeof(T) >= 4 || __is_class(T), T>::type \
  name(unsigned mask, T value, int by, int width = warpSize) {                          \
    return pw##name(mask, value, by, width);                                            \
  }
PW_SHUFFLE(__shfl_sync, idx, 31) PW_SHUFFLE(__shfl_up_sync, up, 0)
PW_SHUFFLE(__shfl_down_sync, down, 31) PW_SHUFFLE(__shfl_xor_sync, bfly, 31)

/* Atomics */

#define PW_ATOMIC(name, builtin, T) \
  PW_FN T name(T *address, T value) { return builtin(address, value, __ATOMIC_RELAXED); }
#define PW_ATOMIC_CAS(T)                                                                      \
  PW_FN T atomicCAS(T *address, T old, T value) {                                             \
    __atomic_compare_exchange_n(address, &old, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED); \
    return old;                                                                               \
  }
#define PW_ATOMICS(T)                                                                         \
  PW_ATOMIC(atomicAdd, __atomic_fetch_add, T) PW_ATOMIC(atomicSub, __atomic_fetch_sub, T)     \
  PW_ATOMIC(atomicMin, __atomic_fetch_min, T) PW_ATOMIC(atomicMax, __atomic_fetch_max, T)     \
  PW_ATOMIC(atomicAnd, __atomic_fetch_and, T) PW_ATOMIC(atomicOr, __atomic_fetch_or, T)       \
  PW_ATOMIC(atomicXor, __atomic_fetch_xor, T) PW_ATOMIC(atomicExch, __atomic_exchange_n, T)   \
  PW_ATOMIC_CAS(T)
PW_ATOMIC_CAS(unsigned short)
PW_ATOMICS(int) PW_ATOMICS(unsigned) PW_ATOMICS(long long) PW_ATOMICS(unsigned long long)
PW_ATOMIC(atomicAdd, __atomic_fetch_add, float) PW_ATOMIC(atomicAdd, __atomic_fetch_add, double)
PW_FN float atomicExch(float *address, float value) {
  return __builtin_bit_cast(float, atomicExch((int *)address, __builtin_bit_cast(int, value)));
}
/* Each element of a vector is added on its own, as on a GPU. */
PW_FN float2 atomicAdd(float2 *address, float2 value) {
  return {atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y)};
}
PW_FN float4 atomicAdd(float4 *address, float4 value) {
  return {atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y),
          atomicAdd(&address->z, value.z), atomicAdd(&address->w, value.w)};
}

/* Any plain type of 16 bytes with that alignment can be exchanged. */
#define PW_WIDE(T) typename pw_only_if<sizeof(T) == 16 && alignof(T) >= 16 && __is_trivially_copyable(T), T>::type
template <class T> PW_FN PW_WIDE(T) atomicCAS(T *address, T old, T value) {
  __int128 expected = __builtin_bit_cast(__int128, old), bits = __builtin_bit_cast(__int128, value);
  return __builtin_bit_cast(T, __sync_val_compare_and_swap((__int128 *)address, expected, bits));
}
template <class T> PW_FN PW_WIDE(T) atomicExch(T *address, T value) {
  return __builtin_bit_cast(T, __sync_swap((__int128 *)address, __builtin_bit_cast(__int128, value)));
}

PW_FN unsigned atomicInc(unsigned *address, unsigned top) { return __nvvm_atom_inc_gen_ui(address, top); }
PW_FN unsigned atomicDec(unsigned *address, unsigned top) { return __nvvm_atom_dec_gen_ui(address, top); }

/* Maths. PW_n(R, name, function, A...) defines `name` as libdevice's `function`. */

#define PW_1(R, name, function, A)            \
  extern "C" __device__ R __nv_##function(A); \
  PW_FN R name(A a) { return __nv_##function(a); }
#define PW_2(R, name, function, A, B)            \
  extern "C" __device__ R __nv_##function(A, B); \
  PW_FN R name(A a, B b) { return __nv_##function(a, b); }
#define PW_3(R, name, function, A, B, C)            \
  extern "C" __device__ R __nv_##function(A, B, C); \
  PW_FN R name(A a, B b, C c) { return __nv_##function(a, b, c); }

/* As in C++, a call with an integer, or with a float beside a double, computes in double precision. */
#define PW_IF_NUMBERS(R, A, B) typename pw_only_if<__is_arithmetic(A) && __is_arithmetic(B), R>::type

/* A function of doubles, its form with `f`, and its overloads for floats and for other numbers. */
#define PW_UNARY(name)                                                                                 \
  PW_1(double, name, name, double) PW_1(float, name##f, name##f, float) PW_1(float, name, name##f, float) \
  template <class A> PW_FN PW_IF_NUMBERS(double, A, A) name(A a) { return __nv_##name(a); }
#define PW_WITH(name, D, F) \
  PW_2(double, name, name, double, D) PW_2(float, name##f, name##f, float, F) PW_2(float, name, name##f, float, F)
#define PW_BINARY(name)         \
  PW_WITH(name, double, float)  \
  template <class A, class B> PW_FN PW_IF_NUMBERS(double, A, B) name(A a, B b) { return __nv_##name(a, b); }
PW_UNARY(acos) PW_UNARY(acosh) PW_UNARY(asin) PW_UNARY(asinh) PW_UNARY(atan) PW_UNARY(atanh)
PW_UNARY(cbrt) PW_UNARY(ceil) PW_UNARY(cos) PW_UNARY(cosh) PW_UNARY(cospi) PW_UNARY(erf)
PW_UNARY(erfc) PW_UNARY(erfcinv) PW_UNARY(erfinv) PW_UNARY(exp) PW_UNARY(exp10) PW_UNARY(exp2)
PW_UNARY(expm1) PW_UNARY(fabs) PW_UNARY(floor) PW_UNARY(lgamma) PW_UNARY(log) PW_UNARY(log10)
PW_UNARY(log1p) PW_UNARY(log2) PW_UNARY(logb) PW_UNARY(nearbyint) PW_UNARY(normcdf)
PW_UNARY(normcdfinv) PW_UNARY(rcbrt) PW_UNARY(rint) PW_UNARY(round) PW_UNARY(rsqrt) PW_UNARY(sin)
PW_UNARY(sinh) PW_UNARY(sinpi) PW_UNARY(sqrt) PW_UNARY(tan) PW_UNARY(tanh) PW_UNARY(tgamma)
PW_UNARY(trunc)
PW_BINARY(atan2) PW_BINARY(copysign) PW_BINARY(fdim) PW_BINARY(fmax) PW_BINARY(fmin) PW_BINARY(fmod)
PW_BINARY(hypot) PW_BINARY(nextafter) PW_BINARY(pow) PW_BINARY(remainder)
PW_WITH(ldexp, int, int) PW_WITH(frexp, int *, int *) PW_WITH(modf, double *, float *)
template <class A> PW_FN typename pw_only_if<__is_integral(A), double>::type ldexp(A a, int n) { return __nv_ldexp(a, n); }
template <class A> PW_FN typename pw_only_if<__is_integral(A), double>::type frexp(A a, int *n) { return __nv_frexp(a, n); }
PW_3(double, fma, fma, double, double, double) PW_3(float, fmaf, fmaf, float, float, float)
PW_3(float, fma, fmaf, float, float, float)
template <class A, class B, class C> PW_FN PW_IF_NUMBERS(PW_IF_NUMBERS(double, A, B), C, C) fma(A a, B b, C c) {
  return __nv_fma(a, b, c);
}
PW_3(void, sincos, sincosf, float, float *, float *)
PW_3(void, sincos, sincos, double, double *, double *) PW_3(void, sincosf, sincosf, float, float *, float *)

PW_1(float, __expf, fast_expf, float) PW_1(float, __logf, fast_logf, float)
PW_1(float, __log2f, fast_log2f, float) PW_1(float, __sinf, fast_sinf, float)
PW_1(float, __cosf, fast_cosf, float) PW_1(float, __saturatef, saturatef, float)
PW_2(float, __powf, fast_powf, float, float) PW_2(float, __fdividef, fast_fdividef, float, float)

/* Double precision has the nearest rounding only: a call that may ask for another is refused. */
enum cudaRoundMode { cudaRoundNearest, cudaRoundZero, cudaRoundPosInf, cudaRoundMinInf };
#define PW_FMA(mode) extern "C" __device__ double __nv_fma_##mode(double, double, double);
PW_FMA(rz) PW_FMA(ru) PW_FMA(rd)
PW_FN double fma(double a, double b, double c, cudaRoundMode mode) {
  if (mode == cudaRoundNearest) return fma(a, b, c);
  if (mode == cudaRoundZero) return __nv_fma_rz(a, b, c);
  return mode == cudaRoundPosInf ? __nv_fma_ru(a, b, c) : __nv_fma_rd(a, b, c);
}

#define PW_ROUNDED(mode)                                                        \
  PW_2(float, __fadd_##mode, fadd_##mode, float, float)                         \
  PW_2(float, __fsub_##mode, fsub_##mode, float, float)                         \
  PW_2(float, __fmul_##mode, fmul_##mode, float, float)                         \
  PW_2(float, __fdiv_##mode, fdiv_##mode, float, float)                         \
  PW_3(float, __fmaf_##mode, fmaf_##mode, float, float, float)                  \
  PW_1(float, __frcp_##mode, frcp_##mode, float)                                \
  PW_1(float, __fsqrt_##mode, fsqrt_##mode, float)                              \
  PW_1(int, __float2int_##mode, float2int_##mode, float)                        \
  PW_1(unsigned, __float2uint_##mode, float2uint_##mode, float)                 \
  PW_1(float, __int2float_##mode, int2float_##mode, int)                        \
  PW_1(float, __uint2float_##mode, uint2float_##mode, unsigned)                 \
  PW_1(float, __double2float_##mode, double2float_##mode, double)
PW_ROUNDED(rn) PW_ROUNDED(rz) PW_ROUNDED(ru) PW_ROUNDED(rd)

PW_1(int, __float_as_int, float_as_int, float) PW_1(unsigned, __float_as_uint, float_as_uint, float)
PW_1(float, __int_as_float, int_as_float, int) PW_1(float, __uint_as_float, uint_as_float, unsigned)
PW_1(long long, __double_as_longlong, double_as_longlong, double)
PW_1(double, __longlong_as_double, longlong_as_double, long long)
PW_1(int, __clz, clz, int) PW_1(int, __clzll, clzll, long long)
PW_1(int, __ffs, ffs, int) PW_1(int, __ffsll, ffsll, long long)
PW_1(int, __popc, popc, unsigned) PW_1(int, __popcll, popcll, unsigned long long)
PW_1(unsigned, __brev, brev, unsigned) PW_1(long long, llabs, llabs, long long)
PW_1(int, abs, abs, int) PW_1(long long, abs, llabs, long long)
PW_FN long abs(long x) { return llabs(x); }
PW_2(int, __mul24, mul24, int, int) PW_2(unsigned, __umul24, umul24, unsigned, unsigned)
PW_2(int, __mulhi, mulhi, int, int) PW_2(unsigned, __umulhi, umulhi, unsigned, unsigned)
PW_3(unsigned, __byte_perm, byte_perm, unsigned, unsigned, unsigned)

#define PW_FLOATS(T)                                           \
  PW_FN T abs(T x) { return fabs(x); }                         \
  PW_FN T min(T x, T y) { return fmin(x, y); }                 \
  PW_FN T max(T x, T y) { return fmax(x, y); }                 \
  PW_FN bool isnan(T x) { return __builtin_isnan(x); }         \
  PW_FN bool isinf(T x) { return __builtin_isinf(x); }         \
  PW_FN bool isfinite(T x) { return __builtin_isfinite(x); }
PW_FLOATS(float) PW_FLOATS(double)
template <class A> PW_FN PW_IF_NUMBERS(bool, A, A) isnan(A x) { return isnan((double)x); }
template <class A> PW_FN PW_IF_NUMBERS(bool, A, A) isinf(A x) { return isinf((double)x); }
template <class A> PW_FN PW_IF_NUMBERS(bool, A, A) isfinite(A x) { return isfinite((double)x); }

/* Mixed operands, such as an int and a threadIdx.x, meet in their common type. */
template <class A, class B> PW_FN auto min(A a, B b) -> decltype(a + b) { return b < a || a != a ? b : a; }
template <class A, class B> PW_FN auto max(A a, B b) -> decltype(a + b) { return a < b || a != a ? b : a; }

#endif
