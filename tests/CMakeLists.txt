descend_require(libgmock-dev GTest CONFIG)
descend_require(librapidcheck-dev rapidcheck)
include(GoogleTest)

set(sanitizer_flags -fsanitize=address,undefined -fno-sanitize-recover=all)

# ctest sees each test on its own, so one that skips shows as skipped.
function(descend_list_tests program prefix)
  gtest_discover_tests(${program} TEST_PREFIX ${prefix}.
    DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES ${ARGN}
    PROPERTIES ENVIRONMENT RC_PARAMS=seed=1)
endfunction()

# What every test is compiled with.
add_library(test_support INTERFACE)
target_include_directories(test_support INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(test_support INTERFACE -O0)
file(RELATIVE_PATH source_from_build ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR})
target_compile_definitions(test_support INTERFACE DESCEND_SOURCE_FROM_BUILD="${source_from_build}"
  $<$<BOOL:${DESCEND_HAS_CUDA}>:DESCEND_HAS_EMULATOR>)
target_link_libraries(test_support INTERFACE descend_internals GTest::gmock_main rapidcheck)

# One program a folder, and for a unity build one unit: most of a test file's compile time goes
# into the libraries' headers.
function(descend_compile_tests target folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/*_test.cpp)
  add_library(${target} OBJECT ${sources})
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${DESCEND_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(${target} PUBLIC test_support ${ARGN})
endfunction()

function(descend_add_tests folder)
  descend_compile_tests(${folder}_test_objects ${folder} ${ARGN})
  add_executable(${folder}_tests)
  target_link_libraries(${folder}_tests PRIVATE ${folder}_test_objects descend)
  add_dependencies(${folder}_tests descend_program)
  if(DESCEND_HAS_CUDA)
    add_dependencies(${folder}_tests descend_cuda_emulated)
  endif()
  descend_list_tests(${folder}_tests ${folder})
endfunction()

descend_add_tests(data Boost::iostreams)
descend_add_tests(backends hwy::hwy ${CMAKE_DL_LIBS} $<$<BOOL:${DESCEND_HAS_CUDA}>:CUDA::cudart_static>)
descend_add_tests(train Eigen3::Eigen)
foreach(folder base math linalg options solvers cli sweep report)
  descend_add_tests(${folder})
endforeach()

# The library once more under ASan and UBSan, with the tests of its readers, SIMD and threads. Only
# the tests that hold much of its inline code are compiled again.
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)  # Or clang-tidy would read these twice.
descend_add_library(descend_sanitized)
descend_compile_by_folder(descend_sanitized)
descend_compile_tests(sanitized_data_test_objects data Boost::iostreams)
descend_compile_tests(sanitized_math_test_objects math)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# -Og compiles in two thirds of the time, but leaves SIMD code too slow to test.
target_compile_options(descend_sanitized PRIVATE -Og -g1)
set_source_files_properties(${DESCEND_SIMD_SOURCES} PROPERTIES COMPILE_OPTIONS -O1)
foreach(target descend_sanitized sanitized_data_test_objects sanitized_math_test_objects)
  target_compile_options(${target} PRIVATE ${sanitizer_flags})
endforeach()
target_link_options(descend_sanitized PUBLIC ${sanitizer_flags})
add_executable(sanitized_tests)
target_link_libraries(sanitized_tests PRIVATE sanitized_data_test_objects sanitized_math_test_objects
  base_test_objects backends_test_objects solvers_test_objects train_test_objects sweep_test_objects descend_sanitized)
# The CUDA module has sanitized builds of its own, and the long fits reach no other code. verify's
# grid runs once for each instruction set.
set(long_fits "Optimum.*:AdaptiveOptimizers.ComeNear*:Variants.Momentum*:RateSearch.FindsWhat*")
descend_list_tests(sanitized_tests sanitized
  TEST_FILTER "-*/emulator*:*/gpu*:SweepCommand.*:AnyShape.PassesTheWhole*:${long_fits}")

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

if(DESCEND_HAS_CUDA)
  add_subdirectory(emulator)
  add_subdirectory(compiled_kernels)
  add_subdirectory(gpu_counts)
else()
  add_test(NAME emulator COMMAND ${CMAKE_COMMAND} -E echo "built without the CUDA Toolkit")
  set_tests_properties(emulator PROPERTIES SKIP_REGULAR_EXPRESSION without)
endif()

# scripts/fuzz.sh runs these with libFuzzer. Here they are only kept building.
foreach(parser table libsvm npy arrays cell)
  add_library(${parser}_fuzz MODULE fuzz/${parser}_fuzz.cpp)
  target_link_libraries(${parser}_fuzz PRIVATE descend descend_internals)
  target_link_options(${parser}_fuzz PRIVATE -Wl,--no-undefined)
endforeach()
