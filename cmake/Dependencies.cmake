# Finds a CMake package, or stops and names the Debian package that holds it.
macro(descend_require debian_package name)
  find_package(${name} QUIET ${ARGN})
  if(NOT ${name}_FOUND)
    message(FATAL_ERROR "${name} is missing. On Debian or Ubuntu: apt-get install ${debian_package}")
  endif()
endmacro()

descend_require(libhwy-dev hwy)
descend_require(libfmt-dev fmt)
descend_require(libcli11-dev CLI11)
descend_require(nlohmann-json3-dev nlohmann_json)
descend_require(libfast-float-dev FastFloat)
descend_require(libeigen3-dev Eigen3 NO_MODULE)
descend_require(libboost-dev Boost CONFIG)
if(DESCEND_TESTS)
  descend_require(libboost-iostreams-dev Boost CONFIG COMPONENTS iostreams)
endif()
descend_require(libcereal-dev cereal CONFIG)
descend_require(zlib1g-dev ZLIB)
descend_require(libzstd-dev zstd CONFIG)
descend_require(g++ Threads)

find_path(RANDOM123_INCLUDE_DIR Random123/philox.h)
if(NOT RANDOM123_INCLUDE_DIR)
  message(FATAL_ERROR "Random123 is missing. On Debian or Ubuntu: apt-get install librandom123-dev")
endif()

find_path(XXHASH_INCLUDE_DIR xxhash.h)
if(NOT XXHASH_INCLUDE_DIR)
  message(FATAL_ERROR "xxHash is missing. On Debian or Ubuntu: apt-get install libxxhash-dev")
endif()
find_library(UTF8PROC_LIBRARY utf8proc)
find_path(UTF8PROC_INCLUDE_DIR utf8proc.h)
if(NOT UTF8PROC_LIBRARY OR NOT UTF8PROC_INCLUDE_DIR)
  message(FATAL_ERROR "utf8proc is missing. On Debian or Ubuntu: apt-get install libutf8proc-dev")
endif()

# What code that includes headers from src/ needs.
add_library(descend_internals INTERFACE)
target_include_directories(descend_internals INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/kernels
  ${RANDOM123_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
target_compile_definitions(descend_internals INTERFACE DESCEND_VERSION="${PROJECT_VERSION}")
target_link_libraries(descend_internals INTERFACE
  cereal::cereal fmt::fmt nlohmann_json::nlohmann_json Threads::Threads zstd::libzstd_shared)
