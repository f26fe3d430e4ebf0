find_package(Boost CONFIG REQUIRED COMPONENTS unit_test_framework)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER test_sources EXCLUDE REGEX "/gpu_test.cpp$")
add_executable(cpu_tests ${test_sources})
unite_by_folder(cpu_tests)
add_executable(gpu_tests gpu/gpu_test.cpp)
foreach(program cpu_tests gpu_tests)
  target_include_directories(${program} PRIVATE .)
  target_link_libraries(${program} PRIVATE phisweep Boost::unit_test_framework)
  # The work is in the library, and Boost.Test's macros are slow to optimise.
  target_compile_options(${program} PRIVATE -O1)
endforeach()

foreach(suite arithmetic config cpu nonlocal parallel physics statistics storage sweep)
  add_test(NAME ${suite} COMMAND cpu_tests --run_test=${suite})
endforeach()
# Long suites start early, so that no core idles at the end.
set_tests_properties(physics nonlocal PROPERTIES COST 50)
foreach(suite gpu_bits gpu_physics)
  add_test(NAME ${suite} COMMAND gpu_tests --run_test=${suite})
  set_tests_properties(${suite} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

find_package(Python3 COMPONENTS Interpreter)
if(Python3_FOUND)
  foreach(name_and_folder "program;test/cli" "analysis;analysis/tests" "install;test/install")
    list(POP_FRONT name_and_folder name folder)
    add_test(NAME ${name} COMMAND Python3::Interpreter -m pytest -q -p no:cacheprovider
                                  ${PROJECT_SOURCE_DIR}/${folder})
    set_tests_properties(${name} PROPERTIES COST 100
      ENVIRONMENT PHISWEEP=$<TARGET_FILE:phisweep_program>)
  endforeach()
endif()
