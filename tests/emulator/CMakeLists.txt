descend_require(libboost-context-dev Boost CONFIG COMPONENTS context)
find_library(OPENBLAS_LIBRARY openblas)
if(NOT OPENBLAS_LIBRARY)
  message(FATAL_ERROR "OpenBLAS is missing. On Debian or Ubuntu: apt-get install libopenblas-dev")
endif()

set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# The emulator. It is never instrumented, so all three builds share it.
file(GLOB emulator_sources CONFIGURE_DEPENDS api/*.cpp device/*.cpp)
add_library(cuda_emulator OBJECT ${emulator_sources})
target_include_directories(cuda_emulator PUBLIC . platform ${PROJECT_SOURCE_DIR}/kernels)
list(TRANSFORM CUDAToolkit_INCLUDE_DIRS APPEND /cccl OUTPUT_VARIABLE thrust_include_dirs)
target_include_directories(cuda_emulator SYSTEM PUBLIC
  ${CUDAToolkit_INCLUDE_DIRS} ${thrust_include_dirs})
target_compile_definitions(cuda_emulator INTERFACE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
target_compile_options(cuda_emulator
  PRIVATE -O2 -fno-builtin-memcpy  # The sanitizers check calls to memcpy, but not inlined ones.
  INTERFACE -fno-strict-aliasing -Wno-unknown-pragmas)
target_link_libraries(cuda_emulator PUBLIC Boost::context ${OPENBLAS_LIBRARY})

set_source_files_properties(${DESCEND_KERNEL_SOURCES} PROPERTIES LANGUAGE CXX)
# Headers take most of the host code's compile time, so each module compiles it as one unit.
set_source_files_properties(${DESCEND_CUDA_HOST_SOURCES} PROPERTIES UNITY_GROUP host)

add_library(planted_faults_test OBJECT self_tests/planted_faults_test.cpp)
target_compile_options(planted_faults_test PRIVATE -O0)
target_link_libraries(planted_faults_test PUBLIC cuda_emulator GTest::gmock_main)

# The module, compiled with the flags after its name.
function(descend_add_emulated_module module)
  add_library(${module} MODULE ${DESCEND_KERNEL_SOURCES} ${DESCEND_CUDA_HOST_SOURCES})
  set_target_properties(${module} PROPERTIES UNITY_BUILD ${DESCEND_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  target_link_libraries(${module} PRIVATE cuda_emulator descend_internals)
  target_compile_options(${module} PRIVATE ${ARGN})
  # A CUDA call that the emulator lacks fails the link. Its signal handler must outlive dlclose.
  target_link_options(${module} PRIVATE LINKER:-z,defs,-z,nodelete,-Bsymbolic ${ARGN})
endfunction()

# The module and the test of planted faults, both compiled with the flags after `suffix`.
function(descend_add_emulated_build suffix)
  descend_add_emulated_module(descend_cuda_emulated${suffix} ${ARGN})
  set(faults emulator_faults${suffix}_tests)
  add_executable(${faults} self_tests/planted_faults.cpp)
  target_link_libraries(${faults} PRIVATE planted_faults_test cuda_emulator)
  descend_list_tests(${faults} emulator_faults${suffix})
  target_compile_options(${faults} PRIVATE ${ARGN})
  target_link_options(${faults} PRIVATE ${ARGN})
endfunction()

# A sanitizer's runtime must be in the program before the module loads, so the program's objects
# are linked once more.
function(descend_add_sanitized_build name)
  set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)  # Or clang-tidy would read each kernel three times.
  descend_add_emulated_build(_${name} -O1 -g1 ${ARGN})
  if(NOT TARGET descend_cli)
    return()
  endif()
  add_executable(descend_${name})
  target_link_libraries(descend_${name} PRIVATE descend_cli)
  target_link_options(descend_${name} PRIVATE ${ARGN})
  add_dependencies(descend_${name} descend_cuda_emulated_${name})
  add_test(NAME verify_${name} COMMAND descend_${name} verify --device cuda --quick --threads 1)
  set(environment DESCEND_CUDA_MODULE=$<TARGET_FILE:descend_cuda_emulated_${name}>
    TSAN_OPTIONS=halt_on_error=1 OPENBLAS_NUM_THREADS=1 XDG_CACHE_HOME=/dev/null)
  set_tests_properties(verify_${name} PROPERTIES ENVIRONMENT "${environment}")
endfunction()

descend_add_emulated_build("" -O2)
# Thrust forms references from null pointers to its tag types.
descend_add_sanitized_build(asan ${sanitizer_flags} -fno-sanitize=null)
# TSan takes about 1 MB for each resident CUDA thread, so its cases must stay small.
descend_add_sanitized_build(tsan -fsanitize=thread)

# The other tests have an H100's limits on a few SMs, and one order of the threads.
function(descend_verify_on name module)
  add_test(NAME verify_${name} COMMAND descend_program verify --device cuda)
  list(TRANSFORM ARGN PREPEND DESCEND_EMULATOR_ OUTPUT_VARIABLE environment)
  list(APPEND environment DESCEND_CUDA_MODULE=$<TARGET_FILE:${module}> XDG_CACHE_HOME=/dev/null)
  set_tests_properties(verify_${name} PROPERTIES ENVIRONMENT "${environment}")
endfunction()
descend_verify_on(a100 descend_cuda_emulated CARD=a100 ORDER=forward)
descend_verify_on(rtx4090 descend_cuda_emulated CARD=rtx4090 ORDER=reverse)
descend_verify_on(t4 descend_cuda_emulated CARD=t4 ORDER=random:2)

# nvcc fuses multiplications with additions. So does g++, where the instruction set has that.
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(fusing -mfma)
endif()
descend_add_emulated_module(descend_cuda_emulated_fma -O2 -ffp-contract=fast ${fusing})
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
descend_verify_on(whole_h100_with_fma descend_cuda_emulated_fma SMS=132)

add_executable(emulator_tests
  self_tests/cublas_test.cpp self_tests/kernel_test.cpp self_tests/runtime_test.cpp)
set_target_properties(emulator_tests PROPERTIES UNITY_BUILD ${DESCEND_UNITY_BUILD})
target_compile_options(emulator_tests PRIVATE -O0)
target_link_libraries(emulator_tests PRIVATE cuda_emulator GTest::gmock_main)
descend_list_tests(emulator_tests emulator)
