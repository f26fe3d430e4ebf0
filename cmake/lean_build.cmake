# Shortens a build with CUDA on few cores. No result changes.
message(NOTICE "To build sooner, the CPU's sweeps are left slow, and some models share their GPU "
               "kernels. The results are the same. scripts/build makes the fastest program.")

# With a card at hand, the CPU's sweeps are seldom used, so they do without -O3.
get_target_property(cpu_sources phisweep_cpu SOURCES)
set_source_files_properties(${cpu_sources} TARGET_DIRECTORY phisweep_cpu PROPERTIES COMPILE_OPTIONS "")

# nvcc takes seconds to read the headers of each file.
function(compile_as_one name)
  list(TRANSFORM ARGN REPLACE "(.+)" "#include \"\\1\"\n")
  string(JOIN "" includes ${ARGN})
  file(CONFIGURE OUTPUT ${name}.cu CONTENT "@includes@" @ONLY)
  target_sources(phisweep_gpu PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.cu)
endfunction()

file(GLOB rows row_*.cu)
set(others ${gpu_sources})
list(REMOVE_ITEM others ${rows})
# row_kernels_for() takes wider families in their place.
list(FILTER rows EXCLUDE REGEX "/row_kernels_(sextic|bounded|general)\\.cu$")
compile_as_one(rows ${rows})
compile_as_one(others ${others})
set_source_files_properties(${gpu_sources} PROPERTIES HEADER_FILE_ONLY ON)
target_compile_definitions(phisweep_gpu PRIVATE PHISWEEP_LEAN_BUILD)
