#include "for_each.cuh"
#include "fourier.cuh"
#include "motion.cuh"

namespace phisweep::gpu {

struct MotionMachine {
  int chains;
  const Mover& mover;

  template <class Work>
  void for_each(int64_t count, const Work& work) const {
    gpu::for_each(chains, count, work);
  }
  void transform(bool forward) const { mover.transform(chains, forward); }
};

Mover::Mover(const Shape& shape, int chains)
    : shape_(shape),
      by_transforms_(evolves_by_transforms(shape.equation, shape.lattice(), shape.sums.tables)),
      at_once_(transforms_at_once(shape.lattice())),
      constants_(chains) {
  const Lattice& lattice = shape.lattice();
  velocities.zero(by_transforms_ ? 1 : chains * shape.field_bytes());
  work_.zero((by_transforms_ ? ceil_div(chains, at_once_) * at_once_ : chains) * lattice.values());
  sums_.zero(chains * MotionArrays::sum_count);
  totals_.zero(chains * MotionArrays::sum_count);
  if (!by_transforms_) return;
  std::vector<int> sides(lattice.side.rend() - lattice.dimensions, lattice.side.rend());
  check_fft(cufftPlanMany(&plan_, lattice.dimensions, sides.data(), nullptr, 1, 0, nullptr, 1, 0,
                          CUFFT_Z2Z, at_once_));
}

Mover::~Mover() {
  if (by_transforms_) cufftDestroy(plan_);
}

void Mover::set_chains(std::span<const Chain> chains) {
  constants_.write(0, motion_constants(chains, shape_.lattice()));
}

void Mover::transform(int chains, bool forward) const {
  for (int64_t first = 0; first < chains; first += at_once_) {
    auto* values =
        reinterpret_cast<cufftDoubleComplex*>(work_.data()) + first * shape_.lattice().volume;
    check_fft(cufftExecZ2Z(plan_, values, values, forward ? CUFFT_FORWARD : CUFFT_INVERSE));
  }
}

void Mover::make_steps(const Chains<double>& chains, const portable::Phase* waves, uint64_t steps) {
  const MotionArrays movers{chains.lattice,
                            chains.stencil,
                            chains.constants,
                            constants_.data(),
                            waves,
                            chains.fields,
                            reinterpret_cast<double*>(velocities.data()),
                            work_.data(),
                            sums_.data(),
                            totals_.data()};
  make_motion_steps(MotionMachine{chains.count, *this}, movers, shape_.equation, by_transforms_,
                    steps);
}

}  // namespace phisweep::gpu
