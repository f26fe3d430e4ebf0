// Reads the mass halos of a gravitational lens, and makes a coupling of them.
#include "couplings/halos.hpp"

#include <fmt/format.h>

#include "base/checksum.hpp"
#include "base/file.hpp"
#include "couplings/coupling.hpp"
#include "couplings/lenstool_file.hpp"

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
    if (!has_one && given != 0) section.fail(key, "this profile has none; remove it, or use dpie");
    return given;
  };
  halo.rcore = radius("rcore", halo.profile != Halo::Profile::sis);
  halo.rcut = radius("rcut", halo.profile == Halo::Profile::dpie);
  if (halo.profile == Halo::Profile::dpie && halo.rcut <= halo.rcore)
    section.fail("rcut", "must be above rcore");
  return halo;
}

std::vector<Halo> read_list(const Value& list) {
  std::vector<Halo> halos;
  for (const Value& value : list.list()) halos.push_back(read_halo(value));
  return halos;
}

// A JSON file holds the list, or an object with it, as the input of `phisweep lens` does.
HaloList read_halo_file(const fs::path& path) {
  const std::string kind = lower_case(path.extension().string());
  if (kind != ".json" && kind != ".par")
    throw InputError("a file of halos must end in .json, or in .par if it is Lenstool's");
  if (!fs::is_regular_file(path)) throw InputError("there is no such file");
  HaloList found;
  const std::string bytes = read_text(path);
  found.listed = kind == ".par" ? lenstool_halos(bytes, found.notes) : parse_json(bytes);
  if (found.listed.is_object()) {
    const KeyRule rule{.keys = {{.name = "halos"}, {.name = "points"}, {.name = "grid"}}};
    const Section file({found.listed, ""}, rule);
    if (!file.has("halos")) throw InputError(R"(has no "halos")");
    found.listed = Json(file["halos"].json());
  }
  found.halos = read_list({found.listed, "halos", rule_of("halos")});
  return found;
}

}  // namespace

HaloList read_halos(const Section& section, const fs::path& directory) {
  const Value given = section["halos"];
  if (!given.json().is_string()) {
    if (section.has("checksum")) section.fail("checksum", "is only for a file of halos; remove it");
    std::vector<Halo> halos = read_list(given);
    return {std::move(halos), given.json(), {}};
  }
  const fs::path path = directory / given.text();
  HaloList found;
  try {
    found = read_halo_file(path);
  } catch (const std::runtime_error& error) {
    given.fail(fmt::format("{}: {}", path.string(), error.what()));
  }
  for (std::string& note : found.notes) note = fmt::format("{}: {}", given.text(), note);
  const std::string sum = fmt::format("{:016x}", checksum(nlohmann::json(found.listed).dump()));
  if (section.get("checksum", sum).text() != sum)
    given.fail("holds other halos than when the run began; restore it, or give another --out");
  return found;
}

Coupling make_lens(const Section& options, const CouplingContext& context) {
  const Target target = read_target(options, context, false);
  enum Quantity { kappa, psi, density, potential };
  const Value named = options["quantity"];
  const auto quantity = static_cast<Quantity>(named.choice());
  const double strength = options["strength"].number();
  const HaloList list = read_halos(options, context.directory);
  const std::vector<Halo>& halos = list.halos;
  std::ranges::copy(list.notes, std::back_inserter(*context.notes));
  if (context.lattice.dimensions < (quantity < density ? 2 : 3)) {
    named.fail("kappa and psi need 2 dimensions or more, and density and potential 3");
  }
  if (quantity >= density &&
      std::any_of(halos.begin(), halos.end(), [](const Halo& halo) { return halo.epot != 0; })) {
    named.fail("density and potential are those of spherical halos; set each epot to 0");
  }
  const auto value_at = [=](int64_t site) {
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
  };
  return {.terms = {term_of(target, value_at)}, .halos = list.listed};
}

}  // namespace phisweep
