# Sets has_card, and `cards` to the architectures that nvidia-smi names. CMake 3.22 has no `native`.
function(find_cards)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE answer RESULT_VARIABLE failed ERROR_QUIET)
  if(NOT failed)
    string(REGEX MATCHALL "[0-9]+\\.[0-9]" cards "${answer}")
    string(REPLACE "." "" cards "${cards}")
    list(REMOVE_DUPLICATES cards)
  endif()
  set(cards ${cards} PARENT_SCOPE)
  if(cards OR EXISTS /dev/nvidiactl)
    set(has_card TRUE PARENT_SCOPE)
  endif()
endfunction()

# Sets default_architectures. A machine with cards gets machine code for those. Any other, such as a
# login node, gets it for the A100, L40 and RTX 40, H100, and both kinds of Blackwell, as far as the
# toolkit knows them. For all other cards there is PTX, which the driver compiles on first use.
function(choose_default_architectures)
  execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code OUTPUT_VARIABLE known)
  string(REGEX MATCHALL "[0-9]+" known "${known}")
  set(wanted ${cards})
  if(PHISWEEP_DEVICES STREQUAL "ALL" OR (PHISWEEP_DEVICES STREQUAL "AUTO" AND NOT cards))
    set(wanted 80 89 90 100 120)
  endif()

  set(chosen)
  foreach(architecture ${wanted})
    if(architecture IN_LIST known AND architecture GREATER_EQUAL 75)
      list(APPEND chosen ${architecture}-real)
    endif()
  endforeach()
  string(REPLACE -real "" served "${chosen}")
  if(NOT (PHISWEEP_DEVICES STREQUAL "PRESENT" AND cards AND served STREQUAL cards))
    list(PREPEND chosen 75-virtual)
  endif()
  set(default_architectures ${chosen} PARENT_SCOPE)
endfunction()
