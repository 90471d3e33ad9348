# A project of its own, against an installed descend:
#   cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build-examples
cmake_minimum_required(VERSION 3.22)
project(descend_examples LANGUAGES CXX)

find_package(descend 0.1 REQUIRED)
add_executable(regression regression.cpp)
target_link_libraries(regression PRIVATE descend::descend)

find_package(MPI QUIET COMPONENTS CXX)
if(MPI_CXX_FOUND)
  add_executable(distributed distributed.cpp)
  target_link_libraries(distributed PRIVATE descend::descend MPI::MPI_CXX)
endif()
