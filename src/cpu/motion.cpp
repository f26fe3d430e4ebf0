#include "cpu/motion.hpp"

namespace phisweep::cpu {
namespace {

struct MotionMachine : Team {
  Mover& mover;

  void transform(bool forward) const {
    share(1, [&](int64_t chain, int64_t) { mover.transform(chain, forward); });
  }
};

}  // namespace

Mover::Mover(const Shape& shape, int chains)
    : velocities(chains * shape.lattice().values()),
      shape_(shape),
      waves_(lowest_waves(shape.lattice())),
      work_(ceil_div<size_t>(velocities.size(), 2)),
      totals_(chains * MotionArrays::sum_count),
      sums_(totals_.size()) {
  if (evolves_by_transforms(shape.equation, shape.lattice(), shape.sums.tables)) {
    transform_.emplace(shape.lattice().sides());
  }
}

void Mover::transform(int64_t chain, bool forward) {
  transform_->in_place(
      reinterpret_cast<std::complex<double>*>(&work_[chain * shape_.lattice().volume]), forward);
}

void Mover::make_steps(const Team& team, const ChainConstants<double>* chains, double* fields,
                       uint64_t steps) {
  const MotionArrays movers{shape_.lattice(),
                            shape_.stencil(),
                            chains,
                            constants_.data(),
                            waves_.data(),
                            fields,
                            velocities.data(),
                            reinterpret_cast<double*>(work_.data()),
                            sums_.data(),
                            totals_.data()};
  make_motion_steps(MotionMachine{team, *this}, movers, shape_.equation, transform_.has_value(),
                    steps);
}

}  // namespace phisweep::cpu
