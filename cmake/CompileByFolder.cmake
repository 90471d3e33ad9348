# With DESCEND_UNITY_BUILD, compiles each folder of a target's C++ sources as one unit: most of the
# compiler's time goes into headers. Names local to a file must therefore differ within a folder.
function(descend_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${DESCEND_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
