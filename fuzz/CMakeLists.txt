# scripts/fuzz builds these with Clang and the sanitisers. They leave out the back ends, which no
# parser calls and which take minutes to instrument.
set(parser_sources ${library_sources} ${hot_sources})
list(FILTER parser_sources EXCLUDE REGEX "/src/(cli|diagnostics|parallel)/|/src/cpu/(backend|block|measure|motion|nonlocal|sweep)")
add_library(parsers STATIC ${parser_sources})
target_compile_definitions(parsers PRIVATE $<TARGET_PROPERTY:phisweep,COMPILE_DEFINITIONS>)
target_include_directories(parsers SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR} ${FFTW_INCLUDE_DIR} ${MUPARSER_INCLUDE_DIR})
target_link_libraries(parsers PUBLIC phisweep_headers phisweep_options fmt::fmt
                      nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX ${FFTW_LIBRARY} ${MUPARSER_LIBRARY})

foreach(parser checkpoint npy row_log run_file)
  add_executable(fuzz_${parser} ${parser}.cpp)
  target_link_libraries(fuzz_${parser} PRIVATE parsers)
  target_link_options(fuzz_${parser} PRIVATE -fsanitize=fuzzer)
endforeach()
