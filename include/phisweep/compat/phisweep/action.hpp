#pragma once

#include "phisweep/compat/names.hpp"
#include "phisweep/detail/model/action.hpp"
