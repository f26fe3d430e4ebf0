#include "couplings/downhill.hpp"

#include <numeric>
#include <utility>

#include "base/threads.hpp"
#include "couplings/host_force.hpp"
#include "couplings/positivity.hpp"

namespace phisweep {
namespace {

// Enough to find a curvature of about 1e-5 times the greatest.
constexpr uint64_t most_iterations = 1000;

double dot(const FieldValues& one, const FieldValues& other) {
  return std::inner_product(one.begin(), one.end(), other.begin(), 0.0);
}

// one = a one + b other
void combine(double a, FieldValues& one, double b, const FieldValues& other) {
  for (size_t index = 0; index < one.size(); ++index)
    one[index] = a * one[index] + b * other[index];
}

Action quadratic_part(Action action) {
  action.gamma = 0;
  for (const TermFacts& term : term_facts) action.*term.coupling = 0;
  action.monomials = {};
  return action;
}

// H around a field. At a fixed norm it is H - mu |phi|^2/2, among the fields of that norm.
class Landscape {
 public:
  Landscape(const Point& point, const FieldValues& phi)
      : point_(point), phi_(phi), slope_(phi.size()) {
    double quadratic = 0;
    double linear = 0;
    for (int64_t site = 0; site < volume_; ++site) {
      const double length2 = at_site(phi_, phi_, site);
      quartic_ += std::abs(gamma_ / 24 * length2 * length2);
      host_.force.at(phi_.data(), site, [&](int64_t index, const SiteEnergy& own) {
        slope_[index] = unit_ * own.slope() + gamma_ / 6 * length2 * own.phi;
        quadratic += unit_ * (own.slope() + own.source) * own.phi / 2;
        linear += unit_ * own.source * own.phi;
      });
      if (!has_higher_) continue;
      quartic_ += std::abs(higher_.energy(view(at(phi_, site))));
      add_at(slope_, site, higher_slope(at(phi_, site)));
    }
    if (at_fixed_norm()) {
      mu_ = dot(slope_, phi_) / phi2_;
      project(slope_);
      quadratic -= point.action.mass2 / 2 * phi2_;
    }
    scale_ = std::abs(quadratic) + quartic_ + std::abs(linear);
  }

  [[nodiscard]] bool at_fixed_norm() const { return point_.motion.sum_phi2 > 0; }
  [[nodiscard]] const FieldValues& slope() const { return slope_; }
  [[nodiscard]] double phi2() const { return phi2_; }
  [[nodiscard]] double energy_scale() const { return scale_; }
  [[nodiscard]] double negligible_energy() const { return point_.rules.residual * scale_; }
  [[nodiscard]] double curvature_scale() const {
    return stiffest_mode(point_.action, point_.lattice()) + std::abs(point_.action.mass2 - mu_);
  }
  // Near a minimum at phi = 0, all of the energy can always be gained.
  [[nodiscard]] bool has_vanished() const {
    const double tolerance = point_.rules.residual;
    return !at_fixed_norm() && !point_.has_external_field() && quartic_ <= 1e-3 * scale_ &&
           phi2_ <= tolerance * tolerance * static_cast<double>(volume_);
  }

  // Takes off the part that would change a fixed norm.
  void project(FieldValues& move) const {
    if (at_fixed_norm()) combine(1, move, -dot(move, phi_) / phi2_, phi_);
  }

  // The matrix of second derivatives, times a move.
  void bend(const FieldValues& move, FieldValues& image) const {
    constexpr int64_t at_once = 1 << 12;
    image.resize(move.size());
    share_out(ceil_div(volume_, at_once), [&](size_t piece) {
      const int64_t first = static_cast<int64_t>(piece) * at_once;
      for (int64_t site = first; site < std::min(first + at_once, volume_); ++site) {
        const double across = gamma_ / 6 * at_site(phi_, phi_, site) - mu_;
        const double along = gamma_ / 3 * at_site(phi_, move, site);
        host_.force.at(move.data(), site, [&](int64_t index, const SiteEnergy& own) {
          image[index] =
              unit_ * (own.slope() + own.source) + across * own.phi + along * phi_[index];
        });
        if (has_higher_) add_at(image, site, higher_bend(at(phi_, site), at(move, site)));
      }
    });
  }

  // The terms of third and fourth order in a move. The second has all beyond those too.
  [[nodiscard]] std::array<double, 2> higher_terms(const FieldValues& move) const {
    std::array<double, 2> terms{};
    for (int64_t site = 0; site < volume_; ++site) {
      const double length2 = at_site(move, move, site);
      terms[0] += gamma_ / 6 * at_site(phi_, move, site) * length2;
      terms[1] += gamma_ / 24 * length2 * length2;
      if (has_higher_) terms[1] += higher_remainder(at(phi_, site), at(move, site));
    }
    return terms;
  }

  // The lowest of the fields at these multiples of a direction, if it is lower by enough. The
  // change of H is summed order by order, since a difference of two energies would be rounding.
  [[nodiscard]] std::optional<FieldValues> lowest_along(const FieldValues& direction,
                                                        const std::vector<double>& lengths) const {
    std::optional<FieldValues> best;
    double most = negligible_energy();
    FieldValues image;
    for (const double length : lengths) {
      FieldValues move = direction;
      const double shrink =
          at_fixed_norm() ? 1 / std::sqrt(1 + length * length * dot(move, move) / phi2_) : 1;
      combine(shrink * length, move, shrink - 1, phi_);
      bend(move, image);
      const auto [third, fourth] = higher_terms(move);
      const double rounding = 1e-15 * curvature_scale() * std::sqrt(phi2_ * dot(move, move)) +
                              (has_higher_ ? 1e-15 * scale_ : 0);
      const double gain = -(dot(slope_, move) + dot(move, image) / 2 + third + fourth) - rounding;
      if (!(gain > most)) continue;
      most = gain;
      combine(1, move, 1, phi_);
      best = std::move(move);
    }
    return best;
  }

 private:
  using Vector = std::array<double, max_components>;

  [[nodiscard]] Vector at(const FieldValues& field, int64_t site) const {
    Vector vector{};
    for (int component = 0; component < components_; ++component)
      vector[component] = field[component * volume_ + site];
    return vector;
  }
  void add_at(FieldValues& field, int64_t site, const Vector& vector) const {
    for (int component = 0; component < components_; ++component)
      field[component * volume_ + site] += vector[component];
  }
  [[nodiscard]] SiteVector<double> view(const Vector& phi) const {
    return {phi.data(), 1, components_};
  }
  static Vector plus(Vector one, double factor, const Vector& other) {
    for (size_t index = 0; index < one.size(); ++index) one[index] += factor * other[index];
    return one;
  }

  // Of the terms in potential.hpp, at one site.
  [[nodiscard]] Vector higher_slope(const Vector& phi) const {
    Vector slope{};
    for (int component = 0; component < components_; ++component)
      slope[component] = slope_of(higher_.in_component(component, view(phi)), phi[component]);
    return slope;
  }
  // A central difference, which is good to ten digits.
  [[nodiscard]] Vector higher_bend(const Vector& phi, const Vector& move) const {
    const double length2 = view(move).length2_without();
    if (length2 < 1e-200) return {};
    const double step = 1e-5 * std::sqrt((view(phi).length2_without() + 1e-30) / length2);
    return plus(
        {}, 0.5 / step,
        plus(higher_slope(plus(phi, step, move)), -1, higher_slope(plus(phi, -step, move))));
  }
  [[nodiscard]] double higher_remainder(const Vector& phi, const Vector& move) const {
    const Vector known = plus(higher_slope(phi), 0.5, higher_bend(phi, move));
    return higher_.energy(view(plus(phi, 1, move))) - higher_.energy(view(phi)) -
           std::inner_product(known.begin(), known.end(), move.begin(), 0.0);
  }

  // The product of two fields' vectors at one site.
  [[nodiscard]] double at_site(const FieldValues& one, const FieldValues& other,
                               int64_t site) const {
    double sum = 0;
    for (int64_t at = site; at < std::ssize(one); at += volume_) sum += one[at] * other[at];
    return sum;
  }

  const Point& point_;
  const FieldValues& phi_;
  FieldValues slope_;
  Action quadratic_ = quadratic_part(point_.action);
  HostForce host_{point_, quadratic_};
  int64_t volume_ = point_.lattice().volume;
  int components_ = point_.lattice().components;
  bool has_higher_ = has_higher_terms(point_.action);
  HigherPotential<double> higher_{point_.action, 1};
  double gamma_ = point_.action.gamma;
  double unit_ = point_.action.energy_unit();
  double phi2_ = dot(phi_, phi_);
  double mu_ = 0, quartic_ = 0, scale_ = 0;
};

// Newton's step, by conjugate gradients. It is empty if the slope is too small to matter, even
// along a mode that is a million times softer than the field as a whole.
FieldValues newton_step(const Landscape& landscape, uint64_t iterations) {
  const double soft = 1e-6 * landscape.energy_scale() / landscape.phi2();
  FieldValues residual = landscape.slope();
  FieldValues direction = residual;
  FieldValues step;
  FieldValues image;
  double residual2 = dot(residual, residual);
  while (iterations-- > 0 && residual2 > soft * landscape.negligible_energy()) {
    landscape.bend(direction, image);
    landscape.project(image);
    const double curvature = dot(direction, image);
    if (!(curvature > 0)) break;
    step.resize(direction.size());
    combine(1, step, -residual2 / curvature, direction);
    combine(1, residual, -residual2 / curvature, image);
    const double before = std::exchange(residual2, dot(residual, residual));
    combine(residual2 / before, direction, 1, residual);
  }
  return step;
}

// The direction of least curvature, of unit length, and that curvature: by conjugate gradients on
// the Rayleigh quotient, from noise, which no symmetry keeps away from any direction.
std::pair<FieldValues, double> softest_direction(const Landscape& landscape, uint64_t iterations) {
  FieldValues x(landscape.slope().size());
  for (int64_t index = 0; index < std::ssize(x); ++index)
    x[index] = Fill{.deviation = 1}.at({}, index, 0);
  landscape.project(x);
  combine(1 / std::sqrt(dot(x, x)), x, 0, x);
  FieldValues image;
  landscape.bend(x, image);
  FieldValues search(x.size());
  FieldValues work;
  const double settled = 1e-7 * landscape.curvature_scale();
  for (double gradient2 = INFINITY;;) {
    const double curvature = dot(x, image);
    work = image;
    combine(1, work, -curvature, x);
    landscape.project(work);
    const double before = std::exchange(gradient2, dot(work, work));
    if (iterations-- == 0 || !(std::sqrt(gradient2) > std::max(settled, -curvature / 10)))
      return {std::move(x), curvature};
    combine(gradient2 / before, search, -1, work);
    combine(1, search, -dot(search, x), x);
    landscape.project(search);
    landscape.bend(search, work);
    // The lower eigenvector of the 2 x 2 matrix in the plane of x and the search direction.
    const double length2 = dot(search, search);
    const double mixed = dot(x, work) / std::sqrt(length2);
    const double half = (dot(search, work) / length2 - curvature) / 2;
    const double larger = std::abs(half) + std::sqrt(half * half + mixed * mixed);
    const double size = std::sqrt(larger * larger + mixed * mixed);
    const double of_x = (half >= 0 ? larger : std::abs(mixed)) / size;
    const double of_search = (half >= 0 ? -mixed : -std::copysign(larger, mixed)) / size;
    combine(of_x, x, of_search / std::sqrt(length2), search);
    combine(of_x, image, of_search / std::sqrt(length2), work);
  }
}

// Whether H is convex, or the field is a ground state without nodes. Where all neighbours attract,
// that is the lowest of all, by the theorem of Perron and Frobenius.
bool cannot_be_saddle(const Point& point, const FieldValues& field) {
  if (point.motion.sum_phi2 == 0 && is_convex(point)) return true;
  const Action& action = point.action;
  const TableKinds tables = point.shape.sums.tables;
  const bool attracts = action.stiffness > 0 && action.lambda == 0 && !tables.links &&
                        !tables.field && !has_higher_terms(action) && !action.has_wall_values() &&
                        !point.lattice().has(Boundary::antiperiodic);
  if (!attracts || point.start.kind != Start::Kind::cold || !point.start.vortices.empty())
    return false;
  const auto [least, most] = std::ranges::minmax(field);
  const double size = std::max(most, -least);
  const double against = most > -least ? -least : most;
  return size > point.rules.residual && against <= 1e-4 * size &&
         (most + least) * action.field >= 0;
}

}  // namespace

std::optional<FieldValues> along_soft_modes(const Point& point, const FieldValues& field,
                                            uint64_t steps) {
  const Landscape landscape(point, field);
  if (landscape.has_vanished()) return std::nullopt;
  const FieldValues step = newton_step(landscape, std::min(steps, most_iterations));
  if (step.empty()) return std::nullopt;
  // Three of Newton's steps lead to the bottom of a purely quartic well.
  return landscape.lowest_along(step, {3, 2, 1, 0.5, 0.25, 0.1});
}

std::optional<FieldValues> off_saddle(const Point& point, const FieldValues& field,
                                      uint64_t steps) {
  if (cannot_be_saddle(point, field)) return std::nullopt;
  const Landscape landscape(point, field);
  const auto [direction, curvature] =
      softest_direction(landscape, std::min(steps, most_iterations));
  if (!(curvature < 0)) return std::nullopt;
  // Beyond this the quartic term outweighs the curvature.
  double length = landscape.at_fixed_norm()
                      ? std::sqrt(landscape.phi2())
                      : std::sqrt(-curvature / std::abs(landscape.higher_terms(direction)[1]));
  // Higher terms may set in far sooner, or a negative gamma far later.
  if (!landscape.at_fixed_norm() && has_higher_terms(point.action)) {
    const double mean2 = typical_site(point.action, point.lattice()).mean2;
    length = std::sqrt(landscape.phi2() + mean2 * static_cast<double>(point.lattice().values()));
  }
  std::vector<double> lengths;
  for (int halving = 0; halving < 12; ++halving, length /= 2)
    lengths.insert(lengths.end(), {length, -length});
  return landscape.lowest_along(direction, lengths);
}

}  // namespace phisweep
