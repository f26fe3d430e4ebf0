#pragma once

#include "phisweep/compat/names.hpp"
#include "phisweep/detail/base/union_find.hpp"
