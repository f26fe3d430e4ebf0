// Halos from JSON, and as a coupling.
#include "couplings/halos.hpp"

#include "couplings/coupling.hpp"

namespace phisweep {
namespace {

Halo read_halo(const Value& value) {
  const Section section(value, {"profile", "centre", "b0", "epot", "angle", "rcore", "rcut"});
  Halo halo{};
  halo.profile = static_cast<Halo::Profile>(
      section.required("profile", R"("dpie")").choice({"sis", "piemd", "dpie"}));
  const Value centre = section.get("centre", {0, 0});
  const std::vector<Value> coordinates = centre.list("[0, 0]");
  if (coordinates.size() < 2 || coordinates.size() > 3) centre.expected("[x, y] or [x, y, z]");
  for (size_t axis = 0; axis < coordinates.size(); ++axis)
    halo.centre[axis] = coordinates[axis].number();
  halo.b0 = section.required("b0", "1.5").number();
  const Value epot = section.get("epot", 0);
  halo.epot = epot.number();
  if (halo.epot < 0 || halo.epot >= 1) epot.expected("an ellipticity from 0 to below 1");
  const portable::Phase turn =
      portable::phase(std::fmod(section.get("angle", 0).number(), 360) / 360);
  halo.cos = turn.cos;
  halo.sin = turn.sin;

  const auto radius = [&](const char* key, bool has_one) {
    if (has_one) return section.required(key, "2").positive_number();
    if (section.has(key) && section.get(key, 0).number() != 0)
      section.fail(key, "this profile has none; remove it, or use dpie");
    return 0.0;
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
  for (const Value& value : list.list(R"([{"profile": "piemd", "b0": 1.5, "rcore": 2}])"))
    halos.push_back(read_halo(value));
  return halos;
}

Coupling make_lens(const Value& options, const CouplingContext& context) {
  const Section section(options, {"type", "target", "quantity", "strength", "halos"});
  const Target target = read_target(section, context, false);
  enum Quantity { kappa, psi, density, potential };
  const Value named = section.required("quantity", R"("kappa")");
  const auto quantity =
      static_cast<Quantity>(named.choice({"kappa", "psi", "density", "potential"}));
  const double strength = section.get("strength", 1).number();
  const std::vector<Halo> halos = read_halos(section.required("halos", "[...]"));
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
