// Refuses an action that has no minimum, or that the kernels cannot hold.
#include "config/readers.hpp"

#include <fmt/format.h>

#include "couplings/positivity.hpp"
#include "model/landscape.hpp"

namespace phisweep {
namespace {

// Whether H itself must have a minimum.
bool needs_minimum(const Point& point) {
  return point.shape.goal() != Goal::real_time && point.motion.sum_phi2 == 0;
}

void require_bounded_potential(const Section& section, const Point& point) {
  const double softest = least_curvature(point);
  const double curvature = needs_minimum(point) ? softest : std::max(softest, 1.0);
  const auto term = term_that_unbounds(point.action, point.lattice().components, curvature);
  if (!term) return;
  const bool hopping = section.has("quartic");
  if (term->empty()) {
    section.fail(
        hopping ? "kappa" : "mass2",
        "leaves H unbounded below in a direction of phi that no higher term holds; add one, "
        "or make every mode positive");
  }
  section.fail(hopping && *term == "gamma" ? "quartic" : *term,
               "makes the potential fall without limit in some direction of phi, so H is not "
               "bounded below; change it, or add a higher term");
}

}  // namespace

void require_bounded(const Section& run, const Point& point) {
  const Section section = run.section("action");
  const Action& action = point.action;
  const bool hopping = section.has("quartic");
  const char* quartic = hopping ? "quartic" : "gamma";
  if (has_higher_terms(action)) return require_bounded_potential(section, point);
  if (action.gamma < 0)
    section.fail(quartic,
                 "is negative, so H is not bounded below; make it 0 or more, or add sextic");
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
  const double largest =
      std::max({std::abs(couplings.a), std::abs(couplings.near), std::abs(couplings.diagonal),
                std::sqrt(std::abs(couplings.quartic))});
  const HigherPotential<double> higher(action, action.energy_unit());
  double further = std::abs(couplings.field);
  for (const double weight : higher.weights) further = std::max(further, std::abs(weight) / limit);
  for (const double weight : higher.monomials.coefficients)
    further = std::max(further, std::abs(weight) / limit);
  const char* mend =
      single ? R"(rescale the field, or set "precision": "float64")" : "rescale the field";
  if (!(largest > 1 / limit && std::max(largest, further) < limit)) {
    run.fail("action", fmt::format("the couplings over the temperature must be between {:g} and "
                                   "{:g} in size; {}",
                                   1 / limit, limit, mend));
  }
  Action sampled = action;
  sampled.mass2 = sampled_mass2(action, shape.lattice(), shape.precision);
  if (!interacts(action) && needs_minimum(point) && !point.couplings &&
      softest_mode(sampled, shape.lattice()) <= 0) {
    run.fail("precision", "rounding mass2 to float32 leaves H unbounded; set it to \"float64\"");
  }
}

}  // namespace phisweep
