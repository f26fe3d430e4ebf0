#pragma once

#include "phisweep/compat/names.hpp"
#include "phisweep/detail/base/exact_sum.hpp"
