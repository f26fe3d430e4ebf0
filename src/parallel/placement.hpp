// Whether a point runs on one rank at a time, or is split over all of them.
#pragma once

#include "parallel/communicator.hpp"
#include "parallel/process_grid.hpp"
#include "phisweep/run.hpp"

namespace phisweep {

struct Resources {
  int ranks = 1;
  int64_t bytes = 0;  // the least that any rank has to itself
  std::string device;
  Split asked{};
};

// All ranks call it, and get the same.
Resources resources_of(const Backend& backend, Communicator& communicator, const Split& asked);

struct Placement {
  std::optional<Split> split;
  bool takes_all_ranks = false;  // from its start: a split lattice, or a ladder too large for one

  bool operator==(const Placement&) const = default;
};

// A lattice that is too small for the split that was asked for stays whole. Throws InputError if
// the point fits in no way, or cannot be split as it must be.
Placement place(const Point& point, const Resources& resources);

// The same for all points. Also refuses a split that suits none of them.
void require_fit(const Run& run, const Resources& resources);

// As "2x2x1".
Split parse_split(const std::string& text);
std::string split_text(const Coordinates& ranks, int dimensions);

}  // namespace phisweep
