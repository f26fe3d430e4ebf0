// One set of parameters, as a run file resolves to it.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "phisweep/backend.hpp"
#include "phisweep/detail/chain/measurement_schedule.hpp"
#include "phisweep/detail/model/couplings.hpp"

namespace phisweep {

class Observable;
class Weight;
struct Point;

struct Start {
  enum class Kind { alternating, hot, cold, zero, file, equilibrium, stripes, spiral, mixed };
  static constexpr double default_amplitude = 1;

  Kind kind = Kind::alternating;  // even replicas hot, odd ones cold
  double amplitude = default_amplitude;
  std::filesystem::path file;
  uint64_t checksum = 0;                // of the file's values
  std::shared_ptr<const Point> before;  // whose last fields an `equilibrium` start takes

  struct Vortex {
    std::array<double, 2> centre;
    int charge;
  };
  std::vector<Vortex> vortices;  // imprinted on the field
  bool thermal_velocities = false;
  std::optional<double> minimum{};  // of the potential, where the run file gives no amplitude
  // For evolve: sum |phi|^4 over sum |phi|^2 of a file's strongest field.
  double file_intensity = 0;
  // For evolve: whether it takes the mass2 that `before` has tuned to its particles.
  bool passes_on_mass2 = false;
  std::vector<double> mean{};              // to which each component is shifted; empty for no shift
  std::vector<double> minimum_off_axis{};  // in place of `minimum`, where a potential has one
  std::optional<double> hot_width{};       // under dynamics, where the run file gives no amplitude
  std::optional<Coordinates> waves{};      // of stripes or a spiral, if not the softest

  // How one replica begins. Of a mixed start, `stripes` stands for spirals too.
  [[nodiscard]] Kind kind_of_replica(int replica) const {
    if (kind == Kind::alternating) return replica % 2 == 0 ? Kind::hot : Kind::cold;
    if (kind != Kind::mixed) return kind;
    if (replica % 2 == 1) return Kind::stripes;
    return replica % 4 == 0 ? Kind::hot : Kind::cold;
  }
  [[nodiscard]] bool is_modulated(int replica) const {
    return kind_of_replica(replica) == Kind::stripes || kind == Kind::spiral;
  }

  // An amplitude that a program sets afterwards still counts.
  [[nodiscard]] bool is_cold_at_minimum() const {
    return minimum && amplitude == default_amplitude;
  }

  // The starting field, unless it is modulated, or comes from a file or an equilibrium.
  [[nodiscard]] Fill fill(int replica) const {
    if (kind == Kind::zero || is_modulated(replica)) return {};
    if (kind_of_replica(replica) == Kind::hot)
      return {.deviation =
                  amplitude == default_amplitude ? hot_width.value_or(amplitude) : amplitude};
    return {.uniform = is_cold_at_minimum() ? minimum.value_or(amplitude) : amplitude};
  }
};

// A point's place on its replica-exchange ladder.
struct Rung {
  int number = 0;
  int count = 1;
  size_t bottom = 0;  // the index, among the run's points, of rung 0
};

// Couplings that move linearly over the measured steps.
struct Ramp {
  struct Coupling {
    std::string key;
    double first, last;
  };

  std::vector<Coupling> couplings;
  Action last;

  // How far along it is after so many steps, from 0 to 1.
  static double share_at(uint64_t step, const MeasurementSchedule& schedule) {
    if (step <= schedule.thermalisation) return 0;
    if (step >= schedule.steps()) return 1;
    return static_cast<double>(step - schedule.thermalisation) /
           static_cast<double>(schedule.steps() - schedule.thermalisation);
  }
};

// A column whose distribution is wanted. The order is that of the schema's choices.
enum class Variable { m, abs_m, energy, phi2, modulation2 };

// Sampling with a further weight, which makes the histogram of a variable flat over a range.
struct Multicanonical {
  Variable variable;
  double from, to;
  uint64_t pilot_steps;  // at most
  int pilot_replicas;
  // The variable, for a field with these sums.
  std::function<double(const Point& point, const double* sums)> measure{};
  std::shared_ptr<const Weight> weight{};  // once the pilot has found it
};

struct Point {
  std::string id;  // its folder's name
  Shape shape;
  Action action;                               // in the units in which the field is reported
  std::shared_ptr<const Couplings> couplings;  // null without any
  double spacing = 1;    // the length of a link; `action` has been rescaled to 1
  double particles = 0;  // what mass2 is to be tuned for, or 0
  Motion motion;
  int replicas = 8;
  uint64_t seed = 1;
  Start start;
  Update update;
  bool automatic_mix = false;  // the run file has no `update`
  std::string exchange;        // the coupling along which replicas are exchanged, if any
  Rung rung;
  MeasurementSchedule timetable;  // the released name of schedule()
  StoppingRules rules;
  std::vector<std::shared_ptr<const Observable>> observables;
  bool save_field = true;
  std::string unsplittable;  // the first key that asks for what a split lattice cannot do, if any

  // As JSON text: the run file of this point alone with every default filled in, and the summary's
  // `parameters`.
  std::string settings, parameters;

  bool may_permute_axes = false;  // whether the automatic mix is allowed to

  std::filesystem::path directory{};  // what the paths in its settings are relative to
  std::vector<std::string> notes{};   // what its run file says to no effect
  Drive drive{};
  // What relax does at a stationary field that is no minimum.
  enum class Saddles { leave, keep, warn } saddles = Saddles::leave;
  std::shared_ptr<const Ramp> ramp{};  // `action` is its first one
  std::optional<Multicanonical> multicanonical{};

  [[nodiscard]] const Lattice& lattice() const { return shape.lattice(); }
  [[nodiscard]] const MeasurementSchedule& schedule() const { return timetable; }
  MeasurementSchedule& schedule() { return timetable; }
  [[nodiscard]] std::shared_ptr<const Tables> tables() const {
    return couplings ? couplings->tables() : nullptr;
  }
  [[nodiscard]] bool samples() const { return shape.goal() == Goal::equilibrium; }
  // Whether its rows are evenly spaced samples of one equilibrium.
  [[nodiscard]] bool is_stationary() const {
    return samples() && timetable.uneven.empty() && !ramp;
  }
  [[nodiscard]] bool conserves_m() const {
    return shape.equation == Equation::model_b && !lattice().has(Boundary::antiperiodic);
  }
  // Whether anything favours one sign of a component: a field, a wall or an odd monomial.
  [[nodiscard]] bool has_field_along(int component) const {
    return (component == 0 && shape.sums.tables.field) || breaks_sign_of(action, component);
  }
  [[nodiscard]] bool has_external_field() const {
    for (int component = 0; component < lattice().components; ++component) {
      if (has_field_along(component)) return true;
    }
    return false;
  }
  // In physical units.
  [[nodiscard]] double cell_volume() const {
    double cell = 1;
    for (int axis = 0; axis < lattice().dimensions; ++axis) cell *= spacing;
    return cell;
  }
  [[nodiscard]] double volume() const {
    return cell_volume() * static_cast<double>(lattice().volume);
  }
  [[nodiscard]] bool has_hot_and_cold_starts() const {
    return start.kind == Start::Kind::alternating && replicas > 1;
  }
  // Hot and cold ones, or modulated ones too.
  [[nodiscard]] bool has_different_starts() const {
    return has_hot_and_cold_starts() || (start.kind == Start::Kind::mixed && replicas > 1);
  }
};

// Calls change(point), also for the point whose equilibrium it starts from.
template <class Change>
void for_point_and_start(Point& point, const Change& change) {
  change(point);
  if (!point.start.before) return;
  Point before = *point.start.before;
  change(before);
  point.start.before = std::make_shared<const Point>(std::move(before));
}

// Random keys are hashes of the seed, the lattice and the action; a chain's includes its start.
Key chain_key(const Point& point, int replica);
Key pilot_key(const Point& point, int pilot);

// The chains of consecutive replicas, or of all. Throws InputError if the shape lacks what the
// action needs.
std::vector<Chain> chains_of(const Point& point, const Update& update, int first, int count);
inline std::vector<Chain> chains_of(const Point& point, const Update& update) {
  return chains_of(point, update, 0, point.replicas);
}

}  // namespace phisweep
