// Couplings that set link angles: a uniform flux, a rotating frame, and a twisted boundary.
#include "couplings/axis_key.hpp"
#include "couplings/coupling.hpp"

namespace phisweep {
namespace {

constexpr Target link_x{Table::links, 0};
constexpr Target link_y{Table::links, 1};

void require_plane(const Section& options, const CouplingContext& context) {
  if (context.lattice.dimensions < 2)
    options.fail("acts in the x-y plane, so it needs 2 dimensions or more");
}

}  // namespace

// Landau gauge. The links in x that cross the boundary give the plaquettes there the same flux.
Coupling make_flux(const Section& options, const CouplingContext& context) {
  require_plane(options, context);
  const Lattice lattice = context.lattice;
  const int side = lattice.side[0];
  const double b = 2 * std::numbers::pi * options["quanta"].number() / side / lattice.side[1];
  return {{term_of(link_y, [=](int64_t site) { return b * centred(lattice, site, 1)[0]; }),
           term_of(link_x, [=](int64_t site) {
             return site % side == side - 1 ? -b * side * centred(lattice, site, 1)[1] : 0;
           })}};
}

// -stiffness (grad - iA)^2 with A = (omega x r)/(2 stiffness) gives -omega L_z, and a term in r^2
// that the mass2 table cancels.
Coupling make_rotation(const Section& options, const CouplingContext& context) {
  require_plane(options, context);
  if (context.lambda != 0)
    options.fail("is a rotating frame only at lambda = 0; remove lambda, or use flux");
  if (context.stiffness <= 0) options.fail("needs a stiffness above 0");
  const double omega = options["omega"].number();
  const double angle = omega / (2 * context.stiffness) * context.spacing;
  const auto centrifugal = [=](int64_t site) {
    const CouplingContext::Position x = context.position(site);
    return -omega * omega * (x[0] * x[0] + x[1] * x[1]) / (4 * context.stiffness);
  };
  return {
      .terms = {term_of(link_x, [=](int64_t site) { return -angle * context.position(site)[1]; }),
                term_of(link_y, [=](int64_t site) { return angle * context.position(site)[0]; }),
                term_of({Table::mass2}, centrifugal)},
      .rotates = true};
}

Coupling make_twist(const Section& options, const CouplingContext& context) {
  const Lattice lattice = context.lattice;
  const int axis = read_axis(options["axis"], lattice);
  if (lattice.ends[axis].has_walls())
    options.fail("axis", "ends at walls, so no link crosses its boundary to be twisted");
  const Value given = options["angle"];
  double angle = given.is_word("pi") ? std::numbers::pi : given.number();
  // Unless N = 2, the angle must be a multiple of pi, so one within 1e-5 of that is rounded.
  const double turns = std::round(angle / std::numbers::pi);
  const bool real = lattice.components != 2 && std::abs(angle - turns * std::numbers::pi) < 1e-5;
  if (real) angle = turns * std::numbers::pi;
  const auto on_boundary = [=](int64_t site) {
    return lattice.coordinates(site)[axis] + 1 == lattice.side[axis] ? angle : 0;
  };
  return {.terms = {term_of({Table::links, axis}, on_boundary)}, .real_links = real};
}

}  // namespace phisweep
