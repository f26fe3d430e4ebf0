// For sums over sites that need only nearest and diagonal neighbours. The host reads the field one
// slab (some layers across the last axis) at a time, so they work on a split lattice too.
#pragma once

#include "model/table_files.hpp"
#include "observables/linked_field.hpp"
#include "phisweep/observable.hpp"

namespace phisweep {

enum class Links { followed, ignored };

// Calls visit(psi, first site, end) for each slab. psi also holds the layer on either side of it.
template <class Visit>
void for_each_slab(const Point& point, const Sample& sample, Links links, const Visit& visit) {
  constexpr int64_t sites_at_once = 1 << 18;
  const Lattice& lattice = point.lattice();
  const int64_t layer = lattice.stride[lattice.dimensions - 1];
  const int64_t slab = layer * std::max<int64_t>(sites_at_once / layer, 2);
  const bool linked = links == Links::followed && point.shape.sums.tables.links;
  for (int64_t first = 0; first < lattice.volume; first += slab) {
    const int64_t end = std::min(first + slab, lattice.volume);
    const LinkedField::Window window{(first - layer + lattice.volume) % lattice.volume,
                                     std::min(end - first + 2 * layer, lattice.volume)};
    const auto load = [&](int planes, const auto& read) {
      std::vector<double> values(planes * window.sites);
      const int64_t before_end = std::min(window.sites, lattice.volume - window.first);
      for (int plane = 0; plane < planes; ++plane) {
        const auto part = std::span(values).subspan(plane * window.sites, window.sites);
        read(plane * lattice.volume + window.first, part.first(before_end));
        read(plane * lattice.volume, part.subspan(before_end));
      }
      return values;
    };
    const std::vector<double> values = load(lattice.components, sample.read_values);
    const std::vector<double> angles =
        load(linked ? lattice.dimensions : 0, [&](int64_t index, std::span<double> part) {
          read_table(*sample.tables, Table::links, index, part);
        });
    visit(LinkedField(lattice, window, values.data(), linked ? angles.data() : nullptr), first,
          end);
  }
}

}  // namespace phisweep
