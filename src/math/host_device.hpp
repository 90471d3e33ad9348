#pragma once

// The only differences between nvcc and the host compiler that the sources spell out. The rest is
// in <cuda_platform.cuh>, of which the GPU build and the emulator each have their own.
#ifdef __CUDACC__
#define DESCEND_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define DESCEND_HOST_DEVICE __attribute__((always_inline)) inline
#endif

// For a loop over a GPU's memory, which needs several loads in flight.
#ifdef __CUDA_ARCH__
#define DESCEND_UNROLL _Pragma("unroll 8")
#else
#define DESCEND_UNROLL
#endif
