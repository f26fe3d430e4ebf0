#include "observables/standard.hpp"

#include "observables/catalogue.hpp"
#include "observables/doubts.hpp"

namespace phisweep {
namespace {

// Adds the second-moment correlation length along each axis, and for the longest axes together. It
// follows from the susceptibility and the power of the lowest mode.
void add_correlation_lengths(const std::string& name, const Linearised& susceptibility,
                             const Lattice& lattice, const Averages& averages,
                             std::vector<Derived>& derived) {
  const std::string if_missing =
      name + " is null where a lowest mode exceeds the susceptibility, through noise or modulation";
  const auto add = [&](const std::string& result, const Linearised& mode, int side) {
    const Linearised length =
        sqrt(susceptibility / mode - 1) / (2 * std::sin(std::numbers::pi / side));
    derived.push_back({result, {length}, false, if_missing});
  };
  Linearised longest_modes;
  int longest_axes = 0;
  for (int axis = 0; axis < lattice.dimensions; ++axis) {
    const Linearised mode = averages.mean(on_axis("lowest_mode", axis));
    add(on_axis(name, axis), mode, lattice.side[axis]);
    if (lattice.side[axis] != lattice.longest_side()) continue;
    longest_modes = longest_modes + mode;
    ++longest_axes;
  }
  add(name, longest_modes / longest_axes, lattice.longest_side());
}

double virial_of(const Energies& energies, const Action& action, const SumsLayout& layout) {
  return energies.virial() / (layout.lattice.components * action.temperature);
}

class Standard final : public Observable {
 public:
  [[nodiscard]] std::vector<Column> columns(const Point& point) const override {
    std::vector<Column> columns{{"energy"},    {"phi2"},       {"phi4"},
                                {"gradient2"}, {"laplacian2"}, {"m", point.lattice().components},
                                {"abs_m"},     {"m2"},         {"m4"},
                                {"virial"}};
    for (int axis = 0; axis < point.lattice().dimensions; ++axis) {
      columns.push_back({on_axis("lowest_mode", axis)});
    }
    const TableKinds tables = point.shape.sums.tables;
    if (tables.mass2) columns.push_back({"mass2_term"});
    if (tables.field) columns.push_back({"field_term"});
    return columns;
  }

  void record(const Point& point, const Sample& sample, std::vector<double>& row) const override {
    const double* sums = sample.sums;
    const SumsLayout& layout = point.shape.sums;
    const Lattice& lattice = layout.lattice;
    const auto volume = static_cast<double>(lattice.volume);
    const Energies energies(point.action, layout, sums);
    row.push_back(energies.total());
    for (int term = 0; term < SumsLayout::terms; ++term)
      row.push_back(sums[layout.in_energy(term)] / volume);
    double m2 = 0;
    for (int component = 0; component < lattice.components; ++component) {
      const double m = row.emplace_back(sums[layout.total(component)] / volume);
      m2 += m * m;
    }
    for (const double value :
         {std::sqrt(m2), m2, m2 * m2, virial_of(energies, point.action, layout)})
      row.push_back(value);
    for (int axis = 0; axis < lattice.dimensions; ++axis) {
      double power = 0;
      for (int component = 0; component < lattice.components; ++component) {
        const double* mode = sums + layout.lowest_mode(component, axis);
        power += mode[0] * mode[0] + mode[1] * mode[1];
      }
      row.push_back(power / volume);
    }
    if (layout.tables.mass2) row.push_back(sums[layout.coupled(SumsLayout::mass2_term)] / volume);
    if (layout.tables.field) row.push_back(sums[layout.coupled(SumsLayout::field_term)] / volume);
  }

  [[nodiscard]] std::vector<Derived> derive(const Point& point,
                                            const Averages& averages) const override {
    if (point.shape.goal() == Goal::minimum) return {};
    const auto volume = static_cast<double>(point.lattice().volume);
    const Linearised m2 = averages.mean("m2");
    const Linearised susceptibility = volume * m2;
    const Linearised connected = volume * (m2 - squared_order(point, averages));
    const Linearised binder = averages.mean("m4") / (m2 * m2);
    std::vector<Derived> derived{
        {"binder", {binder}, false, "binder is null because m is always 0"},
        {"susceptibility", {susceptibility}},
        {"connected_susceptibility", {connected}},
        {"heat_capacity", {volume * averages.variance("energy")}}};
    add_correlation_lengths("xi", susceptibility, point.lattice(), averages, derived);
    add_correlation_lengths("connected_xi", connected, point.lattice(), averages, derived);
    return derived;
  }

  [[nodiscard]] std::vector<std::string> caveats(const Point& point,
                                                 const Summary& summary) const override {
    if (!point.couplings || !point.couplings->rotates || point.shape.goal() == Goal::real_time)
      return {};
    const bool at_fixed_norm = point.motion.sum_phi2 > 0;
    const double mu = at_fixed_norm ? first_of(summary, "chemical_potential").mean : 0;
    if (!(point.action.mass2 + point.couplings->least_edge_mass2 <= mu)) return {};
    return {warning_text(doubt::edge,
                         "the gas reaches the edge of the lattice, where the rotating frame is "
                         "wrong; use a larger lattice, a steeper trap or a lower omega")};
  }

  [[nodiscard]] std::vector<std::string> remarks(const Point& point,
                                                 const Summary& /*summary*/) const override {
    std::vector<std::string> remarks;
    if (point.shape.sums.tables.links)
      remarks.emplace_back("with links, m, the lowest modes and correlations depend on the gauge");
    if (point.shape.sums.tables.field && point.samples()) {
      remarks.emplace_back(
          "connected results take off only the uniform part of the response to a table of the "
          "field");
    }
    return remarks;
  }
};

}  // namespace

Estimate first_of(const Summary& summary, std::string_view name) {
  const Result* result = summary.find(name);
  return result != nullptr ? result->values[0] : Estimate{};
}

Linearised squared_order(const Point& point, const Averages& averages) {
  // A field acts on the first component, and the means of the others vanish by symmetry.
  const Linearised order = averages.mean(point.has_external_field() ? "m" : "abs_m");
  return order * order;
}

Energies::Energies(const Action& action, const SumsLayout& layout, const double* sums) {
  const auto mean = [&](int place) {
    return sums[place] / static_cast<double>(layout.lattice.volume);
  };
  const auto coupled = [&](int term) {
    return layout.tables.any() ? mean(layout.coupled(term)) : 0;
  };
  linear = -action.field * mean(layout.total(0)) - coupled(SumsLayout::field_term);
  kinetic = action.stiffness / 2 * mean(layout.in_energy(SumsLayout::gradient2));
  potential = action.mass2 / 2 * mean(SumsLayout::phi2) + coupled(SumsLayout::mass2_term) / 2;
  bending = action.lambda / 2 * mean(layout.in_energy(SumsLayout::laplacian2));
  quartic = action.gamma / 24 * mean(SumsLayout::phi4);
}

double virial(const Action& action, const SumsLayout& layout, const double* sums) {
  return virial_of(Energies(action, layout, sums), action, layout);
}

ObservablePointer make_standard() { return std::make_shared<Standard>(); }

}  // namespace phisweep
