// Quenched Gaussian noise, independent from site to site.
#include "couplings/coupling.hpp"
#include "phisweep/detail/base/random.hpp"

namespace phisweep {

Coupling make_disorder(const Section& options, const CouplingContext& context) {
  const Target target = read_target(options, context);
  const double width = options["width"].number();
  const auto key = std::bit_cast<Key>(options["seed"].count());
  // Each target has noise of its own, even from one seed.
  const Pass pass{0, Purpose::disorder, static_cast<int>(target.table) + target.axis};
  return {{term_of(target, [=](int64_t site) {
    return width * gaussian(philox(counter_at(site, pass, 0), key));
  })}};
}

}  // namespace phisweep
