# What pip adds to the Python package: the library, the program that phisweep.program starts, and
# the module.
function(install_in_package target folder rpath)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "${rpath}" INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${target} DESTINATION phisweep/${folder})
endfunction()

# These are where NVIDIA's wheels for CUDA 13 and 12 put cuFFT.
install_in_package(phisweep lib "$ORIGIN/../../nvidia/cu13/lib;$ORIGIN/../../nvidia/cufft/lib")
install_in_package(phisweep_program bin "$ORIGIN/../lib")
if(TARGET phisweep_native)
  install_in_package(phisweep_native . "$ORIGIN/lib")
endif()
