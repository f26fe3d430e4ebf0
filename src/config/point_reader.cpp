#include "config/point_reader.hpp"

#include <fmt/format.h>

#include <numeric>

#include "base/npy.hpp"
#include "chain/pilot_chains.hpp"
#include "chain/start_wave.hpp"
#include "config/readers.hpp"
#include "config/scan.hpp"
#include "model/landscape.hpp"
#include "model/soft_waves.hpp"
#include "observables/catalogue.hpp"
#include "statistics/results.hpp"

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
  if (!interacts(point.action) || run["action"].json().contains("quartic"))
    particles.fail("tunes mass2, and needs a gamma above 0");
  if (point.samples()) {
    point.particles = number;
  } else if (!point.start.passes_on_mass2) {
    point.notes.push_back(fmt::format(
        "particles does not tune the mass2 of this evolution, which is {}; that needs a start from "
        "an equilibrium that names no mass2",
        point.action.mass2));
  }
}

double uniform_minimum(const Point& point) {
  if (point.particles > 0) return std::sqrt(2 * point.particles / point.volume());
  const Action action = deepest_action(point);
  const bool has_minimum = interacts(action) || action.mass2 > 0;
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

// In the order of the schema's choices.
constexpr std::array plain_starts{
    Start::Kind::alternating, Start::Kind::hot,    Start::Kind::cold, Start::Kind::zero,
    Start::Kind::stripes,     Start::Kind::spiral, Start::Kind::mixed};

void default_to_mixed_start(const Section& run) {
  Json& start = run.get("start", "mixed").json();
  if (start.is_object() && !start.contains("file") && !start.contains("equilibrium"))
    start.emplace("type", "mixed");
}

void read_start_waves(const Section& section, const Lattice& lattice, Start& start) {
  if (start.kind == Start::Kind::spiral && lattice.components == 1)
    section.fail("type", R"(a spiral needs lattice.components of 2 or more; use "stripes")");
  if (!section.has("waves")) return;
  if (start.kind != Start::Kind::stripes && start.kind != Start::Kind::spiral)
    section.fail("waves", R"(are for the type "stripes" or "spiral")");
  start.waves = read_wave(section["waves"], lattice);
  if (start.waves == Coordinates{} && lattice.is_periodic())
    section.fail("waves", R"(are all 0, which is a uniform field; use the type "cold")");
}

void require_field_shape(const NpyFile& file, const fs::path& path, const Point& point) {
  std::vector<int64_t> found = file.shape();
  const std::vector<int64_t> each =
      site_shape(point.lattice(), {point.replicas, point.lattice().components});
  const std::vector<int64_t> one(each.begin() + 1, each.end());
  const std::string given = shape_text(file.header().shape);
  if (found.size() + 1 == one.size()) found.insert(found.begin(), 1);  // N = 1 may be left out.
  if (found.size() == each.size() + 1) {  // Snapshots count as one long list of fields.
    found[1] *= found[0];
    found.erase(found.begin());
  }
  if (found.size() == each.size() && (found[0] == 1 || found[0] >= point.replicas)) {
    found.erase(found.begin());
  }
  if (found == one) return;
  if (file.header().is_complex) {
    throw std::runtime_error(fmt::format(
        "{} has the shape {}; give one complex field of shape {}, or one for each replica as {}. "
        "The last axis is x",
        path.string(), given, shape_text(site_shape(point.lattice())),
        shape_text(site_shape(point.lattice(), {point.replicas}))));
  }
  throw std::runtime_error(fmt::format(
      "{} has the shape {}; give one field of shape {}, or one for each replica as {}. The last "
      "axis is x",
      path.string(), given, shape_text(one), shape_text(each)));
}

// See Start::file_intensity.
double intensity_of(const NpyFile& file, const Lattice& lattice) {
  constexpr int64_t at_once = 1 << 16;
  double most = 0;
  for (int64_t field = 0; field < file.count(); field += lattice.values()) {
    double phi2 = 0;
    double phi4 = 0;
    for (int64_t site = 0; site < lattice.volume; site += at_once) {
      std::vector<double> values(std::min(at_once, lattice.volume - site));
      std::vector<double> lengths2(values.size());
      for (int component = 0; component < lattice.components; ++component) {
        file.read(field + component * lattice.volume + site, values);
        for (size_t at = 0; at < values.size(); ++at) lengths2[at] += values[at] * values[at];
      }
      phi2 = std::accumulate(lengths2.begin(), lengths2.end(), phi2);
      phi4 = std::inner_product(lengths2.begin(), lengths2.end(), lengths2.begin(), phi4);
    }
    if (phi2 > 0) most = std::max(most, phi4 / phi2);
  }
  return most;
}

bool has_real_time(const Json& settings) {
  const Updater* equation = equation_in(settings);
  return equation != nullptr && equation->goal == Goal::real_time;
}

void require_consistent_model(const Section& run, const Point& point) {
  if (point.shape.extended && point.shape.chain_version == 1)
    run.fail("chain_version", "1 has no boundaries, and none of the further terms; leave it out");
  const auto& extra = point.action.extra_stiffness;
  if (point.couplings && point.couplings->rotates && (extra[0] != 0 || extra[1] != 0))
    run.fail("action.stiffness", "a rotating frame needs the least stiffness along both x and y");
  if (point.shape.sums.tables.links && point.action.has_wall_values())
    run.fail("lattice.boundary", "with links, a wall's value would depend on the gauge; make it 0");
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
  const Names known{"angular_momentum", "correlation",      "helicity", "histogram",
                    "modulation",       "structure_factor", "vortices"};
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

bool takes_wave_defaults(const Point& point) {
  const int dimensions = point.lattice().dimensions;
  return point.shape.chain_version > 1 &&
         (favours_modulation(point.action, dimensions) ||
          (point.ramp && favours_modulation(point.ramp->last, dimensions)));
}

Start PointReader::read_start(const Value& value, const Point& point, const Updater* equation) {
  const Goal goal = equation != nullptr ? equation->goal : Goal::equilibrium;
  const Lattice& lattice = point.lattice();
  Start start;
  if (value.json().is_object() && value.json().contains("file")) {
    const Section section(value, rule_of("file_start"));
    const Value file = section["file"];
    start.kind = Start::Kind::file;
    start.file = directory_ / file.text();
    try {
      const NpyFile field(start.file, lattice.components == 2 ? lattice.dimensions : 0);
      require_field_shape(field, start.file, point);
      if (!checksums_.contains(start.file)) checksums_[start.file] = field.checksum();
      if (equation != nullptr && goal != Goal::minimum) {
        const auto [known, is_new] = intensities_.try_emplace(
            fmt::format("{} {} {}", start.file.string(), lattice.components, lattice.volume));
        if (is_new) known->second = intensity_of(field, lattice);
        start.file_intensity = known->second;
      }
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
  start.kind = plain_starts.at(section["type"].choice());
  read_start_waves(section, lattice, start);
  if (start.kind == Start::Kind::zero) {
    if (section.has("amplitude")) section.fail("amplitude", "a zero start has none; remove it");
    return start;
  }
  const Value amplitude = section["amplitude"];
  if (amplitude.is_automatic()) {
    const bool adapts =
        start.is_modulated(1) || (start.kind != Start::Kind::hot && point.shape.chain_version > 1);
    if ((adapts || equation != nullptr) && goal == Goal::equilibrium) {
      start.minimum = 0;  // until the point's particles are known
      return start;
    }
    const bool downwards = adapts && goal == Goal::minimum && point.action.field < 0;
    amplitude.json() = downwards ? -Start::default_amplitude : Start::default_amplitude;
  }
  start.amplitude = amplitude.number();
  return start;
}

// The state before a quench is run as a point of its own. Its second half is measured, to warn if
// it is not in equilibrium.
Start PointReader::read_quench(const Value& value, const Json& settings,
                               WaveDefaults wave_defaults) {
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
    wave_defaults = before["start"] == "mixed" ? WaveDefaults::always : WaveDefaults::never;
  }
  if (known.has("kappa")) before["action"].erase("beta");
  if (known.has("beta")) before["action"].erase("kappa");
  for (const auto& [key, change] : changes.json().items()) {
    if (!change.is_array()) (void)known[key].number();
    before["action"][key] = change;
  }
  try {
    const bool evolves = has_real_time(settings);
    Point point =
        resolve(before, evolves ? Source::before_evolving : Source::run_file, wave_defaults);
    if (point.start.kind == Start::Kind::mixed) section.get("from", "mixed");
    point.settings = before.dump();
    point.id = "start";
    point.parameters = before["action"].dump();
    Start start;
    start.kind = Start::Kind::equilibrium;
    start.passes_on_mass2 = evolves && point.particles > 0 && !known.has("mass2");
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
  const WallValues<double> walls = lattice.has("boundary")
                                       ? read_boundaries(lattice["boundary"], shape.sums.lattice)
                                       : WallValues<double>{};
  if (run.has("ramp")) start_ramp(run, point);
  const Section action = run.section("action");
  if (lattice.has("spacing")) {
    point.spacing = lattice["spacing"].number();
    if (action.has("quartic") && point.spacing != 1)
      lattice.fail("spacing", "the hopping form has none; give mass2 and gamma");
  }
  const bool fixed_norm = run.has("relax") && run["relax"].json().contains("norm");
  const Action physical = read_action(action, point.lattice(), run.has("particles") || fixed_norm);
  point.action = in_lattice_units(physical, point);
  point.action.walls = walls;
  shape.wide = point.action.lambda != 0;
  shape.extended = is_extended(point.action, point.lattice());
  shape.sums.more = more_sums_for(action, point.lattice());
  point.couplings =
      couplings_.read(run["couplings"], {point.lattice(), point.spacing, physical.stiffness,
                                         physical.lambda, has_time, directory_, &point.notes});
  if (point.couplings) shape.sums.tables = point.couplings->kinds;
}

Point PointReader::resolve(Json& settings, Source source, WaveDefaults wave_defaults) {
  const Section run({settings, ""}, rule_of("run"));
  if (run.has("scan")) run.fail("scan", "cannot scan itself; give a list of scans instead");
  const Updater* equation = equation_in(settings);
  const bool deterministic = deterministic_equation_in(settings) != nullptr;
  if (deterministic) {
    // It needs no statistics, so these three have other defaults.
    run.get("precision", "float64");
    run.get("replicas", 1);
    run.get("start", "cold");
  }
  Point point;
  Shape& shape = point.shape;
  point.directory = directory_;
  read_model(run, source == Source::before_evolving || has_real_time(settings), point);
  shape.precision = static_cast<Precision>(run["precision"].choice());
  if (deterministic && shape.precision != Precision::float64)
    run.fail("precision", fmt::format("{} works in float64; leave it out", equation->key));
  shape.chain_version = run["chain_version"].small_count();
  require_consistent_model(run, point);
  if (run.has("ramp")) read_ramp(run, point);
  read_multicanonical(run, point);
  shape.generator = static_cast<Generator>(run["rng"].choice());

  point.replicas = run["replicas"].small_count();
  point.seed = run["seed"].count();
  const bool modulated =
      wave_defaults == WaveDefaults::always ||
      (wave_defaults == WaveDefaults::where_favoured && takes_wave_defaults(point));
  if (modulated && !deterministic) default_to_mixed_start(run);
  const Value start = run["start"];
  point.start = start.json().contains("equilibrium") ? read_quench(start, settings, wave_defaults)
                                                     : read_start(start, point, equation);
  if (start.json().contains("vortices"))
    point.start.vortices = read_vortices(
        {start.json()["vortices"], "start.vortices", rule_of("imprinted_vortices")}, point);
  if (start.json().contains("mean"))
    point.start.mean = read_components({start.json()["mean"], "start.mean"}, point.lattice());
  const Json overruled =
      deterministic && source != Source::folder ? take_schedule(run) : Json::object();
  // Whether H needs a minimum depends on the equation, while the step of dynamics depends on H.
  if (!deterministic) require_bounded(run, point);
  read_updaters(run, point);
  if (deterministic) require_bounded(run, point);
  require_representable(run, point);
  read_particles(run, point);
  if (point.start.minimum) {
    point.start.minimum = uniform_minimum(point);
    if (!has_rotations(point.action) && point.particles == 0)
      point.start.minimum_off_axis =
          lowest_uniform_field(deepest_action(point), point.lattice().components);
  }
  point.exchange = read_exchange(run["exchange"], settings["action"]);
  if (!point.exchange.empty() && (equation != nullptr || point.particles > 0 || point.ramp))
    run.fail("exchange", "cannot be combined with particles, relax, evolve, dynamics or a ramp");
  read_schedule(run, point);
  if (point.ramp && !point.rules.targets.empty())
    run.fail("schedule.target_error", "is for equilibrium, and cannot be combined with a ramp");
  note_overruled(overruled, run, point);

  if (point.ramp && !point.schedule().uneven.empty())
    run.fail("schedule.spacing", "a ramp needs a row at its end, and so linear spacing");

  const char* const left_out = why_modulation_is_left_out(point.lattice());
  point.observables = read_observables(
      run["observables"], point, (modulated && left_out == nullptr) || asks_for_modulation2(run));
  for (const auto& observable : point.observables) observable->request(shape.sums);
  if (modulated && left_out != nullptr && !has_modulation(point))
    point.notes.emplace_back(left_out);
  finish_multicanonical(run, point);
  point.may_permute_axes &= all_ignore_permuted_axes(settings["observables"]);
  if (!settings["observables"].empty()) require_distinct_names(point);
  require_known_targets(point);
  point.save_field = run["save_field"].flag();
  point.unsplittable = first_unsplittable(point, settings);
  return point;
}

Point PointReader::read(Json& settings) {
  Point point = resolve(settings, Source::folder, WaveDefaults::never);
  point.settings = settings.dump();
  return point;
}

}  // namespace phisweep
