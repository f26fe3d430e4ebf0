#include "config/point_reader.hpp"

#include <fmt/format.h>

#include "base/npy.hpp"
#include "chain/pilot_chains.hpp"
#include "config/readers.hpp"
#include "config/scan.hpp"
#include "observables/catalogue.hpp"

namespace phisweep {
namespace {

Lattice read_lattice(const Section& lattice) {
  const Value size = lattice["size"];
  std::vector<int> sides;
  double volume = 1;
  for (const Value& side : size.list()) {
    volume *= sides.emplace_back(side.small_count());
  }
  if (volume > max_volume) size.fail("has more than 2^40 sites; use a smaller lattice");
  return {sides, lattice["components"].small_count()};
}

void read_particles(const Section& run, Point& point) {
  if (!run.has("particles")) return;
  const Value particles = run["particles"];
  const double number = particles.number();
  if (point.action.gamma == 0 || run["action"].json().contains("quartic"))
    particles.fail("tunes mass2, and needs a gamma above 0");
  if (point.samples()) point.particles = number;
}

// With a table of mass2, that of the site where the potential is deepest.
double uniform_minimum(const Point& point) {
  if (point.particles > 0) return std::sqrt(2 * point.particles / point.volume());
  Action action = point.action;
  if (point.couplings) action.mass2 += point.couplings->least_mass2;
  const bool has_minimum = action.gamma > 0 || action.mass2 > 0;
  const double minimum = has_minimum ? classical_field(action) : 0;
  // A field of zero has no phase to wind.
  return minimum == 0 && !point.start.vortices.empty() ? Start::default_amplitude : minimum;
}

std::vector<Start::Vortex> read_vortices(const Value& list, const Point& point) {
  std::vector<Start::Vortex> vortices;
  for (const Value& value : list.list()) {
    if (point.lattice().components != 2 || point.lattice().dimensions < 2) {
      list.fail("need lattice.components = 2, and 2 dimensions or more");
    }
    const Section section(value, rule_of("vortex"));
    const std::vector<Value> x = section["centre"].list();
    vortices.push_back(
        {{x[0].number(), x[1].number()}, static_cast<int>(section["charge"].number())});
  }
  return vortices;
}

void require_field_shape(std::vector<int64_t> found, const fs::path& path, const Point& point) {
  const std::vector<int64_t> each =
      site_shape(point.lattice(), {point.replicas, point.lattice().components});
  const std::vector<int64_t> one(each.begin() + 1, each.end());
  const std::string given = shape_text(found);
  if (found.size() + 1 == one.size()) found.insert(found.begin(), 1);  // N = 1 may be left out.
  if (found.size() == each.size() + 1) {  // Snapshots count as one long list of fields.
    found[1] *= found[0];
    found.erase(found.begin());
  }
  if (found.size() == each.size() && (found[0] == 1 || found[0] >= point.replicas)) {
    found.erase(found.begin());
  }
  if (found == one) return;
  throw std::runtime_error(fmt::format(
      "{} has the shape {}; give one field of shape {}, or one for each replica as {}. The last "
      "axis is x",
      path.string(), given, shape_text(one), shape_text(each)));
}

bool has_real_time(const Json& settings) {
  const Updater* equation = equation_in(settings);
  return equation != nullptr && equation->goal == Goal::real_time;
}

std::string read_exchange(const Value& value, const Json& action) {
  if (value.is_word("none")) return "";
  Names choices{"none"};
  for (const auto& item : action.items()) choices.push_back(item.key());
  return choices[value.choice(choices)];
}

// Whether each observable looks at one field at a time, and at no particular site. Those of a user
// are not known to.
bool all_ignore_permuted_axes(const Json& observables) {
  const Names known{"angular_momentum", "correlation", "helicity", "structure_factor", "vortices"};
  return std::ranges::all_of(observables, [&](const Json& observable) {
    return std::ranges::count(known, observable["type"].get<std::string>()) > 0;
  });
}

std::string first_unsplittable(const Point& point, const Json& settings) {
  for (const Updater& updater : updaters()) {
    if (!updater.runs_on_split_lattice && updater.is_used(point.shape, point.update))
      return updater.key;
  }
  const Json& listed = settings["observables"];
  const size_t unlisted = point.observables.size() - listed.size();
  for (size_t number = 0; number < listed.size(); ++number) {
    if (point.observables[unlisted + number]->needs_whole_field())
      return "the observable " + listed[number]["type"].get<std::string>();
  }
  return "";
}

}  // namespace

Start PointReader::read_start(const Value& value, const Point& point, bool samples) {
  Start start;
  if (value.json().is_object() && value.json().contains("file")) {
    const Section section(value, rule_of("file_start"));
    const Value file = section["file"];
    start.kind = Start::Kind::file;
    start.file = directory_ / file.text();
    try {
      const NpyFile field(start.file);
      require_field_shape(field.shape(), start.file, point);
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
    (void)value.choice();
    value.json() = Json{{"type", value.json()}};
  }
  const Section section(value, rule_of("plain_start"), {"file", "equilibrium"});
  start.kind = static_cast<Start::Kind>(section["type"].choice());
  if (start.kind == Start::Kind::zero) {
    if (section.has("amplitude")) section.fail("amplitude", "a zero start has none; remove it");
    return start;
  }
  const Value amplitude = section["amplitude"];
  if (amplitude.is_automatic()) {
    if (start.kind != Start::Kind::hot && point.shape.chain_version > 1 && samples) {
      start.minimum = 0;  // until the point's particles are known
      return start;
    }
    amplitude.json() = Start::default_amplitude;
  }
  start.amplitude = amplitude.number();
  return start;
}

// The state before a quench is run as a point of its own. Its second half is measured, to warn if
// it is not in equilibrium.
Start PointReader::read_quench(const Value& value, const Json& settings) {
  const Section section(value, rule_of("quench"));
  const uint64_t steps = section["steps"].count();
  const Value changes = section["equilibrium"];
  const Section known(changes, rule_of("action"));
  Json before = {
      {"action", settings["action"]},
      {"schedule", {{"thermalisation", steps / 2}, {"measurements", steps - steps / 2}}}};
  for (const char* key : {"lattice", "replicas", "seed", "precision", "rng", "couplings",
                          "particles", "chain_version"}) {
    if (settings.contains(key)) before[key] = settings[key];
  }
  if (section.has("from")) {
    (void)section["from"].choice();
    before["start"] = section["from"].json();
  }
  if (known.has("kappa")) before["action"].erase("beta");
  if (known.has("beta")) before["action"].erase("kappa");
  for (const auto& item : changes.json().items())
    before["action"][item.key()] = known[item.key()].number();
  try {
    Point point = resolve(before, has_real_time(settings));
    point.settings = before.dump();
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

void PointReader::read_model(const Section& run, bool has_time, Point& point) {
  Shape& shape = point.shape;
  const Section lattice = run.section("lattice");
  shape.sums.lattice = read_lattice(lattice);
  const Section action = run.section("action");
  if (lattice.has("spacing")) {
    point.spacing = lattice["spacing"].number();
    if (action.has("quartic") && point.spacing != 1)
      lattice.fail("spacing", "the hopping form has none; give mass2 and gamma");
  }
  const bool fixed_norm = run.has("relax") && run["relax"].json().contains("norm");
  const Action physical = read_action(action, point.lattice(), run.has("particles") || fixed_norm);
  point.action = in_lattice_units(physical, point);
  shape.wide = point.action.lambda != 0;
  point.couplings = couplings_.read(
      run["couplings"],
      {point.lattice(), point.spacing, physical.stiffness, physical.lambda, has_time, directory_});
  if (point.couplings) shape.sums.tables = point.couplings->kinds;
}

Point PointReader::resolve(Json& settings, bool before_evolving) {
  const Section run({settings, ""}, rule_of("run"));
  if (run.has("scan")) run.fail("scan", "cannot scan itself; give a list of scans instead");
  const Updater* equation = equation_in(settings);
  if (equation != nullptr) {
    // It needs no statistics, so these three have other defaults.
    run.get("precision", "float64");
    run.get("replicas", 1);
    run.get("start", "cold");
  }
  Point point;
  Shape& shape = point.shape;
  read_model(run, before_evolving || has_real_time(settings), point);
  shape.precision = static_cast<Precision>(run["precision"].choice());
  if (equation != nullptr && shape.precision != Precision::float64)
    run.fail("precision", fmt::format("{} works in float64; leave it out", equation->key));
  shape.chain_version = run["chain_version"].small_count();
  shape.generator = static_cast<Generator>(run["rng"].choice());

  point.replicas = run["replicas"].small_count();
  point.seed = run["seed"].count();
  const Value start = run["start"];
  point.start = start.json().contains("equilibrium")
                    ? read_quench(start, settings)
                    : read_start(start, point, equation == nullptr);
  if (start.json().contains("vortices"))
    point.start.vortices = read_vortices(
        {start.json()["vortices"], "start.vortices", rule_of("imprinted_vortices")}, point);
  read_updaters(run, point);
  require_bounded(run, point);
  require_representable(run, point);
  read_particles(run, point);
  if (point.start.minimum) point.start.minimum = uniform_minimum(point);
  point.exchange = read_exchange(run["exchange"], settings["action"]);
  if (!point.exchange.empty() && (equation != nullptr || point.particles > 0))
    run.fail("exchange", "cannot be combined with particles, relax or evolve");
  read_schedule(run, point);

  point.observables = read_observables(run["observables"], point);
  for (const auto& observable : point.observables) observable->request(shape.sums);
  point.may_permute_axes &= all_ignore_permuted_axes(settings["observables"]);
  require_known_targets(point);
  point.save_field = run["save_field"].flag();
  point.unsplittable = first_unsplittable(point, settings);
  return point;
}

Point PointReader::read(Json& settings) {
  Point point = resolve(settings);
  point.settings = settings.dump();
  return point;
}

}  // namespace phisweep
