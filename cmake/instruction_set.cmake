# Compiles the CPU back end for this processor's instruction set alone, in far less time than for all.
# The conditions are those of best_instruction_set().
file(STRINGS /proc/cpuinfo features REGEX "^flags" LIMIT_COUNT 1)
separate_arguments(features)
if(avx512vl IN_LIST features AND avx512dq IN_LIST features AND avx512bw IN_LIST features)
  target_compile_definitions(phisweep_cpu PRIVATE PHISWEEP_ONLY_INSTRUCTIONS=avx512)
elseif(avx2 IN_LIST features AND fma IN_LIST features AND bmi2 IN_LIST features)
  target_compile_definitions(phisweep_cpu PRIVATE PHISWEEP_ONLY_INSTRUCTIONS=avx2)
endif()
