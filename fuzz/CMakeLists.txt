# scripts/fuzz builds these with Clang and the sanitisers. They leave out the back ends, which no
# parser calls and which take minutes to instrument.
objects_of(parser_objects base model chain couplings observables statistics storage config)
add_library(parsers STATIC ${parser_objects})
target_link_libraries(parsers PUBLIC phisweep_options OpenMP::OpenMP_CXX ${FFTW_LIBRARY}
                                     ${MUPARSER_LIBRARY})

foreach(parser checkpoint npy row_log run_file)
  add_executable(fuzz_${parser} ${parser}.cpp)
  target_link_libraries(fuzz_${parser} PRIVATE parsers)
  target_link_options(fuzz_${parser} PRIVATE -fsanitize=fuzzer)
endforeach()
