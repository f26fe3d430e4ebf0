cmake_minimum_required(VERSION 3.22)
project(phisweep VERSION 0.1.0 LANGUAGES CXX)

option(PHISWEEP_TESTS "Build the tests" ON)
option(PHISWEEP_FUZZ "Build the fuzzers; scripts/fuzz sets the compiler and flags for them" OFF)
option(PHISWEEP_WERROR "Treat warnings as errors" OFF)
option(PHISWEEP_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
set(PHISWEEP_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO if there is a toolkit")
set(PHISWEEP_MPI AUTO CACHE STRING "Let the program run on several ranks: ON, OFF, or AUTO if there is an MPI")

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
find_path(MUPARSER_INCLUDE_DIR muParser.h REQUIRED)
find_library(MUPARSER_LIBRARY muparser REQUIRED)
find_path(FFTW_INCLUDE_DIR fftw3.h REQUIRED)
find_library(FFTW_LIBRARY fftw3 REQUIRED)

# Contraction would make results depend on the compiler. The other two flags change no value, and
# let loops with comparisons and square roots be vectorised.
add_library(phisweep_headers INTERFACE)
target_compile_features(phisweep_headers INTERFACE cxx_std_20)
target_include_directories(phisweep_headers INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_include_directories(phisweep_headers SYSTEM INTERFACE ${RANDOM123_INCLUDE_DIR})
target_compile_options(phisweep_headers INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-trapping-math;-fno-math-errno>")

# For the project's own sources.
add_library(phisweep_options INTERFACE)
target_link_libraries(phisweep_options INTERFACE phisweep_headers)
target_include_directories(phisweep_options INTERFACE src)
target_compile_options(phisweep_options INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow>"
  "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${PHISWEEP_WERROR}>>:-Werror>")
if(PHISWEEP_SANITIZE)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  target_compile_options(phisweep_headers INTERFACE
    "$<$<COMPILE_LANGUAGE:CXX>:${sanitizers};-D_GLIBCXX_ASSERTIONS>")
  target_link_options(phisweep_headers INTERFACE ${sanitizers})
endif()

include(cmake/unity.cmake)
add_subdirectory(gpu)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.cpp)
file(GLOB program_sources CONFIGURE_DEPENDS src/cli/*.cpp)
list(FILTER program_sources EXCLUDE REGEX "/text.cpp$")
list(REMOVE_ITEM library_sources ${program_sources})
list(FILTER library_sources EXCLUDE REGEX "/src/parallel/mpi/")
set(hot_sources ${library_sources})
list(FILTER hot_sources INCLUDE REGEX "/src/cpu/|/(checksum|analysis|gamma_method)\\.cpp$")
list(REMOVE_ITEM library_sources ${hot_sources})
add_library(phisweep_hot OBJECT ${hot_sources})
set_target_properties(phisweep_hot PROPERTIES UNITY_BUILD OFF)
add_library(phisweep STATIC ${library_sources} $<TARGET_OBJECTS:phisweep_hot> $<TARGET_OBJECTS:phisweep_gpu>)
add_library(phisweep::phisweep ALIAS phisweep)
# The others build much faster without -O3.
target_compile_options(phisweep PRIVATE $<$<CONFIG:Release>:-O1>)
unite_by_folder(phisweep)
target_compile_definitions(phisweep PRIVATE PHISWEEP_VERSION="${PROJECT_VERSION}")
foreach(part phisweep phisweep_hot)
  target_include_directories(${part} SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR} ${FFTW_INCLUDE_DIR}
                                                    ${MUPARSER_INCLUDE_DIR})
  target_link_libraries(${part}
    PUBLIC phisweep_headers fmt::fmt $<BUILD_INTERFACE:phisweep_options>
           $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>
    PRIVATE OpenMP::OpenMP_CXX ${FFTW_LIBRARY} ${MUPARSER_LIBRARY} ${gpu_libraries})
endforeach()

add_executable(phisweep_program ${program_sources})
unite_by_folder(phisweep_program)
include(cmake/mpi.cmake)
set_target_properties(phisweep_program PROPERTIES OUTPUT_NAME phisweep)
target_link_libraries(phisweep_program PRIVATE phisweep Boost::program_options OpenMP::OpenMP_CXX)
target_compile_options(phisweep_program PRIVATE $<$<CONFIG:Release>:-O1>)

include(cmake/install.cmake)

add_executable(random_stream EXCLUDE_FROM_ALL tools/random_stream.cpp)
target_link_libraries(random_stream PRIVATE phisweep)

if(PHISWEEP_FUZZ)
  add_subdirectory(fuzz)
endif()

if(PHISWEEP_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
