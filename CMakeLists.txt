cmake_minimum_required(VERSION 3.22)
project(phisweep VERSION 0.1.0 LANGUAGES CXX)

option(PHISWEEP_TESTS "Build the tests" ON)
option(PHISWEEP_FUZZ "Build the fuzzers; scripts/fuzz sets the compiler and flags for them" OFF)
option(PHISWEEP_WERROR "Treat warnings as errors" OFF)
option(PHISWEEP_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(PHISWEEP_OPTIMISE_KERNELS "Off, the CUDA kernels compile faster and are too slow to use" ON)
option(PHISWEEP_LEAN_BUILD "Shorten a build with CUDA on few cores, at some cost in speed" OFF)
set(PHISWEEP_DEVICES AUTO CACHE STRING "Build for the devices that are PRESENT, for ALL common cards, or AUTO")
set(PHISWEEP_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO if there is a toolkit")
set(PHISWEEP_MPI AUTO CACHE STRING "Let the program run on several ranks: ON, OFF, or AUTO if there is an MPI")
set(PHISWEEP_PYTHON AUTO CACHE STRING "Build the Python module: ON, OFF, or AUTO if Python has nanobind")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The library goes into the Python module too.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Linked statically, the program can be copied to a cluster node that has no Boost.
option(Boost_USE_STATIC_LIBS "Link Boost statically" ON)
find_package(Boost 1.71 CONFIG REQUIRED COMPONENTS program_options)
find_package(fmt 8 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(Iconv REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(MUPARSER_INCLUDE_DIR muParser.h REQUIRED)
find_library(MUPARSER_LIBRARY muparser REQUIRED)
find_path(FFTW_INCLUDE_DIR fftw3.h REQUIRED)
find_library(FFTW_LIBRARY fftw3 REQUIRED)

# Contraction would make results depend on the compiler. The other two flags change no value, and
# let loops with comparisons and square roots be vectorised.
add_library(phisweep_headers INTERFACE)
target_compile_features(phisweep_headers INTERFACE cxx_std_20)
target_include_directories(phisweep_headers INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/phisweep/compat> $<INSTALL_INTERFACE:include>)
target_include_directories(phisweep_headers SYSTEM INTERFACE ${RANDOM123_INCLUDE_DIR})
target_compile_options(phisweep_headers INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-trapping-math;-fno-math-errno>")

# For the project's own sources.
add_library(phisweep_options INTERFACE)
target_link_libraries(phisweep_options INTERFACE phisweep_headers fmt::fmt nlohmann_json::nlohmann_json)
target_compile_definitions(phisweep_options INTERFACE PHISWEEP_CURRENT_NAMES_ONLY)
target_include_directories(phisweep_options INTERFACE src)
target_compile_options(phisweep_options INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow>"
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>"
  # Clang would warn of each loop that it was allowed to vectorise, and did not.
  "$<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wno-pass-failed>"
  "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${PHISWEEP_WERROR}>>:-Werror>")
if(PHISWEEP_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  target_compile_options(phisweep_headers INTERFACE
    "$<$<COMPILE_LANGUAGE:CXX>:${sanitizers};-D_GLIBCXX_ASSERTIONS>")
  target_link_options(phisweep_headers INTERFACE ${sanitizers})
endif()

# A layer may include only the layers before it: see docs/architecture.md.
include(cmake/layers.cmake)
add_layer(base HEADERS errors.hpp HOT checksum.cpp)
add_layer(model HOT extended_site.cpp)
add_layer(chain HEADERS backend.hpp point.hpp)
add_layer(cpu HOT *.cpp)
# GCC would note that its version 4.5 passes vectors in another way.
target_compile_options(phisweep_cpu PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-psabi>)
if(PHISWEEP_DEVICES STREQUAL "PRESENT")
  include(cmake/instruction_set.cmake)
endif()
add_subdirectory(gpu)
add_layer(couplings)
add_layer(observables HEADERS linearised.hpp observable.hpp summary.hpp
          HOT series_row.cpp standard.cpp)
add_layer(statistics HOT analysis.cpp equilibrium.cpp gamma_method.cpp)
add_layer(storage)
add_layer(config HEADERS run_file.hpp)
add_layer(driver HEADERS run.hpp)
add_layer(parallel EXCEPT mpi/*.cpp)
add_layer(diagnostics)
add_layer(cli EXCEPT main.cpp)

target_include_directories(phisweep_base SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR} ${FFTW_INCLUDE_DIR})
# The schema is the program's table of keys.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS schema/run.schema.json)
file(READ schema/run.schema.json schema)
file(CONFIGURE OUTPUT generated/run_schema.inc CONTENT [[R"schema(@schema@)schema"]] @ONLY)
target_include_directories(phisweep_base PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_include_directories(phisweep_couplings SYSTEM PRIVATE ${MUPARSER_INCLUDE_DIR})
target_compile_definitions(phisweep_config PRIVATE PHISWEEP_VERSION="${PROJECT_VERSION}")

objects_of(library_objects base model chain cpu gpu couplings observables statistics storage config
           driver parallel diagnostics)
if(SKBUILD)
  # In a wheel, the program and the module share one copy of the kernels.
  add_library(phisweep SHARED ${library_objects})
  target_link_options(phisweep PRIVATE LINKER:--exclude-libs,ALL,-Bsymbolic-functions)
else()
  add_library(phisweep STATIC ${library_objects})
endif()
add_library(phisweep::phisweep ALIAS phisweep)
set_target_properties(phisweep PROPERTIES LINKER_LANGUAGE CXX)
target_link_libraries(phisweep PUBLIC phisweep_headers fmt::fmt
                      PRIVATE OpenMP::OpenMP_CXX ${FFTW_LIBRARY} ${MUPARSER_LIBRARY} ${gpu_libraries})
if(NOT Iconv_IS_BUILT_IN)
  target_link_libraries(phisweep PRIVATE ${Iconv_LIBRARIES})
endif()

add_executable(phisweep_program src/cli/main.cpp)
include(cmake/mpi.cmake)
set_target_properties(phisweep_program PROPERTIES OUTPUT_NAME phisweep)
target_link_libraries(phisweep_program PRIVATE phisweep_cli phisweep phisweep_options
                      Boost::program_options OpenMP::OpenMP_CXX)
target_compile_options(phisweep_program PRIVATE $<$<CONFIG:Release>:-O1>)

# The module and the tests use one Python, which either variable names.
if(Python3_EXECUTABLE AND NOT Python_EXECUTABLE)
  set(Python_EXECUTABLE ${Python3_EXECUTABLE})
endif()
include(cmake/python.cmake)
if(SKBUILD)
  include(cmake/wheel.cmake)
else()
  include(cmake/install.cmake)
endif()

add_executable(random_stream EXCLUDE_FROM_ALL tools/random_stream.cpp)
target_link_libraries(random_stream PRIVATE phisweep phisweep_options)

if(PHISWEEP_FUZZ)
  add_subdirectory(fuzz)
endif()

if(PHISWEEP_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
