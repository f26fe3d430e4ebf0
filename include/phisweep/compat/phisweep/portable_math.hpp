#pragma once

#include "phisweep/compat/names.hpp"
#include "phisweep/detail/base/portable_math.hpp"
