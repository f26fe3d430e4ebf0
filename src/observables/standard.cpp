#include "observables/standard.hpp"

#include "observables/catalogue.hpp"
#include "observables/doubts.hpp"

namespace phisweep {
namespace {

// Only these have a lowest mode and a correlation length.
std::vector<int> periodic_axes(const Lattice& lattice) {
  std::vector<int> axes;
  for (int axis = 0; axis < lattice.dimensions; ++axis) {
    if (lattice.ends[axis].is_periodic()) axes.push_back(axis);
  }
  return axes;
}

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
  const std::vector<int> axes = periodic_axes(lattice);
  if (axes.empty()) return;
  int longest = 0;
  for (const int axis : axes) longest = std::max(longest, lattice.side[axis]);
  for (const int axis : axes) {
    const Linearised mode = averages.mean(on_axis("lowest_mode", axis));
    add(on_axis(name, axis), mode, lattice.side[axis]);
    if (lattice.side[axis] != longest) continue;
    longest_modes = longest_modes + mode;
    ++longest_axes;
  }
  add(name, longest_modes / longest_axes, longest);
}

// Where the sum of phi is fixed, the identity holds for phi - m, with one site's freedom less.
double virial_of(const Energies& energies, const Action& action, const SumsLayout& layout,
                 const double* sums) {
  const auto volume = static_cast<double>(layout.lattice.volume);
  const int fixed = layout.more.counts[MoreSums::slopes];
  double virial = energies.virial();
  for (int component = 0; component < fixed; ++component) {
    const double m = sums[layout.total(component)] / volume;
    const double slope = action.energy_unit() * sums[layout.more_sum(MoreSums::slopes, component)];
    virial -= m * (action.mass2 * m + slope / volume);
  }
  if (fixed > 0) virial *= volume / (volume - 1);
  return virial / (layout.lattice.components * action.temperature);
}

// Calls visit(column, the place of its first sum) for those that an extended model adds.
template <class Visit>
void for_each_further_column(const SumsLayout& layout, const Visit& visit) {
  const MoreSums& more = layout.more;
  for (int term = 0; term < more.counts[MoreSums::potential]; ++term) {
    if (more.names(term))
      visit(Column{term_facts[term].column}, layout.more_sum(MoreSums::potential, term));
  }
  if (const int count = more.counts[MoreSums::monomials]; count > 0)
    visit(Column{"monomial", count}, layout.more_sum(MoreSums::monomials, 0));
  for (int axis = 0; axis < more.counts[MoreSums::axis_gradients]; ++axis)
    visit(Column{on_axis("gradient2", axis)}, layout.more_sum(MoreSums::axis_gradients, axis));
}

class Standard final : public Observable {
 public:
  [[nodiscard]] std::vector<Column> columns(const Point& point) const override {
    const bool moves = !point.conserves_m();
    std::vector<Column> columns{
        {"energy"},          {"phi2"},         {"phi4"},
        {"gradient2"},       {"laplacian2"},   {"m", point.lattice().components, moves},
        {"abs_m", 0, moves}, {"m2", 0, moves}, {"m4", 0, moves},
        {"virial"}};
    for (const int axis : periodic_axes(point.lattice()))
      columns.push_back({on_axis("lowest_mode", axis)});
    const TableKinds tables = point.shape.sums.tables;
    if (tables.mass2) columns.push_back({"mass2_term"});
    if (tables.field) columns.push_back({"field_term"});
    for_each_further_column(point.shape.sums,
                            [&](const Column& column, int) { columns.push_back(column); });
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
      row.push_back(sum_of_term(layout, sums, term) / volume);
    double m2 = 0;
    for (int component = 0; component < lattice.components; ++component) {
      const double m = row.emplace_back(sums[layout.total(component)] / volume);
      m2 += m * m;
    }
    for (const double value :
         {std::sqrt(m2), m2, m2 * m2, virial_of(energies, point.action, layout, sums)})
      row.push_back(value);
    for (int axis = 0; axis < lattice.dimensions; ++axis) {
      if (!lattice.ends[axis].is_periodic()) continue;
      double power = 0;
      for (int component = 0; component < lattice.components; ++component) {
        const double* mode = sums + layout.lowest_mode(component, axis);
        power += mode[0] * mode[0] + mode[1] * mode[1];
      }
      row.push_back(power / volume);
    }
    if (layout.tables.mass2) row.push_back(sums[layout.coupled(SumsLayout::mass2_term)] / volume);
    if (layout.tables.field) row.push_back(sums[layout.coupled(SumsLayout::field_term)] / volume);
    for_each_further_column(layout, [&](const Column& column, int place) {
      for (int index = 0; index < column.width(); ++index)
        row.push_back(sums[place + index] / volume);
    });
  }

  [[nodiscard]] std::vector<Derived> derive(const Point& point,
                                            const Averages& averages) const override {
    if (point.shape.goal() == Goal::minimum) return {};
    const auto volume = static_cast<double>(point.lattice().volume);
    const Derived heat_capacity{"heat_capacity", {volume * averages.variance("energy")}};
    if (point.conserves_m()) return {heat_capacity};
    const Linearised m2 = averages.mean("m2");
    const Linearised susceptibility = volume * m2;
    const Linearised connected = volume * (m2 - squared_order(point, averages));
    const Linearised binder = averages.mean("m4") / (m2 * m2);
    std::vector<Derived> derived{
        {"binder", {binder}, false, "binder is null because m is always 0"},
        {"susceptibility", {susceptibility}},
        {"connected_susceptibility", {connected}},
        heat_capacity};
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
    if (!point.action.is_isotropic() && point.samples())
      remarks.emplace_back("xi mixes axes of unequal stiffness; use xi_x and the others");
    if (point.shape.sums.tables.links)
      remarks.emplace_back("with links, m, the lowest modes and correlations depend on the gauge");
    if (point.shape.sums.tables.field && point.samples()) {
      remarks.emplace_back(
          "connected results take off only the uniform part of the response to a table of the "
          "field");
    } else if (point.action.has_wall_values() && point.samples()) {
      remarks.emplace_back(
          "connected results take off only the uniform part of the response to a wall");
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
  const auto square = [&](const char* name, int component) {
    const Linearised order = averages.mean(name, component);
    return order * order;
  };
  Linearised sum;
  bool is_fixed = false;
  for (int component = 0; component < point.lattice().components; ++component) {
    if (!point.has_field_along(component)) continue;  // Its mean vanishes by symmetry.
    sum = is_fixed ? sum + square("m", component) : square("m", component);
    is_fixed = true;
  }
  return is_fixed ? sum : square("abs_m", 0);
}

double sum_of_term(const SumsLayout& layout, const double* sums, int term) {
  const double periodic = sums[layout.in_energy(term)];
  if (term < SumsLayout::gradient2 || layout.more.counts[MoreSums::surface] == 0) return periodic;
  return periodic + sums[layout.more_sum(MoreSums::surface, term - SumsLayout::gradient2)];
}

Energies::Energies(const Action& action, const SumsLayout& layout, const double* sums) {
  const auto mean = [&](int place) {
    return sums[place] / static_cast<double>(layout.lattice.volume);
  };
  const auto of_term = [&](int term) {
    return sum_of_term(layout, sums, term) / static_cast<double>(layout.lattice.volume);
  };
  const auto coupled = [&](int term) {
    return layout.tables.any() ? mean(layout.coupled(term)) : 0;
  };
  linear = -action.field * mean(layout.total(0)) - coupled(SumsLayout::field_term);
  kinetic = action.stiffness / 2 * of_term(SumsLayout::gradient2);
  potential = action.mass2 / 2 * mean(SumsLayout::phi2) + coupled(SumsLayout::mass2_term) / 2;
  bending = action.lambda / 2 * of_term(SumsLayout::laplacian2);
  quartic = action.gamma / 24 * mean(SumsLayout::phi4);

  const MoreSums& more = layout.more;
  const auto add = [&](double energy, int degree) {
    quartic += energy;
    further_virial_ += (degree - 4) * energy;
  };
  for (int number = 0; number < more.counts[MoreSums::potential]; ++number) {
    const TermFacts& term = term_facts[number];
    add(action.*term.coupling / term.divisor * mean(layout.more_sum(MoreSums::potential, number)),
        term.degree);
  }
  for (int number = 0; number < more.counts[MoreSums::monomials]; ++number) {
    add(action.monomials.coefficients[number] * mean(layout.more_sum(MoreSums::monomials, number)),
        action.monomials.powers[number].degree());
  }
  for (int axis = 0; axis < more.counts[MoreSums::axis_gradients]; ++axis)
    kinetic +=
        action.extra_stiffness[axis] / 2 * mean(layout.more_sum(MoreSums::axis_gradients, axis));
  // The kinetic terms are of degree 2 in phi and the ghosts together.
  if (more.counts[MoreSums::surface] > 0)
    further_virial_ -=
        action.energy_unit() * mean(layout.more_sum(MoreSums::surface, MoreSums::ghost_virial));
}

double virial(const Action& action, const SumsLayout& layout, const double* sums) {
  return virial_of(Energies(action, layout, sums), action, layout, sums);
}

ObservablePointer make_standard() { return std::make_shared<Standard>(); }

}  // namespace phisweep
