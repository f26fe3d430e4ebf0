#include "chain/shells.hpp"

namespace phisweep {

ShellTable::ShellTable(const Lattice& lattice, bool axes) {
  constexpr int partial_modes = ShellPartial::most_modes;
  const Lattice half = half_spectrum(lattice);
  std::vector<std::array<std::vector<int>, 2>> shells(shells_of(lattice));  // by copies - 1
  for (int mode = 0; mode < half.volume; ++mode) {
    const Coordinates n = half.coordinates(mode);
    if (const size_t shell = shell_of(lattice, n); shell < shells.size())
      shells[shell][copies_of_mode(lattice, n) - 1].push_back(mode);
  }
  for (int axis = 0; axes && axis < lattice.dimensions; ++axis) {
    for (int n = 0; n < modes_along(lattice, axis); ++n)
      shells.emplace_back()[0] = {static_cast<int>(n * half.stride[axis])};
  }
  for (int shell = 0; shell < std::ssize(shells); ++shell) {
    const auto count = static_cast<double>(shells[shell][0].size() + 2 * shells[shell][1].size());
    for (const int copies : {1, 2}) {
      auto first = static_cast<int>(modes.size());
      modes.insert(modes.end(), shells[shell][copies - 1].begin(), shells[shell][copies - 1].end());
      for (const auto end = static_cast<int>(modes.size()); first < end; first += partial_modes) {
        partials.push_back({shell, first, std::min(first + partial_modes, end),
                            copies / (count * static_cast<double>(lattice.volume))});
      }
    }
  }
}

}  // namespace phisweep
