#include "config/readers.hpp"

#include <fmt/format.h>

#include "couplings/positivity.hpp"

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

// Whether H itself must have a minimum.
bool needs_minimum(const Point& point) {
  return point.shape.goal() != Goal::real_time && point.motion.sum_phi2 == 0;
}

}  // namespace

void require_bounded(const Section& run, const Point& point) {
  const Section section = run.section("action");
  const Action& action = point.action;
  const bool hopping = is_hopping_form(section);
  const char* quartic = hopping ? "quartic" : "gamma";
  if (action.gamma > 0 || !needs_minimum(point)) return;
  const double softest = least_curvature(point);
  // A mode that is positive only by rounding is a zero mode.
  if (softest > 1e-14 * (std::abs(action.mass2) + std::abs(action.stiffness))) return;
  if (point.couplings) {
    if (is_positive_definite(point)) return;
    section.fail(
        hopping ? "kappa" : "mass2",
        fmt::format("with {0} = 0 every mode must be positive, but with these couplings one is "
                    "not, so H is not bounded below; raise mass2, or make {0} positive",
                    quartic));
  }
  const std::string mend = hopping
                               ? "bring kappa nearer to 0"
                               : fmt::format("raise mass2 above {:.6g}", action.mass2 - softest);
  section.fail(
      hopping ? "kappa" : "mass2",
      fmt::format("with {} = 0 every mode must be positive, but the lowest is {:.6g}, so H "
                  "is not bounded below; {}, or make {} positive",
                  quartic, softest, mend, quartic));
}

// The kernels multiply up to five couplings and fields together, which must stay in range.
void require_representable(const Section& run, const Point& point) {
  const Action& action = point.action;
  const Shape& shape = point.shape;
  const bool single = shape.precision == Precision::float32;
  const double limit = single ? 1e12 : 1e30;
  const auto couplings = site_couplings<double>(action, shape.lattice());
  const double largest = std::max({std::abs(couplings.a), std::abs(couplings.near),
                                   std::abs(couplings.diagonal), std::sqrt(couplings.quartic)});
  const char* mend =
      single ? R"(rescale the field, or set "precision": "float64")" : "rescale the field";
  if (!(largest > 1 / limit && std::max(largest, std::abs(couplings.field)) < limit)) {
    run.fail("action", fmt::format("the couplings over the temperature must be between {:g} and "
                                   "{:g} in size; {}",
                                   1 / limit, limit, mend));
  }
  Action sampled = action;
  sampled.mass2 = sampled_mass2(action, shape.lattice(), shape.precision);
  if (action.gamma == 0 && needs_minimum(point) && !point.couplings &&
      softest_mode(sampled, shape.lattice()) <= 0) {
    run.fail("precision", "rounding mass2 to float32 leaves H unbounded; set it to \"float64\"");
  }
}

Action read_action(const Section& section, const Lattice& lattice, bool mass2_is_free) {
  const bool hopping = is_hopping_form(section);
  Action action = hopping ? read_hopping_form(section, lattice.dimensions) : Action{};
  if (mass2_is_free && !hopping) section.get("mass2", 0);
  for (const auto& [key, member] : action_parameters) {
    if (!hopping || std::ranges::count(replaced_by_hopping, key) == 0)
      action.*member = section[std::string(key)].number();
  }
  return action;
}

Action in_lattice_units(Action action, const Point& point) {
  const double square = point.spacing * point.spacing;
  action.stiffness /= square;
  action.lambda /= square * square;
  action.temperature /= point.cell_volume();
  return action;
}

}  // namespace phisweep
