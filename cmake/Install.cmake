# Every path in an installed tree is relative, so the tree can be moved.
if(SKBUILD)
  # A wheel keeps everything in the package's folder.
  set(library_folder descend)
  set(program_folder descend)
  set(program_to_library .)
else()
  include(GNUInstallDirs)
  set(library_folder ${CMAKE_INSTALL_LIBDIR})
  set(program_folder ${CMAKE_INSTALL_BINDIR})
  file(RELATIVE_PATH program_to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
endif()

install(TARGETS descend EXPORT descend DESTINATION ${library_folder})
install(TARGETS descend_program DESTINATION ${program_folder})
set_target_properties(descend_program PROPERTIES INSTALL_RPATH $ORIGIN/${program_to_library})
foreach(module descend_cuda descend_mpi)
  if(TARGET ${module})
    install(TARGETS ${module} DESTINATION ${library_folder})
  endif()
endforeach()
# The loader may not know the folders of the dependencies, such as the CUDA Toolkit's.
foreach(target descend descend_program descend_cuda descend_mpi)
  if(TARGET ${target})
    set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  endif()
endforeach()
if(SKBUILD)
  if(DESCEND_HAS_CUDA)
    # Where NVIDIA's wheels keep cuBLAS and cuSOLVER: from CUDA 13 on, and before it.
    set_target_properties(descend_cuda PROPERTIES INSTALL_RPATH
      "$ORIGIN/../nvidia/cu${CUDAToolkit_VERSION_MAJOR}/lib;$ORIGIN/../nvidia/cublas/lib;$ORIGIN/../nvidia/cusolver/lib")
  endif()
  return()
endif()

install(DIRECTORY include/descend TYPE INCLUDE)
target_include_directories(descend PUBLIC $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# The public headers need only the standard library, so the exported target is the whole package.
set(package_folder ${library_folder}/cmake/descend)
install(EXPORT descend NAMESPACE descend:: FILE descendConfig.cmake DESTINATION ${package_folder})
include(CMakePackageConfigHelpers)
write_basic_package_version_file(descendConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/descendConfigVersion.cmake DESTINATION ${package_folder})
