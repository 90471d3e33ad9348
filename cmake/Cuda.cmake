# The CUDA back end is a module that the library loads on first use: linking cuBLAS directly would
# slow every start, and stop the program from starting where cuBLAS is missing.
set(DESCEND_HAS_CUDA OFF)
if(DESCEND_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    find_package(CUDAToolkit 12 QUIET)
  endif()
endif()
if(NOT DESCEND_CUDA OR NOT CUDAToolkit_FOUND)
  message(STATUS "No CUDA Toolkit (12 or later) in use: building the CPU back ends only")
  return()
endif()
set(DESCEND_HAS_CUDA ON)

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 86-real 89-real 90)
endif()
enable_language(CUDA)
# CMake before 3.25.2 does not know nvcc's flag for C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA_STANDARD 20)

file(GLOB DESCEND_KERNEL_SOURCES CONFIGURE_DEPENDS kernels/*.cu)
file(GLOB DESCEND_CUDA_HOST_SOURCES CONFIGURE_DEPENDS src/backends/cuda/*.cpp)
add_library(descend_kernel_options INTERFACE)
target_include_directories(descend_kernel_options INTERFACE ${PROJECT_SOURCE_DIR}/kernels/platform)
target_compile_options(descend_kernel_options INTERFACE
  "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>")
add_library(descend_cuda MODULE ${DESCEND_KERNEL_SOURCES} ${DESCEND_CUDA_HOST_SOURCES})
descend_compile_by_folder(descend_cuda)
target_link_libraries(descend_cuda PRIVATE descend_internals descend_kernel_options
  CUDA::cublas CUDA::cusolver CUDA::cudart_static ${CMAKE_DL_LIBS})
set_target_properties(descend_cuda PROPERTIES CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)
