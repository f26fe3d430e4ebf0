include(${PROJECT_SOURCE_DIR}/cmake/cuda_architectures.cmake)
find_cards()
# A build that has had kernels keeps them.
if(DEFINED CMAKE_CUDA_ARCHITECTURES OR DEFINED ENV{CUDAARCHS})
  set(architectures_are_chosen TRUE)
endif()

if(PHISWEEP_CUDA STREQUAL "AUTO" AND PHISWEEP_DEVICES STREQUAL "PRESENT"
   AND NOT has_card AND NOT architectures_are_chosen)
  set(with_cuda FALSE)
elseif(PHISWEEP_CUDA STREQUAL "AUTO")
  # Older toolkits lack C++20.
  find_package(CUDAToolkit 12 QUIET)
  set(with_cuda ${CUDAToolkit_FOUND})
elseif(PHISWEEP_CUDA)
  find_package(CUDAToolkit 12 REQUIRED)
  set(with_cuda TRUE)
endif()

set(PHISWEEP_WITH_CUDA FALSE PARENT_SCOPE)
if(NOT with_cuda)
  message(STATUS "Building without the CUDA back end, which needs CUDA Toolkit 12 or later")
  add_library(phisweep_gpu OBJECT absent.cpp)
  target_link_libraries(phisweep_gpu PRIVATE phisweep_options)
  check_includes(gpu ${CMAKE_CURRENT_SOURCE_DIR})
  return()
endif()

if(NOT architectures_are_chosen)
  choose_default_architectures()
  set(CMAKE_CUDA_ARCHITECTURES ${default_architectures} CACHE STRING "CUDA architectures")
endif()
if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
enable_language(CUDA)
# CMake before 3.25.2 does not know that nvcc has C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)

file(GLOB gpu_sources CONFIGURE_DEPENDS *.cu)
add_library(phisweep_gpu OBJECT ${gpu_sources})
if(PHISWEEP_LEAN_BUILD)
  include(${PROJECT_SOURCE_DIR}/cmake/lean_build.cmake)
endif()
set_target_properties(phisweep_gpu PROPERTIES CUDA_STANDARD 20 UNITY_BUILD OFF)
target_link_libraries(phisweep_gpu PRIVATE phisweep_options)
check_includes(gpu ${CMAKE_CURRENT_SOURCE_DIR})
set_target_properties(CUDA::cudart_static PROPERTIES IMPORTED_GLOBAL TRUE)
# cuFFT is loaded on first use, and the toolkit's libraries are seldom on the system's path.
get_target_property(cufft CUDA::cufft IMPORTED_LOCATION)
cmake_path(GET cufft PARENT_PATH cufft_folder)
set(gpu_libraries CUDA::cudart_static ${CMAKE_DL_LIBS} -Wl,-rpath,${cufft_folder} PARENT_SCOPE)
set(PHISWEEP_WITH_CUDA TRUE PARENT_SCOPE)
cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH toolkit)
set(PHISWEEP_CUDA_ROOT ${toolkit} PARENT_SCOPE)
# nvcc 12.0 garbles what nlohmann_json declares for ranges.
target_compile_definitions(phisweep_gpu PRIVATE JSON_HAS_RANGES=0)
target_compile_options(phisweep_gpu PRIVATE
  --fmad=false --expt-relaxed-constexpr --extended-lambda -Xfatbin=-compress-all
  -Xcompiler=-Wall,-Wextra,-ffp-contract=off
  $<$<BOOL:${PHISWEEP_WERROR}>:--Werror=all-warnings -Xcompiler=-Werror>)
if(NOT PHISWEEP_OPTIMISE_KERNELS AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13)
  target_compile_options(phisweep_gpu PRIVATE --Ofast-compile=max)
endif()
