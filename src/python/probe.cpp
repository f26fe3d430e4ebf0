#include <nanobind/nanobind.h>
#include "phisweep/run.hpp"
NB_MODULE(_native, m) { m.def("v", [] { return 1; }); }
