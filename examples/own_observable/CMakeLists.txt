# After cmake --install build --prefix PREFIX:
#   cmake -S examples/own_observable -B build-example -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.22)
project(own_observable LANGUAGES CXX)

find_package(phisweep 0.1 REQUIRED)
add_executable(own_observable own_observable.cpp)
target_link_libraries(own_observable PRIVATE phisweep::phisweep)
