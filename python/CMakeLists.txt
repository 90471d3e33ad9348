descend_require(python3-dev Python 3.10 COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG QUIET)
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "nanobind is missing. Run: ${Python_EXECUTABLE} -m pip install nanobind")
endif()

file(GLOB binding_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/binding/*.cpp)
nanobind_add_module(descend_python NOMINSIZE NB_SUPPRESS_WARNINGS ${binding_sources})
descend_compile_by_folder(descend_python)
target_compile_options(descend_python PRIVATE -O1)  # The work is done in the library.
target_link_libraries(descend_python PRIVATE descend descend_internals)
set(package ${CMAKE_CURRENT_BINARY_DIR}/descend)
set_target_properties(descend_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)
# An RPATH, because a RUNPATH would hide the interpreter's own RPATH. Conda's leads to the newer
# libstdc++ that its SciPy needs, and the first copy to be loaded serves the whole process.
target_link_options(descend_python PRIVATE LINKER:--disable-new-dtags)

if(SKBUILD)
  install(TARGETS descend_python DESTINATION descend)
  install(FILES _descend_program.py DESTINATION .)
  return()
endif()

# The same layout as in a wheel, for PYTHONPATH. Links keep it up to date with the sources.
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py descend/*.*)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${module} ${CMAKE_CURRENT_BINARY_DIR}/${module} SYMBOLIC)
endforeach()
file(CREATE_LINK ../../descend ${package}/descend SYMBOLIC)
add_dependencies(descend_python descend_program)
