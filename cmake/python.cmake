# The module phisweep._native, which is the last layer.
file(GLOB python_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/python/*.cpp)
if(NOT PHISWEEP_PYTHON OR NOT python_sources)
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
  set(module $<TARGET_FILE_NAME:phisweep_native>)
  add_custom_command(TARGET phisweep_native POST_BUILD VERBATIM
    COMMAND ${CMAKE_COMMAND} -E create_symlink ../../build/${module}
            ${PROJECT_SOURCE_DIR}/analysis/phisweep/${module})
endif()
