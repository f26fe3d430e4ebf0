#pragma once

#include "base/json_text.hpp"

namespace phisweep {

// Changes a run file as `--set dotted.path=value` says.
void apply_override(Json& run, const std::string& assignment);

}  // namespace phisweep
