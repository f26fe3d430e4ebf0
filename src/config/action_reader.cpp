#include "config/readers.hpp"

#include <fmt/format.h>

namespace phisweep {
namespace {

constexpr std::array replaced_by_hopping{"mass2", "gamma", "stiffness"};

// -2 kappa sum_<xy> s.s + sum [s^2 + quartic (s^2 - 1)^2], less the constant, as an Action of s.
Action read_hopping_form(const Section& section, int dimensions) {
  for (const char* key : replaced_by_hopping) {
    if (section.has(key)) {
      section.fail(key,
                   "cannot be combined with kappa, beta or quartic; give mass2 and gamma, or "
                   "kappa and quartic");
    }
  }
  if (section.has("kappa") && section.has("beta")) {
    section.fail("beta", "is 2 kappa; give only one of the two");
  }
  if (section.has("lambda") && !section.has("quartic")) {
    section.fail("quartic",
                 "is missing. The quartic coupling that goes with kappa is \"quartic\"; "
                 "\"lambda\" multiplies the (Laplacian phi)^2 term");
  }
  const double kappa =
      section.has("beta") ? section["beta"].number() / 2 : section["kappa"].number();
  const double quartic = section["quartic"].number();
  return {.stiffness = 2 * kappa,
          .mass2 = 2 * (1 - 2 * quartic) - 4 * dimensions * kappa,
          .gamma = 24 * quartic};
}

bool is_hopping_form(const Section& section) {
  return section.has("kappa") || section.has("beta") || section.has("quartic");
}

void read_stiffnesses(const Value& list, const Lattice& lattice, Action& action) {
  if (std::ssize(list.json()) != lattice.dimensions) {
    list.expected(
        fmt::format("one number, or a list with one for each of the {} axes (several values belong "
                    "in \"scan\")",
                    lattice.dimensions));
  }
  std::vector<double> values;
  for (const Value& value : list.list()) values.push_back(value.number());
  action.stiffness = std::ranges::min(values);
  for (int axis = 0; axis < lattice.dimensions; ++axis)
    action.extra_stiffness[axis] = values[axis] - action.stiffness;
}

Powers read_powers(const Value& list, const Lattice& lattice) {
  const std::vector<Value> values = list.list();
  if (std::ssize(values) != lattice.components)
    list.expected(fmt::format("a power for each of the {} components", lattice.components));
  Powers powers;
  for (int component = 0; component < lattice.components; ++component)
    powers.digits |= values[component].count() << 4 * component;
  if (powers.degree() < 1 || powers.degree() > max_degree)
    list.fail(
        fmt::format("add up to {}, and a monomial's degree must be from 1 to 8", powers.degree()));
  return powers;
}

Monomials<double> read_monomials(const Value& list, const Lattice& lattice) {
  Monomials<double> monomials;
  for (const Value& value : list.list()) {
    const Section section(value, rule_of("monomial"));
    monomials.powers[monomials.count] = read_powers(section["powers"], lattice);
    monomials.coefficients[monomials.count++] = section["coefficient"].number();
  }
  return monomials;
}

bool has_stiffness_list(const Section& action) {
  return action.has("stiffness") && action["stiffness"].json().is_array();
}

}  // namespace

Action read_action(const Section& section, const Lattice& lattice, bool mass2_is_free) {
  const bool hopping = is_hopping_form(section);
  Action action = hopping ? read_hopping_form(section, lattice.dimensions) : Action{};
  if (mass2_is_free && !hopping) section.get("mass2", 0);
  if (section.has("stiffness") && section["stiffness"].json().is_object() &&
      !section["stiffness"].json().contains("from"))
    section.fail("stiffness", "must be a number, or a list for its entries to be set or scanned");
  for (const auto& [key, member] : action_parameters) {
    if (key == "stiffness" && has_stiffness_list(section)) {
      read_stiffnesses(section["stiffness"], lattice, action);
    } else if (!hopping || std::ranges::count(replaced_by_hopping, key) == 0) {
      action.*member = section[std::string(key)].number();
    }
  }
  for (const TermFacts& term : term_facts) {
    if (section.has(term.key)) action.*term.coupling = section[term.key].number();
  }
  if (section.has("monomials")) action.monomials = read_monomials(section["monomials"], lattice);
  return action;
}

// A term that is named has its column even at 0, so that it can be reweighted from there.
MoreSums more_sums_for(const Section& action, const Lattice& lattice) {
  MoreSums more;
  for (int term = 0; term < potential_terms; ++term) {
    if (!action.has(term_facts[term].key)) continue;
    more.named_terms |= 1U << term;
    more.counts[MoreSums::potential] = term + 1;
  }
  if (action.has("monomials"))
    more.counts[MoreSums::monomials] = static_cast<int>(action["monomials"].json().size());
  if (has_stiffness_list(action)) more.counts[MoreSums::axis_gradients] = lattice.dimensions;
  if (!lattice.is_periodic()) more.counts[MoreSums::surface] = MoreSums::ghost_virial + 1;
  return more;
}

Action in_lattice_units(Action action, const Point& point) {
  const double square = point.spacing * point.spacing;
  action.stiffness /= square;
  for (double& extra : action.extra_stiffness) extra /= square;
  action.lambda /= square * square;
  action.temperature /= point.cell_volume();
  return action;
}

}  // namespace phisweep
