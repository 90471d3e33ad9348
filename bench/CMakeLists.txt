descend_require(libbenchmark-dev benchmark)

add_executable(descend_bench throughput.cpp bandwidth.cpp)
set_target_properties(descend_bench PROPERTIES UNITY_BUILD ${DESCEND_UNITY_BUILD})
target_link_libraries(descend_bench PRIVATE descend descend_internals benchmark::benchmark_main)
if(DESCEND_HAS_CUDA)
  target_sources(descend_bench PRIVATE gpu_bandwidth.cpp)
  target_link_libraries(descend_bench PRIVATE CUDA::cudart_static)
endif()
