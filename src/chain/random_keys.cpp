#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/checksum.hpp"
#include "base/file.hpp"
#include "phisweep/errors.hpp"
#include "phisweep/point.hpp"

namespace phisweep {
namespace {

// Defaults are left out, so that a parameter added later changes no key.
void mention(std::string& text, std::string_view name, double value, double fallback) {
  if (value != fallback) text += fmt::format(";{}={:x}", name, std::bit_cast<uint64_t>(value));
}

std::string extension_of(const Point& point) {
  const Action& action = point.action;
  std::string text;
  for (const TermFacts& term : term_facts) mention(text, term.key, action.*term.coupling, 0);
  for (int number = 0; number < action.monomials.count; ++number) {
    mention(text, fmt::format("monomial{:x}", action.monomials.powers[number].digits),
            action.monomials.coefficients[number], 0);
  }
  for (int axis = 0; axis < max_dimensions; ++axis) {
    const auto name = [&](const char* key) { return fmt::format("{}{}", key, axis); };
    mention(text, name("stiffness"), action.extra_stiffness[axis], 0);
    mention(text, name("boundary"), static_cast<int>(point.lattice().ends[axis].boundary), 0);
    if (point.lattice().ends[axis].boundary == Boundary::dirichlet)
      text += fmt::format(";walls={:x}", checksum(bytes_in(action.walls[axis])));
  }
  return text;
}

// Runs that differ in these should not share their noise.
std::string motion_of(const Point& point) {
  std::string text;
  if (point.samples()) {
    mention(text, "dt", point.motion.dt, 0);
    mention(text, "mobility", point.motion.mobility, 0);
    mention(text, "friction", point.motion.friction, 0);
  }
  for (const double mean : point.start.mean) mention(text, "mean", mean, 0);
  if (const auto& range = point.multicanonical)
    text +=
        fmt::format(";flat={},{},{}", static_cast<int>(range->variable), range->from, range->to);
  if (!point.ramp) return text;
  for (const Ramp::Coupling& coupling : point.ramp->couplings)
    mention(text, "last_" + coupling.key, coupling.last, coupling.first);
  const MeasurementSchedule& schedule = point.schedule();
  return text + fmt::format(";ramp={}", schedule.steps() - schedule.thermalisation);
}

std::string model_of(const Point& point) {
  std::string text =
      fmt::format("seed={};size={}", point.seed, fmt::join(point.lattice().sides(), "x"));
  mention(text, "components", point.lattice().components, 1);
  for (const auto& [key, member] : action_parameters)
    mention(text, key, point.action.*member, Action{}.*member);
  text += extension_of(point);
  if (point.couplings) text += ";couplings=" + point.couplings->identity;
  return text;
}

// False if a program has given the action a term that its run file did not name.
bool has_sums_for_terms(const Point& point) {
  const Action& action = point.action;
  const MoreSums& more = point.shape.sums.more;
  for (int term = 0; term < potential_terms; ++term) {
    if (action.*term_facts[term].coupling != 0 && !more.names(term)) return false;
  }
  return action.monomials.count == more.counts[MoreSums::monomials] &&
         (action.is_isotropic() || more.counts[MoreSums::axis_gradients] > 0);
}

Key key_of(const std::string& text) { return std::bit_cast<Key>(checksum(text)); }

}  // namespace

Key chain_key(const Point& point, int replica) {
  std::string text = model_of(point) + motion_of(point);
  const Start& start = point.start;
  mention(text, "start", static_cast<int>(start.kind), static_cast<int>(Start::Kind::alternating));
  mention(text, "amplitude", start.amplitude, Start::default_amplitude);
  if (start.is_cold_at_minimum()) text += ";cold=minimum";
  if (start.kind == Start::Kind::file) text += fmt::format(";file={:x}", start.checksum);
  if (start.waves) text += fmt::format(";waves={}", fmt::join(*start.waves, ","));
  for (const auto& [centre, charge] : start.vortices)
    text += fmt::format(";vortex={},{},{}", centre[0], centre[1], charge);
  if (start.before) {
    text += fmt::format(";before=({});steps={}", model_of(*start.before),
                        start.before->schedule().steps());
    mention(text, "from", static_cast<int>(start.before->start.kind),
            static_cast<int>(Start::Kind::alternating));
  }
  return key_of(fmt::format("{};replica={}", text, replica));
}

std::vector<Chain> chains_of(const Point& point, const Update& update, int first, int count) {
  if (point.action.lambda != 0 && !point.shape.wide)
    throw InputError("lambda: needs the wide stencil; set the point's shape.wide too");
  if ((is_extended(point.action, point.lattice()) && !point.shape.extended) ||
      !has_sums_for_terms(point))
    throw InputError(
        "action: is of an extended model; give its terms and boundaries in the run file");
  std::vector<Chain> chains;
  chains.reserve(count);
  const auto tables = point.tables();
  for (int replica = first; replica < first + count; ++replica) {
    chains.push_back({point.action, update, chain_key(point, replica), tables, point.motion});
  }
  return chains;
}

Key pilot_key(const Point& point, int pilot) {
  return key_of(fmt::format("{};pilot={}", model_of(point), pilot));
}

}  // namespace phisweep
