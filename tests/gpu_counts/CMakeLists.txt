# The module finds the driver by this name, so the counter takes it, in a folder of its own.
add_library(counting_cuda SHARED runtime.cpp libraries.cpp)
target_include_directories(counting_cuda SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(counting_cuda PRIVATE descend_internals)
set_target_properties(counting_cuda PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# LD_LIBRARY_PATH must not put a real driver in its place.
target_link_options(counting_cuda INTERFACE LINKER:--disable-new-dtags)

# The real module's objects, as nvcc made them.
add_library(descend_cuda_counted MODULE $<TARGET_OBJECTS:descend_cuda>)
add_dependencies(descend_cuda_counted descend_cuda)
set_target_properties(descend_cuda_counted PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(descend_cuda_counted PRIVATE counting_cuda descend_internals)
target_link_options(descend_cuda_counted PRIVATE LINKER:-z,defs)

add_executable(gpu_counts default_fits_test.cpp)
target_link_libraries(gpu_counts PRIVATE counting_cuda descend descend_internals GTest::gtest_main)
add_dependencies(gpu_counts descend_cuda_counted)
descend_list_tests(gpu_counts gpu_counts)
