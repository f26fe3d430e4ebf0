#pragma once

#include "phisweep/compat/names.hpp"
#include "phisweep/detail/chain/sweep_order.hpp"
