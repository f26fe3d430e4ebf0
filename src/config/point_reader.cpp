#include "config/point_reader.hpp"

#include <fmt/format.h>

#include "config/scan.hpp"
#include "config/timetable_reader.hpp"
#include "observables/catalogue.hpp"
#include "phisweep/cluster.hpp"
#include "storage/field_file.hpp"

namespace phisweep {
namespace {

constexpr int max_replicas = 1'000'000;
// Clusters triple the memory of a field, which the largest lattices cannot spare.
constexpr int64_t max_automatic_cluster_volume = 1 << 30;

Lattice read_lattice(const Section& lattice) {
  const Value size = lattice.required("size", "[32, 32, 32]");
  std::vector<int> sides;
  double volume = 1;
  for (const Value& side : size.list("[32, 32, 32]")) {
    volume *= sides.emplace_back(side.small_count(2, max_side));
  }
  if (sides.empty() || sides.size() > max_dimensions) size.expected("a list of 1 to 4 sides");
  if (volume > max_volume) size.fail("has more than 2^40 sites; use a smaller lattice");
  return {sides, lattice.get("components", 1).small_count(1, max_components)};
}

// -2 kappa sum_<xy> s.s + sum [s^2 + quartic (s^2 - 1)^2], less the constant, as an Action of s.
Action read_hopping_form(const Section& section, int dimensions) {
  for (const char* key : {"mass2", "gamma", "stiffness"}) {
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
  const double kappa = section.has("beta") ? section.required("beta", "").number() / 2
                                           : section.required("kappa", "0.19").number();
  const double quartic = section.required("quartic", "0.9").number();
  return {.stiffness = 2 * kappa,
          .mass2 = 2 * (1 - 2 * quartic) - 4 * dimensions * kappa,
          .gamma = 24 * quartic};
}

void require_bounded(const Section& section, const Action& action, const Lattice& lattice,
                     bool hopping) {
  const char* quartic = hopping ? "quartic" : "gamma";
  if (action.gamma < 0) {
    section.fail(quartic, "is negative, so H is not bounded below; make it 0 or more");
  }
  if (action.gamma > 0) return;
  const double softest = softest_mode(action, lattice);
  // A mode that is positive only by rounding is a zero mode.
  if (softest > 1e-14 * (std::abs(action.mass2) + std::abs(action.stiffness))) return;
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
void require_representable(const Section& run, const Action& action, const Shape& shape) {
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
  if (action.gamma == 0 && softest_mode(sampled, shape.lattice()) <= 0) {
    run.fail("precision", "rounding mass2 to float32 leaves H unbounded; set it to \"float64\"");
  }
}

Action read_action(const Section& section, const Lattice& lattice) {
  const bool hopping = section.has("kappa") || section.has("beta") || section.has("quartic");
  Action action;
  if (hopping) {
    action = read_hopping_form(section, lattice.dimensions);
  } else {
    action.mass2 = section.required("mass2", "0.25").number();
    action.gamma = section.required("gamma", "6").number();
    action.stiffness = section.get("stiffness", action.stiffness).number();
  }
  action.lambda = section.get("lambda", action.lambda).number();
  action.field = section.get("field", action.field).number();
  action.temperature = section.get("temperature", action.temperature).positive_number();
  require_bounded(section, action, lattice, hopping);
  return action;
}

Update read_update(const Value& value, const Lattice& lattice) {
  const Section section(value, {"hits", "local_sweeps", "step", "overrelaxation", "cluster", "hmc",
                                "hmc_steps", "hmc_mass2"});
  // 0 stands for "auto".
  const auto scale = [&](const char* key) {
    const Value given = section.get(key, "auto");
    if (given.is_word("auto")) return 0.0;
    const double number = given.positive_number();
    if (number < 1e-20 || number > 1e20) given.expected("a number from 1e-20 to 1e20");
    return number;
  };
  Update update;
  update.hits = section.get("hits", update.hits).small_count(1, max_hits);
  update.local_sweeps = section.get("local_sweeps", update.local_sweeps).small_count(0, max_passes);
  update.step = scale("step");
  update.overrelaxation = section.get("overrelaxation", 0).small_count(0, max_passes);
  update.cluster = section.get("cluster", 0).small_count(0, max_passes);
  update.hmc = section.get("hmc", 0).small_count(0, max_passes);
  update.hmc_mass2 = scale("hmc_mass2");
  if (const Value steps = section.get("hmc_steps", "auto"); !steps.is_word("auto")) {
    update.hmc_steps = steps.small_count(1, max_passes);
  }
  if (update.local_sweeps == 0 && update.hmc == 0) {
    section.fail(
        "local_sweeps",
        "reflections and clusters alone cannot reach every field; make it 1 or more, or add hmc");
  }
  if (update.cluster > 0 && lattice.volume > max_cluster_volume) {
    section.fail("cluster", "needs fewer than 2^32 - 1 sites; set it to 0, and use overrelaxation");
  }
  return update;
}

std::string read_exchange(const Value& value, const Json& action) {
  if (value.is_word("none")) return "";
  Names choices{"none"};
  for (const auto& item : action.items()) choices.push_back(item.key());
  return choices[value.choice(choices)];
}

}  // namespace

Start PointReader::read_start(const Value& value, const Point& point) {
  Start start;
  if (value.json().is_object() && value.json().contains("file")) {
    const Section section(value, {"file", "checksum"});
    const Value file = section.required("file", "");
    start.kind = Start::Kind::file;
    start.file = directory_ / file.text();
    try {
      const FieldFile field(start.file);
      field.require_shape(point.lattice(), point.replicas);
      if (!checksums_.contains(start.file)) checksums_[start.file] = field.checksum();
    } catch (const std::runtime_error& error) {
      file.fail(error.what());
    }
    start.checksum = checksums_[start.file];
    const std::string found = fmt::format("{:016x}", start.checksum);
    if (section.get("checksum", found).text() != found) {
      section.fail("file",
                   "holds other values than when the run began; restore it, or give "
                   "another --out");
    }
    return start;
  }
  if (!value.json().is_object()) {
    (void)value.choice({"hot", "cold", "zero", "alternating"});
    value.json() = Json{{"type", value.json()}};
  }
  const Section section(value, {"type", "amplitude", "file", "equilibrium"});
  start.kind = static_cast<Start::Kind>(
      section.get("type", "alternating").choice({"alternating", "hot", "cold", "zero"}));
  if (start.kind == Start::Kind::zero) {
    if (section.has("amplitude")) section.fail("amplitude", "a zero start has none; remove it");
    return start;
  }
  const Value amplitude = section.get("amplitude", start.amplitude);
  start.amplitude = amplitude.number();
  if (std::abs(start.amplitude) > 1e6) amplitude.expected("a number from -1e6 to 1e6");
  return start;
}

// The equilibrium is that of a point of its own, measured in its second half to check it.
Start PointReader::read_quench(const Value& value, const Json& settings) {
  const Section section(value, {"equilibrium", "steps"});
  const uint64_t steps = section.get("steps", 1000).count(2, max_steps / 2);
  const Value changes = section.required("equilibrium", "");
  const Section known(changes, action_keys());
  Json before = {
      {"action", settings["action"]},
      {"schedule", {{"thermalisation", steps / 2}, {"measurements", steps - steps / 2}}}};
  for (const char* key : {"lattice", "replicas", "seed", "precision", "rng"})
    before[key] = settings[key];
  if (known.has("kappa")) before["action"].erase("beta");
  if (known.has("beta")) before["action"].erase("kappa");
  for (const auto& [key, number] : changes.json().items()) {
    before["action"][key] = Value(number, changes.path() + '.' + key).number();
  }
  try {
    Point point = read(before);
    point.id = "start";
    point.parameters = before["action"].dump();
    Start start;
    start.kind = Start::Kind::equilibrium;
    start.before = std::make_shared<const Point>(std::move(point));
    return start;
  } catch (const InputError& error) {
    changes.fail(error.what());
  }
}

Point PointReader::resolve(Json& settings) {
  const Section run({settings, ""}, run_keys());
  if (run.has("scan")) run.fail("scan", "cannot scan itself; give a list of scans instead");
  Point point;
  Shape& shape = point.shape;
  shape.sums.lattice = read_lattice(run.section("lattice", {"size", "components"}));
  point.action = read_action(run.section("action", action_keys()), point.lattice());
  shape.wide = point.action.lambda != 0;
  shape.precision =
      static_cast<Precision>(run.get("precision", "float32").choice({"float32", "float64"}));
  shape.generator =
      static_cast<Generator>(run.get("rng", "hybrid_taus").choice({"hybrid_taus", "philox"}));
  require_representable(run, point.action, shape);

  point.replicas = run.get("replicas", point.replicas).small_count(1, max_replicas);
  point.seed = run.get("seed", point.seed).count(0, UINT64_MAX);
  const Value start = run.get("start", "alternating");
  point.start = start.json().contains("equilibrium") ? read_quench(start, settings)
                                                     : read_start(start, point);
  const Value update = run.get("update", "auto");
  point.automatic_mix = update.is_word("auto");
  if (!point.automatic_mix) point.update = read_update(update, point.lattice());
  shape.hmc = point.update.hmc > 0;
  shape.clusters =
      point.update.cluster > 0 || (point.automatic_mix && !shape.wide &&
                                   point.lattice().volume <= max_automatic_cluster_volume);
  point.exchange = read_exchange(run.get("exchange", "none"), settings["action"]);
  read_schedule(run, point);

  point.observables = read_observables(run.get("observables", Json::array()), point);
  for (const auto& observable : point.observables) observable->request(shape.sums);
  require_known_targets(point);
  if (!run.get("couplings", Json::array()).list("[]").empty()) {
    run.fail("couplings", "this version has no coupling types; leave the list empty");
  }
  point.save_field = run.get("save_field", point.save_field).flag();
  return point;
}

Point PointReader::read(Json& settings) {
  Point point = resolve(settings);
  point.settings = settings.dump();
  return point;
}

}  // namespace phisweep
