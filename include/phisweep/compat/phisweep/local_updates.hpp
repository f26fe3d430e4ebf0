#pragma once

#include "phisweep/compat/names.hpp"
#include "phisweep/detail/chain/local_updates.hpp"
