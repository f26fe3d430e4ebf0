#pragma once

#include "phisweep/compat/names.hpp"
#include "phisweep/detail/chain/sums.hpp"
