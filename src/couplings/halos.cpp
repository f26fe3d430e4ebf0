// Reads the mass halos of a gravitational lens, and makes a coupling of them.
#include "couplings/halos.hpp"

#include "couplings/coupling.hpp"

namespace phisweep {
namespace {

Halo read_halo(const Value& value) {
  const Section section(value, rule_of("halo"));
  Halo halo{};
  halo.profile = static_cast<Halo::Profile>(section["profile"].choice());
  const std::vector<Value> coordinates = section["centre"].list();
  for (size_t axis = 0; axis < coordinates.size(); ++axis)
    halo.centre[axis] = coordinates[axis].number();
  halo.b0 = section["b0"].number();
  halo.epot = section["epot"].number();
  const portable::Phase turn = portable::phase(std::fmod(section["angle"].number(), 360) / 360);
  halo.cos = turn.cos;
  halo.sin = turn.sin;

  const auto radius = [&](const char* key, bool has_one) {
    const double given = has_one || section.has(key) ? section[key].number() : 0;
    if (has_one && given == 0) section[key].expected("a number above 0");
    if (!has_one && given != 0) section.fail(key, "this profile has none; remove it, or use dpie");
    return given;
  };
  halo.rcore = radius("rcore", halo.profile != Halo::Profile::sis);
  halo.rcut = radius("rcut", halo.profile == Halo::Profile::dpie);
  if (halo.profile == Halo::Profile::dpie && halo.rcut <= halo.rcore)
    section.fail("rcut", "must be above rcore");
  return halo;
}

}  // namespace

std::vector<Halo> read_halos(const Value& list) {
  std::vector<Halo> halos;
  for (const Value& value : list.list()) halos.push_back(read_halo(value));
  return halos;
}

Coupling make_lens(const Section& options, const CouplingContext& context) {
  const Target target = read_target(options, context, false);
  enum Quantity { kappa, psi, density, potential };
  const Value named = options["quantity"];
  const auto quantity = static_cast<Quantity>(named.choice());
  const double strength = options["strength"].number();
  const std::vector<Halo> halos = read_halos(options["halos"]);
  if (context.lattice.dimensions < (quantity < density ? 2 : 3)) {
    named.fail("kappa and psi need 2 dimensions or more, and density and potential 3");
  }
  if (quantity >= density &&
      std::any_of(halos.begin(), halos.end(), [](const Halo& halo) { return halo.epot != 0; })) {
    named.fail("density and potential are those of spherical halos; set each epot to 0");
  }
  return {{term_of(target, [=](int64_t site) {
    const CouplingContext::Position x = context.position(site);
    if (quantity < density)
      return strength *
             lensing_at(halos, x[0], x[1])[quantity == kappa ? Lensing::kappa : Lensing::psi];
    double sum = 0;
    for (const Halo& halo : halos) {
      const double r =
          std::hypot(x[0] - halo.centre[0], x[1] - halo.centre[1], x[2] - halo.centre[2]);
      sum += quantity == density ? halo_density(halo, r) : halo_potential(halo, r);
    }
    return strength * sum;
  })}};
}

}  // namespace phisweep
