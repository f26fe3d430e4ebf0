// Lenstool's parameter files (.par), as its runs write them in best.par.
#pragma once

#include "base/key_rule.hpp"

namespace phisweep {

// The file's potentials as a run file would list them, in arcseconds and for D_LS/D_S = 1. Adds to
// `notes` what the file says of them to no effect. Throws InputError, with the line.
Json lenstool_halos(std::string_view bytes, Names& notes);

}  // namespace phisweep
