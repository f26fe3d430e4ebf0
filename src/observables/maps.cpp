// Maps, which are means at each site over the kept fields, and their radial profiles.
#include <numeric>

#include "observables/kept_fields.hpp"
#include "observables/linked_field.hpp"

namespace phisweep {
namespace {

// A plane holds one number for every site.
struct MapKind {
  const char* name;
  int64_t planes;
  std::vector<int64_t> shape_at_site{};
};

// In the order in which their planes lie in memory.
std::vector<MapKind> map_kinds(int64_t dimensions, int64_t n) {
  return {{"phi2", 1},
          {"energy", 1},
          {"phi", n, {n}},
          {"laplacian", n, {n}},
          {"gradient", dimensions * n, {dimensions, n}}};
}

// The ghost beyond a wall that the site meets that way, or else 0. A Dirichlet one alone if
// `fixed`.
LinkedField::Number ghost(const Point& point, const LinkedField::Site& site, int component,
                          int axis, int sign, bool fixed = false) {
  if (link_factor(site, axis, sign) != 0) return 0;
  if (site.ends(axis).boundary == Boundary::neumann) return fixed ? 0 : site.field.at(site.index);
  const auto& wall = point.action.walls[axis][sign > 0 ? 1 : 0];
  return {wall[component], point.lattice().components == 2 ? wall[1] : 0};
}

void add_maps(const Point& point, const Tables* tables, std::span<const double> field,
              double weight, double* maps) {
  const Lattice& lattice = point.lattice();
  const Action& action = point.action;
  const int n = lattice.components;
  const int parts = n == 2 ? 2 : 1;
  const HigherPotential<double> higher(action, 1);
  for (int64_t site = 0; site < lattice.volume; ++site) {
    const auto add = [&](int plane, double value) {
      maps[plane * lattice.volume + site] += weight * value;
    };
    const auto add_parts = [&](int plane, LinkedField::Number value) {
      add(plane, value.real());
      if (parts == 2) add(plane + 1, value.imag());
    };
    double length2 = 0;
    double energy = 0;
    for (int component = 0; component < n; component += parts) {
      const LinkedField psi(lattice, field, tables, component);
      const LinkedField::Site here = psi.site(site);
      LinkedField::Number laplacian = psi.laplacian(site);
      for (int way = 0; way < 2 * lattice.dimensions; ++way)
        laplacian += ghost(point, here, component, way / 2, way % 2 * 2 - 1, true);
      length2 += std::norm(psi.at(site));
      energy += action.lambda / 2 * std::norm(laplacian);
      add_parts(2 + component, psi.at(site));
      add_parts(2 + n + component, laplacian / (point.spacing * point.spacing));
      for (int axis = 0; axis < lattice.dimensions; ++axis) {
        const LinkedField::Number high = ghost(point, here, component, axis, 1);
        const LinkedField::Number low = ghost(point, here, component, axis, -1);
        // As in SiteTerms, a site has the link ahead of it, and that to a low wall.
        const double gradient2 =
            std::norm(psi.transported(site, axis, 1) + high - psi.at(site)) +
            (link_factor(here, axis, -1) == 0 ? std::norm(low - psi.at(site)) : 0);
        energy += (action.stiffness + action.extra_stiffness[axis]) / 2 * gradient2;
        add_parts(2 + (2 + axis) * n + component,
                  (psi.central_difference(site, axis) + (high - low) / 2.0) / point.spacing);
      }
    }
    const TableKinds kinds = point.shape.sums.tables;
    const double mass2 = action.mass2 + (kinds.mass2 ? tables->mass2[site] : 0);
    const double source = action.field + (kinds.field ? tables->field[site] : 0);
    energy += higher.energy(SiteVector<double>{&field[site], lattice.volume, n});
    add(0, length2);
    add(1, energy + (mass2 / 2 + action.gamma / 24 * length2) * length2 - source * field[site]);
  }
}

// Averages the first three planes (phi2, the energy and phi_1) in rings, one site wide, about the
// centre.
std::vector<double> ring_means(const Lattice& lattice, int rings, const std::vector<double>& maps) {
  std::vector<double> means(size_t{3} * rings);
  std::vector<double> counts(rings);
  for (int64_t site = 0; site < lattice.volume; ++site) {
    const auto x = centred(lattice, site, 1);
    const auto ring =
        std::lround(std::sqrt(std::inner_product(x.begin(), x.end(), x.begin(), 0.0)));
    if (ring >= rings) continue;
    ++counts[ring];
    for (int plane = 0; plane < 3; ++plane)
      means[plane * rings + ring] += maps[plane * lattice.volume + site];
  }
  for (size_t place = 0; place < means.size(); ++place) means[place] /= counts[place % rings];
  return means;
}

class Maps final : public FieldAverager {
 public:
  using FieldAverager::FieldAverager;

  [[nodiscard]] std::vector<Result> digest(const Point& point,
                                           const FinishedChains& chains) const override {
    const Lattice& lattice = point.lattice();
    const std::vector<MapKind> kinds = map_kinds(lattice.dimensions, lattice.components);
    const int rings = lattice.longest_side() / 2 + 1;
    const auto first_tables = point.tables();
    int64_t planes = 0;
    for (const MapKind& kind : kinds) planes += kind.planes;
    BlockMeans by_site;
    BlockMeans by_ring;
    for (const auto& [replica, first, end] : blocks_of(chains)) {
      std::vector<double> maps(planes * lattice.volume);
      for (uint64_t number = first; number < end; ++number) {
        const auto tables = point.couplings && point.couplings->depends_on_time
                                ? tables_of_field(point, number)
                                : first_tables;
        add_maps(point, tables.get(), chains.kept_field(number, replica),
                 1 / static_cast<double>(end - first), maps.data());
      }
      // Blocks differ in length by one field, which shows where the maps change with the time.
      const double weight = point.samples() ? 1 : static_cast<double>(end - first);
      by_site.add(maps, weight);
      by_ring.add(ring_means(lattice, rings, maps), weight);
    }

    size_t place = 0;
    for (const MapKind& kind : kinds) {
      std::vector<double> means(kind.planes * lattice.volume);
      std::vector<double> errors(means.size());
      for (size_t index = 0; index < means.size(); ++index, ++place) {
        means[index] = by_site.at(place).mean;
        errors[index] = by_site.at(place).error;
      }
      const std::string name = std::string("map_") + kind.name;
      chains.save(name, site_shape(lattice, kind.shape_at_site), means);
      chains.save(name + "_error", site_shape(lattice, kind.shape_at_site), errors);
    }
    return {{"radial_phi2", by_ring.range(0, rings), true},
            {"radial_energy", by_ring.range(rings, rings), true},
            {"radial_phi", by_ring.range(size_t{2} * rings, rings), true}};
  }

 private:
  // The tables at the time of a kept field.
  [[nodiscard]] std::shared_ptr<const Tables> tables_of_field(const Point& point,
                                                              uint64_t number) const {
    const MeasurementSchedule& schedule = point.schedule();
    const uint64_t step = schedule.step_of(schedule.thermalisation_rows() + number * every_);
    return std::make_shared<const Tables>(
        point.couplings->make(static_cast<double>(step) * point.motion.dt));
  }
};

}  // namespace

ObservablePointer make_maps(const Section& options, const Point& /*point*/) {
  return std::make_shared<Maps>("map_fields.npy", options["every"].count());
}

}  // namespace phisweep
