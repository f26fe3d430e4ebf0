#pragma once

#include "base/section.hpp"
#include "phisweep/detail/model/lens.hpp"

namespace phisweep {

struct HaloList {
  std::vector<Halo> halos;
  Json listed = Json::array();  // as a run file would list them
  Names notes;                  // what a file says to no effect
};

// Reads a section's "halos": a list, or the name of a JSON or Lenstool file. For a file it also
// checks the section's "checksum", or else records it.
HaloList read_halos(const Section& section, const std::filesystem::path& directory);

}  // namespace phisweep
