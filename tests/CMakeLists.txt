descend_require(libgmock-dev GTest CONFIG)
descend_require(librapidcheck-dev rapidcheck)

# One program a folder, each compiled as a single unit: most of a test file's compile time goes
# into the libraries' headers.
function(descend_add_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/*_test.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${folder}_tests ${sources})
  set_target_properties(${folder}_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${folder}_tests PRIVATE -O0)
  target_include_directories(${folder}_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(${folder}_tests PRIVATE DESCEND_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
    DESCEND_PROGRAM="$<TARGET_FILE:descend_program>")
  add_dependencies(${folder}_tests descend_program)
  if(DESCEND_HAS_CUDA)
    target_compile_definitions(${folder}_tests PRIVATE
      DESCEND_EMULATED_MODULE="$<TARGET_FILE:descend_cuda_emulated>")
    add_dependencies(${folder}_tests descend_cuda_emulated)
  endif()
  target_link_libraries(${folder}_tests PRIVATE
    descend descend_internals GTest::gmock_main rapidcheck ${ARGN})
  add_test(NAME ${folder} COMMAND ${folder}_tests --gtest_brief=1)
  set_tests_properties(${folder} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1;OMP_WAIT_POLICY=passive")
endfunction()

descend_add_tests(data Boost::iostreams)
descend_add_tests(backends hwy::hwy ${CMAKE_DL_LIBS})
if(DESCEND_HAS_CUDA)
  target_link_libraries(backends_tests PRIVATE CUDA::cudart_static)
endif()
descend_add_tests(train Eigen3::Eigen)
foreach(folder math cli sweep report)
  descend_add_tests(${folder})
endforeach()

add_library(faulty_module MODULE support/faulty_module.cpp)
target_link_libraries(faulty_module PRIVATE descend descend_internals)

# A module that needs a cuBLAS which no machine has.
file(CONFIGURE OUTPUT empty.c CONTENT "int nothing;")
add_library(absent_cublas SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
set_target_properties(absent_cublas PROPERTIES NO_SONAME ON)
target_link_options(absent_cublas PRIVATE LINKER:-soname,libcublas.so.0)
add_library(module_without_cublas MODULE ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
target_link_libraries(module_without_cublas PRIVATE -Wl,--no-as-needed absent_cublas)

add_dependencies(cli_tests faulty_module module_without_cublas)
target_compile_definitions(cli_tests PRIVATE
  DESCEND_FAULTY_MODULE="$<TARGET_FILE:faulty_module>"
  DESCEND_MODULE_WITHOUT_CUBLAS="$<TARGET_FILE:module_without_cublas>")

if(DESCEND_HAS_CUDA)
  add_subdirectory(emulator)
endif()
