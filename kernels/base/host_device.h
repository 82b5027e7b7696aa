/* GP_MATH starts a function that compiles as C and as CUDA, and is always inlined. */
#ifndef GP_KERNELS_BASE_HOST_DEVICE_H
#define GP_KERNELS_BASE_HOST_DEVICE_H

#ifdef __CUDACC__
#define GP_MATH static __host__ __device__ __forceinline__
#else
#define GP_MATH static inline __attribute__((always_inline))
#endif

/* Loops of a constant length must vanish, or their arrays would not stay in registers. */
#ifdef __CUDA_ARCH__
#define GP_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define GP_UNROLL
#else
#define GP_UNROLL _Pragma("GCC unroll 8")
#endif

#endif
