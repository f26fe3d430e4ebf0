// An updater is one way to change the field: a Monte Carlo update, or an equation of motion. Each
// is a struct in chain/updaters/ with at least two members, and has its place in
// chain/updaters/list.hpp:
//
//   static Updater describe();    what the rest of the program needs to know of it
//   template <class Device, class Real>
//   struct On : Stepper<Device, Real> { On(const Shape&, int most_chains); ... };    its work
//
// `Device` is cpu::Device or gpu::Device: see cpu/device.hpp for what both offer.
#pragma once

#include <optional>
#include <variant>

#include "phisweep/point.hpp"

namespace phisweep {

class Pilots;
class Section;
struct Tuning;

using CountOption = int Update::*;
using RealOption = double Update::*;

// A key of the run file's `update`. The value 0 stands for "auto" where the schema allows that.
struct UpdateOption {
  const char* key;
  std::variant<CountOption, RealOption> member;
};

struct MemoryNeed {
  int64_t each_chain = 0, shared = 0;  // in bytes
};

// One stage of the pilot runs, which choose what a run file left open.
struct PilotStage {
  int number;  // stages run in this order, and each has its own random numbers
  Coordinates longest_side{max_side, max_side, max_side, max_side};  // for 1 to 4 dimensions
  std::function<bool(const Tuning&)> is_needed;
  std::function<void(Pilots&)> tune;
};

struct Updater {
  // What switches it on in a run file: "update.cluster", or a section such as "relax".
  const char* key;

  // A Monte Carlo update makes `count` passes in each step.
  CountOption count = nullptr;
  CountOption updates_in_pass = nullptr;  // to each value, for the reported rate; 1 if null
  std::vector<UpdateOption> options{};    // including the count
  bool ergodic = false;                   // whether it alone can reach every field

  // An equation of motion takes the place of all Monte Carlo updates.
  Equation equation = Equation::sampling;
  Goal goal = Goal::equilibrium;
  bool has_velocity = false;  // which checkpoints then store beside the field

  bool runs_on_split_lattice = false;
  // Once a point has its model, start and `update`: refuses what it cannot do, and reads
  // any section of its own.
  void (*read)(const Section& run, Point& point) = nullptr;
  MemoryNeed (*memory)(const Shape& shape) = nullptr;
  std::optional<PilotStage> tuning{};

  // Such an equation needs no statistics, and sets its own schedule.
  [[nodiscard]] bool is_deterministic() const { return goal != Goal::equilibrium; }
  [[nodiscard]] bool is_used(const Shape& shape, const Update& update) const {
    return equation == shape.equation && (count == nullptr || update.*count > 0);
  }
};

// In the order in which a step applies them.
const std::vector<Updater>& updaters();

// Calls visit(updater, key, pointer to the member of Update) for all their options.
template <class Visit>
void for_each_option(const Visit& visit) {
  for (const Updater& updater : updaters()) {
    for (const UpdateOption& option : updater.options)
      std::visit([&](auto member) { visit(updater, option.key, member); }, option.member);
  }
}

// What an updater works on. Its arrays lie in the device's memory, chain after chain, so a lambda
// that runs there captures it by value.
template <class Real>
struct EnsembleView {
  Lattice lattice;
  AnyStencil stencil;
  const ChainConstants<Real>* chains;  // each chain's couplings, tables and random key
  const Update* updates;               // each chain's options
  const portable::Phase* waves;        // see lowest_waves()
  Real* fields;                        // as [chain][component][site]
  Real* velocities;                    // likewise, if the updater has_velocity
  uint64_t* accepted_trajectories;
  uint64_t step;
  Update most;  // the largest of each count among the chains
};

template <class Device, class Real>
class Stepper {
 public:
  virtual ~Stepper() = default;
  // Precedes run(), and follows any change of the chains' parameters.
  virtual void set_chains(std::span<const Chain> /*chains*/) {}
  // Makes `passes` passes of one step, or so many steps of an equation. That is the most that any
  // of the loop's chains needs: one with a lower count must be skipped in the later passes. Several
  // threads may call it at once, with different chains.
  virtual void run(const typename Device::Loop& loop, const EnsembleView<Real>& view,
                   uint64_t passes) = 0;
};

}  // namespace phisweep
