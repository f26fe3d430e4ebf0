# Sets default_architectures. A machine with cards gets machine code for those. Any other, such as a
# login node, gets it for the A100, L40 and RTX 40, H100, and both kinds of Blackwell, as far as the
# toolkit knows them. For all other cards there is PTX, which the driver compiles on first use.
# CMake 3.22 has no `native`.
execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                OUTPUT_VARIABLE present ERROR_QUIET)
execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code OUTPUT_VARIABLE known)
string(REGEX MATCHALL "[0-9]+" known "${known}")
string(REGEX MATCHALL "[0-9]+\\.[0-9]" wanted "${present}")
string(REPLACE "." "" wanted "${wanted}")
if(NOT wanted)
  set(wanted 80 89 90 100 120)
endif()
list(REMOVE_DUPLICATES wanted)

set(default_architectures 75-virtual)
foreach(architecture ${wanted})
  if(architecture IN_LIST known AND architecture GREATER_EQUAL 75)
    list(APPEND default_architectures ${architecture}-real)
  endif()
endforeach()
