cmake_minimum_required(VERSION 3.22)
project(descend VERSION 0.1.0 LANGUAGES C CXX)

option(DESCEND_CUDA "Build the CUDA module, if the CUDA Toolkit is found" ON)
option(DESCEND_TESTS "Build the tests and the emulator" OFF)
option(DESCEND_BENCHMARKS "Build the benchmarks" OFF)
option(DESCEND_PYTHON "Build the Python package, in python/ under the build folder" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Werror=switch;-Wno-missing-field-initializers;-fno-math-errno>"
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-trapping-math;-fno-semantic-interposition>")

include(cmake/Dependencies.cmake)
include(cmake/CompileByFolder.cmake)
include(cmake/Cuda.cmake)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "/src/(cli|backends/cuda)/[^/]*$")
add_library(descend SHARED ${library_sources})
# The kernels keep arrays of vectors, which SVE's sizeless types do not allow.
target_compile_definitions(descend PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
descend_compile_by_folder(descend)
# Highway compiles these once for each instruction set, by including them again. Eigen has
# settings of its own.
set_source_files_properties(src/backends/cpu/dense_kernels.cpp src/backends/cpu/linear_algebra.cpp
  src/backends/cpu/row_window.cpp src/prepare/decompositions.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_library(descend::descend ALIAS descend)
target_compile_features(descend PUBLIC cxx_std_20)
target_include_directories(descend PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(descend PRIVATE descend_internals hwy::hwy Eigen3::Eigen
  FastFloat::fast_float Boost::headers ZLIB::ZLIB ${CMAKE_DL_LIBS})

file(GLOB program_sources CONFIGURE_DEPENDS src/cli/*.cpp)
add_library(descend_cli OBJECT ${program_sources})
target_link_libraries(descend_cli PUBLIC descend descend_internals CLI11::CLI11)
target_compile_options(descend_cli PRIVATE -O1)  # Nothing in it is hot.
descend_compile_by_folder(descend_cli)
set_source_files_properties(src/cli/arguments.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_executable(descend_program)
target_link_libraries(descend_program PRIVATE descend_cli)
set_target_properties(descend_program PROPERTIES OUTPUT_NAME descend)

include(cmake/Install.cmake)
if(DESCEND_PYTHON)
  add_subdirectory(python)
endif()
if(DESCEND_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_test(NAME install
    COMMAND ${PROJECT_SOURCE_DIR}/tests/install/check.sh ${PROJECT_BINARY_DIR} ${DESCEND_HAS_CUDA})
endif()
if(DESCEND_BENCHMARKS)
  add_subdirectory(bench)
endif()
