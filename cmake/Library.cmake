# Eigen's routines, once for each instruction set. The plainest comes first: where both hold a copy
# of some inline function, the linker keeps that one.
function(descend_add_linalg name)
  add_library(linalg_${name} OBJECT src/linalg/eigen_routines.cpp)
  target_include_directories(linalg_${name} PRIVATE src)
  target_link_libraries(linalg_${name} PRIVATE Eigen3::Eigen)
  target_compile_definitions(linalg_${name} PRIVATE
    DESCEND_ROUTINES=${name}_routines Eigen=descend_eigen_${name})
  target_compile_options(linalg_${name} PRIVATE ${ARGN})
  set_target_properties(linalg_${name} PROPERTIES VISIBILITY_INLINES_HIDDEN ON)
  set(DESCEND_LINALG ${DESCEND_LINALG} linalg_${name} PARENT_SCOPE)
endfunction()
descend_add_linalg(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  descend_add_linalg(avx2 -mavx2 -mfma)
endif()

file(GLOB_RECURSE DESCEND_LIBRARY_SOURCES CONFIGURE_DEPENDS src/*.cpp)
list(FILTER DESCEND_LIBRARY_SOURCES EXCLUDE
  REGEX "/src/(cli/[^/]*|backends/cuda/[^/]*|ranks/mpi/[^/]*|linalg/eigen_routines.cpp)$")

# Highway compiles these once for each instruction set, by including them again.
set(DESCEND_SIMD_SOURCES simd/decisions simd/packed_weights
  simd/column_kernels prepare/sparse_view simd/row_products simd/single_rows
  simd/logistic solvers/dual/softmax_rows
  backends/cpu/sparse_products backends/cpu/tile_products backends/cpu/tile_terms
  backends/cpu/steps/dense_kernels backends/cpu/steps/row_window)
list(TRANSFORM DESCEND_SIMD_SOURCES REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0.cpp")

# The tests build it once more, with sanitizers.
function(descend_add_library target)
  add_library(${target} SHARED ${DESCEND_LIBRARY_SOURCES})
  # The kernels keep arrays of vectors, which SVE's sizeless types do not allow.
  target_compile_definitions(${target} PRIVATE
    "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
  set_source_files_properties(${DESCEND_SIMD_SOURCES} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${target} PRIVATE ${DESCEND_LINALG} descend_internals hwy::hwy
    FastFloat::fast_float Boost::headers ZLIB::ZLIB ${UTF8PROC_LIBRARY} ${CCTZ_LIBRARY}
    ${ZIP_LIBRARY} ${CMAKE_DL_LIBS})
  target_include_directories(${target} PRIVATE ${UTF8PROC_INCLUDE_DIR} ${ZIP_INCLUDE_DIR})
endfunction()
