// No formula tells whether a polynomial in several variables is bounded, so this searches for its
// least value on spheres.
#include "model/boundedness.hpp"

#include "phisweep/detail/base/random.hpp"

namespace phisweep {
namespace {

using Vector = std::array<double, max_components>;

// Calls visit(key, coupling, divisor, degree) for every term of the potential but the field.
template <class Visit>
void for_each_coupling(Action& action, const Visit& visit) {
  visit("", action.mass2, 2, 2);
  visit("gamma", action.gamma, 24, 4);
  for (const TermFacts& term : term_facts)
    visit(term.key, action.*term.coupling, term.divisor, term.degree);
  for (int number = 0; number < action.monomials.count; ++number) {
    visit("monomials", action.monomials.coefficients[number], 1,
          action.monomials.powers[number].degree());
  }
}

class Sphere {
 public:
  Sphere(const Action& action, int components, double radius)
      : action_(action), higher_(action, 1), components_(components), radius_(radius) {}

  [[nodiscard]] double least() const {
    constexpr int random_starts = 48;
    double found = INFINITY;
    for (int start = 0; start < 2 * components_ + (components_ > 1 ? random_starts : 0); ++start) {
      Vector phi{};
      for (int component = 0; component < components_; ++component) {
        const double along_axis = component == start / 2 ? 1 - start % 2 * 2 : 0;
        phi[component] = start < 2 * components_
                             ? along_axis
                             : gaussian(philox(counter_at(start, {}, component), {}));
      }
      found = std::min(found, descend(scaled_to(radius_, phi)));
    }
    // Terms that rotate are the same all over the sphere.
    const double length2 = radius_ * radius_;
    return found + (action_.mass2 / 2 + action_.gamma / 24 * length2) * length2;
  }

 private:
  [[nodiscard]] SiteVector<double> view(const Vector& phi) const {
    return {phi.data(), 1, components_};
  }
  [[nodiscard]] Vector scaled_to(double length, Vector phi) const {
    const double factor = length / std::sqrt(view(phi).length2_without());
    for (double& value : phi) value *= factor;
    return phi;
  }

  // Along the sphere, with a stride that grows after a gain and shrinks after a loss.
  [[nodiscard]] double descend(Vector phi) const {
    double energy = higher_.energy(view(phi));
    double stride = radius_ / 4;
    for (int trial = 0; trial < 300 && components_ > 1 && stride > 1e-10 * radius_; ++trial) {
      Vector next{};
      double outward = 0;
      for (int component = 0; component < components_; ++component) {
        next[component] = slope_of(higher_.in_component(component, view(phi)), phi[component]);
        outward += next[component] * phi[component] / (radius_ * radius_);
      }
      for (int component = 0; component < components_; ++component)
        next[component] -= outward * phi[component];
      if (view(next).length2_without() <= 1e-24 * std::pow(outward * radius_, 2)) break;
      next = scaled_to(stride, next);
      for (int component = 0; component < components_; ++component)
        next[component] = phi[component] - next[component];
      next = scaled_to(radius_, next);
      const double there = higher_.energy(view(next));
      stride *= there < energy ? 1.2 : 0.4;
      if (there < energy) phi = next;
      energy = std::min(energy, there);
    }
    return energy;
  }

  const Action& action_;
  HigherPotential<double> higher_;
  int components_;
  double radius_;
};

}  // namespace

std::optional<std::string> term_that_unbounds(Action action, int components, double curvature) {
  action.mass2 = curvature;
  Polynomial<double> sizes{};
  for_each_coupling(action, [&](const char*, double coupling, double divisor, int degree) {
    sizes[degree] += std::abs(coupling / divisor);
  });
  int top = max_degree;
  while (top > 1 && sizes[top] == 0) --top;

  Action leading = action;
  std::string negative;
  std::string last;
  for_each_coupling(leading, [&](const char* key, double& coupling, double, int degree) {
    if (degree != top) coupling = 0;
    if (coupling < 0) negative = key;
    if (coupling != 0) last = key;
  });
  const double least = Sphere(leading, components, 1).least();
  if (least > 1e-9 * sizes[top]) return std::nullopt;
  if (least < -1e-9 * sizes[top]) return negative.empty() ? last : negative;

  // The leading terms vanish in some direction. Lower ones decide, far beyond where any two
  // balance.
  double scale = 1e-6;
  for (int low = 1; low < top; ++low) {
    for (int high = low + 1; high <= top; ++high) {
      if (sizes[high] > 0)
        scale = std::max(scale, std::pow(sizes[low] / sizes[high], 1.0 / (high - low)));
    }
  }
  const double inner = Sphere(action, components, 4 * scale).least();
  const double outer = Sphere(action, components, 16 * scale).least();
  const double rounding = 1e-14 * sizes[top] * std::pow(16 * scale, top);
  if (outer > std::max(inner, rounding)) return std::nullopt;
  return action.gamma < 0 && top > 4 ? "gamma" : (curvature <= 0 ? "" : last);
}

}  // namespace phisweep
