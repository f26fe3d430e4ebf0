// No formula tells where a polynomial in several variables is least, or whether it is bounded, so
// this searches for its least value on spheres.
#include "model/landscape.hpp"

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

// Of the coefficients of each degree, added up.
Polynomial<double> sizes_of(Action action) {
  Polynomial<double> sizes{0, std::abs(action.field)};
  for_each_coupling(action, [&](const char*, double coupling, double divisor, int degree) {
    sizes[degree] += std::abs(coupling / divisor);
  });
  return sizes;
}

// A power of 2 beyond which the terms of each degree outweigh those of any lower one.
double scale_of(const Polynomial<double>& sizes) {
  int exponent = -40;
  for (int low = 1; low < max_degree; ++low) {
    for (int high = low + 1; high <= max_degree; ++high) {
      while (sizes[high] > 0 && std::ldexp(sizes[high], exponent * (high - low)) < sizes[low])
        ++exponent;
    }
  }
  return std::ldexp(1, exponent);
}

class Sphere {
 public:
  struct Lowest {
    double energy = INFINITY;
    Vector phi{};
  };

  Sphere(const Action& action, int components, double radius)
      : action_(action), higher_(action, 1), components_(components), radius_(radius) {}

  [[nodiscard]] double least() const { return lowest(48).energy; }

  // From each end of each axis, and from random directions.
  [[nodiscard]] Lowest lowest(int random_starts) const {
    Lowest found;
    for (int start = 0; start < 2 * components_ + (components_ > 1 ? random_starts : 0); ++start) {
      Vector phi{};
      for (int component = 0; component < components_; ++component) {
        const double along_axis = component == start / 2 ? 1 - start % 2 * 2 : 0;
        phi[component] = start < 2 * components_
                             ? along_axis
                             : gaussian(philox(counter_at(start, {}, component), {}));
      }
      const Lowest own = descend(scaled_to(radius_, phi));
      if (own.energy < found.energy) found = own;
    }
    // Terms that rotate are the same all over the sphere.
    const double length2 = radius_ * radius_;
    found.energy += (action_.mass2 / 2 + action_.gamma / 24 * length2) * length2;
    return found;
  }

 private:
  [[nodiscard]] SiteVector<double> view(const Vector& phi) const {
    return {phi.data(), 1, components_};
  }
  [[nodiscard]] double energy_at(const Vector& phi) const {
    return higher_.energy(view(phi)) - action_.field * phi[0];
  }
  [[nodiscard]] Vector scaled_to(double length, Vector phi) const {
    const double factor = length / std::sqrt(view(phi).length2_without());
    for (double& value : phi) value *= factor;
    return phi;
  }

  // Along the sphere, with a stride that grows after a gain and shrinks after a loss.
  [[nodiscard]] Lowest descend(Vector phi) const {
    double energy = energy_at(phi);
    double stride = radius_ / 4;
    for (int trial = 0; trial < 300 && components_ > 1 && stride > 1e-10 * radius_; ++trial) {
      Vector next{};
      double outward = 0;
      for (int component = 0; component < components_; ++component) {
        next[component] = slope_of(higher_.in_component(component, view(phi)), phi[component]);
        if (component == 0) next[0] -= action_.field;
        outward += next[component] * phi[component] / (radius_ * radius_);
      }
      for (int component = 0; component < components_; ++component)
        next[component] -= outward * phi[component];
      if (view(next).length2_without() <= 1e-24 * outward * outward * radius_ * radius_) break;
      next = scaled_to(stride, next);
      for (int component = 0; component < components_; ++component)
        next[component] = phi[component] - next[component];
      next = scaled_to(radius_, next);
      const double there = energy_at(next);
      stride *= there < energy ? 1.2 : 0.4;
      if (there < energy) phi = next;
      energy = std::min(energy, there);
    }
    return {energy, phi};
  }

  const Action& action_;
  HigherPotential<double> higher_;
  int components_;
  double radius_;
};

}  // namespace

std::optional<std::string> term_that_unbounds(Action action, int components, double curvature) {
  action.mass2 = curvature;
  action.field = 0;
  const Polynomial<double> sizes = sizes_of(action);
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
  const double scale = scale_of(sizes);
  const auto rounding = [&](double radius) { return 1e-14 * sizes[top] * std::pow(radius, top); };
  const double inner = Sphere(action, components, 4 * scale).least();
  bool grows =
      Sphere(action, components, 16 * scale).least() > std::max(inner, rounding(16 * scale));
  for (const double radius : {128 * scale, 1024 * scale, 8192 * scale})
    grows =
        grows && Sphere(action, components, radius).least() > std::min(inner, -rounding(radius));
  if (grows) return std::nullopt;
  return action.gamma < 0 && top > 4 ? "gamma" : (curvature <= 0 ? "" : last);
}

double site_potential(const Action& action, std::span<const double> phi) {
  Vector all{};
  std::ranges::copy(phi, all.begin());
  const SiteVector<double> site{all.data(), 1, max_components};
  const double length2 = site.length2_without();
  return (action.mass2 / 2 + action.gamma / 24 * length2) * length2 - action.field * all[0] +
         HigherPotential<double>(action, 1).energy(site);
}

std::vector<double> lowest_uniform_field(const Action& action, int components) {
  std::vector<double> along_first(components);
  along_first[0] = classical_field(action);
  if (components == 1 || has_rotations(action)) return along_first;
  Sphere::Lowest best;
  double best_radius = 0;
  const auto try_radius = [&](double radius) {
    const Sphere::Lowest own = Sphere(action, components, radius).lowest(4);
    if (own.energy >= best.energy) return;
    best = own;
    best_radius = radius;
  };
  double radius = 8 * scale_of(sizes_of(action));
  for (int count = 0; count < 50; ++count, radius /= 1.25) try_radius(radius);
  for (int halving = 3; halving < 16; ++halving) {
    const double centre = best_radius;
    for (const double sign : {1, -1}) try_radius(centre * (1 + std::ldexp(sign, -halving)));
  }
  const double plain = site_potential(action, along_first);
  if (best.energy >= plain - 1e-6 * std::abs(plain)) return along_first;
  return {best.phi.begin(), best.phi.begin() + components};
}

}  // namespace phisweep
