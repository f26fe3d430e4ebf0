cmake_minimum_required(VERSION 3.22)
project(phisweep VERSION 0.1.0 LANGUAGES CXX)

option(PHISWEEP_TESTS "Build the tests" ON)
option(PHISWEEP_WERROR "Treat warnings as errors" OFF)
set(PHISWEEP_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO if there is a toolkit")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Linked statically, the program can be copied to a cluster node that has no Boost.
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.71 CONFIG REQUIRED COMPONENTS program_options)
find_package(fmt 8 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_path(RANDOM123_INCLUDE_DIR Random123/philox.h REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_path(FFTW_INCLUDE_DIR fftw3.h REQUIRED)
find_library(FFTW_LIBRARY fftw3 REQUIRED)

# Contraction would make results depend on the compiler. The other two flags change no value, and
# let loops with comparisons and square roots be vectorised.
add_library(phisweep_options INTERFACE)
target_include_directories(phisweep_options INTERFACE include src)
target_include_directories(phisweep_options SYSTEM INTERFACE ${RANDOM123_INCLUDE_DIR})
target_compile_options(phisweep_options INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-trapping-math;-fno-math-errno>"
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow>"
  "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${PHISWEEP_WERROR}>>:-Werror>")

add_subdirectory(gpu)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER library_sources EXCLUDE REGEX "/src/cli/main.cpp$")
add_library(phisweep STATIC ${library_sources})
# These have no hot loops, and build much faster without -O3.
set(cold_sources ${library_sources} src/cli/main.cpp)
list(FILTER cold_sources INCLUDE REGEX "src/(cli|config|diagnostics|storage)/")
list(FILTER cold_sources EXCLUDE REGEX "checksum")
set_source_files_properties(${cold_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
target_compile_definitions(phisweep PRIVATE PHISWEEP_VERSION="${PROJECT_VERSION}")
target_include_directories(phisweep SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR} ${FFTW_INCLUDE_DIR})
target_link_libraries(phisweep
  PUBLIC phisweep_options fmt::fmt nlohmann_json::nlohmann_json
  PRIVATE phisweep_gpu OpenMP::OpenMP_CXX ${FFTW_LIBRARY})

add_executable(phisweep_program src/cli/main.cpp)
set_target_properties(phisweep_program PROPERTIES OUTPUT_NAME phisweep)
target_link_libraries(phisweep_program PRIVATE phisweep Boost::program_options)
install(TARGETS phisweep_program)

if(PHISWEEP_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
