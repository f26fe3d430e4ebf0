// The modes of a real field's Fourier transform, in shells of |k| that are as wide as the least
// wave number. `n` is a mode's place in the half spectrum.
#pragma once

#include "phisweep/detail/chain/hmc.hpp"

namespace phisweep {

inline int shells_of(const Lattice& lattice) { return lattice.longest_side() / 2 + 1; }

// |k|, in units of the least wave number.
inline double length_of_mode(const Lattice& lattice, const Coordinates& n) {
  const double longest = lattice.longest_side();
  double length2 = 0;
  for (int axis = 0; axis < lattice.dimensions; ++axis) {
    const int side = lattice.side[axis];
    const double along = std::min(n[axis], side - n[axis]) * longest / side;
    length2 += along * along;
  }
  return std::sqrt(length2);
}

// The modes in the corners lie beyond the last shell.
inline size_t shell_of(const Lattice& lattice, const Coordinates& n) {
  return static_cast<size_t>(std::floor(length_of_mode(lattice, n) + 0.5));
}

// The modes from k = 0 to pi along one axis.
inline int modes_along(const Lattice& lattice, int axis) { return lattice.side[axis] / 2 + 1; }

// Most modes also stand for the one at -k, which the half spectrum lacks.
PHISWEEP_INLINE int copies_of_mode(const Lattice& lattice, const Coordinates& n) {
  return n[0] == 0 || 2 * n[0] == lattice.side[0] ? 1 : 2;
}

// Some modes of one shell, and the weight of each in the shell's mean of |mode|^2 / V.
struct ShellPartial {
  static constexpr int most_modes = 256;

  int shell;
  int first, end;  // in ShellTable::modes
  double weight;
};

// The modes of the half spectrum, sorted into the partial sums of each shell. With
// `axes`, each mode along each axis follows, as a shell of its own.
struct ShellTable {
  explicit ShellTable(const Lattice& lattice, bool axes = false);

  std::vector<int> modes;
  std::vector<ShellPartial> partials;
};

// A GPU transforms this many components at a time for their shells: enough to hide the launches.
// The number follows from the lattice alone, because cuFFT's rounding can depend on it.
inline int spectra_at_once(const Lattice& lattice) {
  return static_cast<int>(std::clamp<int64_t>((1 << 21) / lattice.volume, 1, 2048));
}

}  // namespace phisweep
