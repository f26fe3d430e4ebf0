// Quenched Gaussian noise, independent from site to site.
#include "couplings/coupling.hpp"
#include "phisweep/detail/base/random.hpp"

namespace phisweep {

Coupling make_disorder(const Value& options, const CouplingContext& context) {
  const Section section(options, {"type", "target", "width", "seed"});
  const Target target = read_target(section, context);
  const Value width = section.required("width", "0.5");
  if (width.number() < 0) width.expected("a standard deviation of 0 or more");
  const auto key = std::bit_cast<Key>(section.get("seed", 1).count(0, UINT64_MAX));
  // Each target has noise of its own, even from one seed.
  const Pass pass{0, Purpose::disorder, static_cast<int>(target.table) + target.axis};
  return {{term_of(target, [=, deviation = width.number()](int64_t site) {
    return deviation * gaussian(philox(counter_at(site, pass, 0), key));
  })}};
}

}  // namespace phisweep
