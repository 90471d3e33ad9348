# What nvcc makes of the kernels for each emulated card. The real module's objects serve for the
# cards that it is built for, so nothing is compiled twice.

# Keeps what ptxas says beside each object.
function(descend_record_ptxas target)
  get_target_property(launcher ${target} CUDA_COMPILER_LAUNCHER)
  if(NOT launcher)
    set(launcher "")
  endif()
  set_property(TARGET ${target} PROPERTY CUDA_COMPILER_LAUNCHER
    sh ${CMAKE_CURRENT_SOURCE_DIR}/record.sh ${launcher})
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Xptxas=-v>)
endfunction()

descend_record_ptxas(descend_cuda)
set(objects "$<FILTER:$<TARGET_OBJECTS:descend_cuda>,INCLUDE,\\.cu\\.o$>")
set(compiled descend_cuda)

set(other_cards "")
foreach(card 75 80 89 90)
  if(NOT CMAKE_CUDA_ARCHITECTURES MATCHES "(^|;)${card}(-real)?(;|$)")
    list(APPEND other_cards ${card}-real)
  endif()
endforeach()
if(other_cards)
  set(own_kernels ${DESCEND_KERNEL_SOURCES})
  list(FILTER own_kernels EXCLUDE REGEX "/(algorithms|step_tables)\\.cu$")  # Those are CUB's.
  add_library(kernels_for_other_cards OBJECT ${own_kernels})
  set_target_properties(kernels_for_other_cards PROPERTIES
    CUDA_ARCHITECTURES "${other_cards}" EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(kernels_for_other_cards PRIVATE descend_internals descend_kernel_options)
  descend_record_ptxas(kernels_for_other_cards)
  list(APPEND objects $<TARGET_OBJECTS:kernels_for_other_cards>)
  list(APPEND compiled kernels_for_other_cards)
endif()
# For tests/python/test_compiled_kernels.py.
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/kernel_objects.txt CONTENT "$<JOIN:${objects},\n>\n")

add_test(NAME register_spills COMMAND_EXPAND_LISTS
  COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/check_spills.sh "${objects}")

add_library(planted_spill OBJECT planted_spill.cu)
descend_record_ptxas(planted_spill)
add_test(NAME register_spills_planted
  COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/check_spills.sh $<TARGET_OBJECTS:planted_spill>)
set_tests_properties(register_spills_planted PROPERTIES
  PASS_REGULAR_EXPRESSION "hold_too_much<float>.*\n[1-9] of [1-9] float32 kernels spill")

# The emulator takes each kernel's registers and name from a table beside its module.
set(tables "")
foreach(module descend_cuda_emulated descend_cuda_emulated_fma)
  set(table ${PROJECT_BINARY_DIR}/lib${module}.so.kernels)
  add_custom_command(OUTPUT ${table} COMMAND_EXPAND_LISTS VERBATIM
    COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/list_kernels.sh $<TARGET_FILE:${module}> "${objects}"
    DEPENDS ${module} ${compiled} "${objects}" list_kernels.sh)
  list(APPEND tables ${table})
endforeach()
add_custom_target(kernel_tables ALL DEPENDS ${tables})
