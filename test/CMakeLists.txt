find_package(Boost CONFIG REQUIRED COMPONENTS unit_test_framework)

# Makes a program of the sources, and a test of each Boost suite that they hold.
function(add_suites program)
  add_executable(${program} ${ARGN})
  target_include_directories(${program} PRIVATE .)
  target_link_libraries(${program} PRIVATE phisweep phisweep_options Boost::unit_test_framework
                        OpenMP::OpenMP_CXX)
  # The work is in the library, and Boost.Test's macros are slow to optimise.
  target_compile_options(${program} PRIVATE -O1)
  set_target_properties(${program} PROPERTIES UNITY_BUILD_MODE GROUP)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  foreach(source ${ARGN})
    string(REGEX REPLACE ".*/([^/]+)/[^/]+$" "\\1" folder ${source})
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
    file(STRINGS ${source} lines REGEX "^BOOST_[A-Z]+_TEST_SUITE\\(")
    list(TRANSFORM lines REPLACE "[^(]*\\(([a-z_0-9]+).*" "\\1")
    list(APPEND suites ${lines})
  endforeach()
  list(REMOVE_DUPLICATES suites)
  foreach(suite ${suites})
    add_test(NAME ${suite} COMMAND ${program} --run_test=${suite})
    set_tests_properties(${suite} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
endfunction()

file(GLOB cpu_sources CONFIGURE_DEPENDS main.cpp */*_test.cpp)
file(GLOB gpu_sources CONFIGURE_DEPENDS gpu/*_test.cpp)
list(REMOVE_ITEM cpu_sources ${gpu_sources})
add_suites(cpu_tests ${cpu_sources} ${PROJECT_SOURCE_DIR}/src/cli/text.cpp)
add_suites(gpu_tests ${gpu_sources})
# Long suites start early, so that no core idles at the end.
set_tests_properties(physics updaters PROPERTIES COST 50)

# Each folder of Python tests is a suite.
find_package(Python COMPONENTS Interpreter)
file(GLOB folders CONFIGURE_DEPENDS */test_*.py ${PROJECT_SOURCE_DIR}/analysis/tests/test_*.py)
list(TRANSFORM folders REPLACE "/[^/]+$" "")
list(REMOVE_DUPLICATES folders)
if(Python_FOUND)
  foreach(folder ${folders})
    string(REGEX REPLACE "/tests$" "" name ${folder})
    cmake_path(GET name FILENAME name)
    add_test(NAME ${name} COMMAND Python::Interpreter -m pytest -q -p no:cacheprovider ${folder})
    set_tests_properties(${name} PROPERTIES COST 100
      ENVIRONMENT PHISWEEP=$<TARGET_FILE:phisweep_program>)
  endforeach()
endif()
