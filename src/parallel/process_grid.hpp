// How a lattice is cut into one subdomain for each rank, along the edges of its tiles, or
// between its rows.
#pragma once

#include <optional>

#include "phisweep/backend.hpp"

namespace phisweep {

struct Split {
  Coordinates ranks{1, 1, 1, 1};
  // An axis with one rank needs no ghosts, as kernels wrap around it. For tests and benchmarks,
  // this gives it ghosts anyway, and the rank is its own neighbour.
  bool ghosts_everywhere = false;

  [[nodiscard]] int64_t count() const { return Box{{}, ranks}.volume(); }
  bool operator==(const Split&) const = default;
};

// The most ranks along each axis: its number of tiles, with or without lambda, whichever is less.
Coordinates most_ranks(const Shape& shape);
bool can_split(const Shape& shape, const Split& split);

// The grid that a lattice gets when this one is asked for; none if it stays whole. Rows are never
// cut, so a lattice that is swept by them may get another grid of as many ranks.
std::optional<Split> granted_split(const Shape& shape, const Split& asked);

// Whether its sums come in an order that subdomains cannot follow, so that each field is gathered
// on one rank to be measured.
bool is_measured_whole(const Shape& shape);

class ProcessGrid {
 public:
  ProcessGrid(const Shape& shape, const Split& split);

  [[nodiscard]] int ranks() const { return static_cast<int>(grid_.volume); }
  [[nodiscard]] bool has_ghosts(int axis) const { return has_ghosts_[axis]; }
  [[nodiscard]] int neighbour(int rank, const Coordinates& direction) const;
  [[nodiscard]] Box box_of(int rank) const;
  [[nodiscard]] SubdomainLayout layout_of(int rank) const;
  // A padded lattice is a subdomain with room for its ghosts. No rank's is larger than this.
  [[nodiscard]] Lattice largest_padded() const { return padded(largest_extent_); }

 private:
  [[nodiscard]] Lattice padded(const Coordinates& extent) const;

  Lattice whole_, grid_;
  Coordinates largest_extent_{};
  std::array<bool, max_dimensions> has_ghosts_{};
  std::array<std::vector<int>, max_dimensions> edges_;
};

// The memory that a rank needs for its subdomains of so many chains, besides the sample buffer.
int64_t subdomain_bytes(const Shape& shape, const Split& split, int chains);

// Of the grids of so many ranks that can split the lattice, the one that needs the least memory.
std::optional<Split> best_split(const Shape& shape, int ranks);

}  // namespace phisweep
