// cuBLAS and cuSOLVER. No argument matters to a count, so their headers are left out.

#include "counts.hpp"

#define DESCEND_LAUNCHES(name)         \
  extern "C" int name() {              \
    descend::counting::count_launch(); \
    return 0;                          \
  }

#define DESCEND_SUCCEEDS(name) \
  extern "C" int name() { return 0; }

#define DESCEND_MAKES_HANDLE(name)     \
  extern "C" int name(void** handle) { \
    *handle = handle;                  \
    return 0;                          \
  }

DESCEND_MAKES_HANDLE(cublasCreate_v2)
DESCEND_SUCCEEDS(cublasDestroy_v2)
DESCEND_SUCCEEDS(cublasSetStream_v2)
DESCEND_LAUNCHES(cublasGemmEx)
DESCEND_LAUNCHES(cublasSgemv_v2)
DESCEND_LAUNCHES(cublasDgemv_v2)
DESCEND_LAUNCHES(cublasSgemm_v2)
DESCEND_LAUNCHES(cublasDgemm_v2)
DESCEND_LAUNCHES(cublasDtrsm_v2)
extern "C" const char* cublasGetStatusString() { return ""; }

DESCEND_MAKES_HANDLE(cusolverDnCreate)
DESCEND_SUCCEEDS(cusolverDnDestroy)
DESCEND_SUCCEEDS(cusolverDnSetStream)
DESCEND_SUCCEEDS(cusolverDnDpotrf_bufferSize)
DESCEND_LAUNCHES(cusolverDnDpotrf)
