/* GP_MATH starts a function that compiles as C and as CUDA, and is always inlined. */
#ifndef GP_KERNELS_BASE_HOST_DEVICE_H
#define GP_KERNELS_BASE_HOST_DEVICE_H

#ifdef __CUDACC__
#define GP_MATH static __host__ __device__ __forceinline__
#else
#define GP_MATH static inline __attribute__((always_inline))
#endif

/* The same for one that is too large to inline at each call. */
#ifdef __CUDACC__
#define GP_SUBROUTINE [[maybe_unused]] static __host__ __device__ __noinline__
#else
#define GP_SUBROUTINE static __attribute__((noinline, unused))
#endif

/* Loops of a constant length must vanish, or their arrays would not stay in registers. */
#ifdef __CUDA_ARCH__
#define GP_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define GP_UNROLL
#else
#define GP_UNROLL _Pragma("GCC unroll 8")
#endif

/* For a loop over the lanes of one short vector. A host's compiler would otherwise unroll it first,
 * and then not see the vector. */
#ifdef __CUDACC__
#define GP_LANES GP_UNROLL
#else
#define GP_LANES _Pragma("GCC unroll 1")
#endif

#endif
