#pragma once

#include "phisweep/compat/names.hpp"
#include "phisweep/detail/chain/measurement_schedule.hpp"
