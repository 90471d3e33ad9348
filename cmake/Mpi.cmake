# The MPI module, if MPI is found. Nothing else links MPI, so descend runs where it is missing.
if(DESCEND_MPI)
  find_package(MPI QUIET COMPONENTS C)
endif()
if(NOT DESCEND_MPI OR NOT MPI_C_FOUND)
  message(STATUS "Building without MPI, so --distributed will not work")
  return()
endif()

add_library(descend_mpi MODULE src/ranks/mpi/module.cpp)
target_link_libraries(descend_mpi PRIVATE descend_internals MPI::MPI_C)
# It uses only the C interface.
target_compile_definitions(descend_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
