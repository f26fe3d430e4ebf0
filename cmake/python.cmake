# The module phisweep._native, which is the last layer.
if(NOT PHISWEEP_PYTHON)
  return()
endif()

set(need REQUIRED)
if(PHISWEEP_PYTHON STREQUAL "AUTO")
  set(need QUIET)
endif()
find_package(Python 3.10 ${need} COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS Development.SABIModule)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind 3 ${need} CONFIG HINTS ${nanobind_folder})
endif()
if(NOT nanobind_FOUND)
  message(STATUS "Building without phisweep.Simulation, which needs Python's headers and nanobind")
  return()
endif()

file(GLOB python_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/python/*.cpp)
nanobind_add_module(phisweep_native STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${python_sources})
set_target_properties(phisweep_native PROPERTIES OUTPUT_NAME _native UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(phisweep_native PRIVATE phisweep phisweep_options OpenMP::OpenMP_CXX)
target_compile_options(phisweep_native PRIVATE $<$<CONFIG:Release>:-O1>)
# Other modules in the process have their own CUDA runtime, which must not meet ours.
target_link_options(phisweep_native PRIVATE LINKER:--exclude-libs,ALL)
set_property(GLOBAL APPEND PROPERTY allowed_includes python/)
check_includes(native ${PROJECT_SOURCE_DIR}/src/python)

# The package in the checkout, which build/venv imports, takes the module from build/.
if(NOT SKBUILD AND PROJECT_BINARY_DIR STREQUAL "${PROJECT_SOURCE_DIR}/build")
  get_target_property(suffix phisweep_native SUFFIX)
  file(CREATE_LINK ../../build/_native${suffix} ${PROJECT_SOURCE_DIR}/analysis/phisweep/_native${suffix}
       SYMBOLIC)
endif()
