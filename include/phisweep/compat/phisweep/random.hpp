#pragma once

#include "phisweep/compat/names.hpp"
#include "phisweep/detail/base/random.hpp"
