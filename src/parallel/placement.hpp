// Whether a point's chains stay whole, or its lattice is split over all ranks.
#pragma once

#include "parallel/messages.hpp"
#include "parallel/process_grid.hpp"
#include "phisweep/run.hpp"

namespace phisweep {

struct Resources {
  int ranks = 1;
  int64_t bytes = 0;  // the least free memory that any rank has to itself
  std::string device;
  Split asked{};  // by --split
};

// All ranks call it, and get the same result.
Resources resources_of(const Backend& backend, Communicator& communicator, const Split& asked);

struct Placement {
  std::optional<Split> split;
  bool takes_all_ranks = false;  // a split lattice, or a ladder that is too large for one rank

  bool operator==(const Placement&) const = default;
};

// A lattice that is too small for the split that was asked for stays whole. Throws InputError if
// the point fits in no way, or cannot be split as it must be.
Placement place(const Point& point, const Resources& resources);

// Throws as place() does for any point, and also if the split asked for suits none of them.
void require_fit(const Run& run, const Resources& resources);

// The text is as in "2x2x1".
Split parse_split(const std::string& text);
std::string split_text(const Coordinates& ranks, int dimensions);

}  // namespace phisweep
