#include "cpu/device.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "chain/langevin.hpp"
#include "cpu/measure.hpp"
#include "cpu/row_sweeper.hpp"
#include "cpu/sweep.hpp"

namespace phisweep::cpu {
namespace {

template <class Real>
void move_patch(const PatchCopy& copy, const Patch& patch, int64_t plane) {
  const Strides& strides = copy.strides;
  Real* const array = reinterpret_cast<Real*>(copy.array) + plane * strides.plane + patch.first;
  Real* packed =
      reinterpret_cast<Real*>(copy.buffer) + patch.place * copy.planes + plane * patch.volume();
  for (int w = 0; w < patch.extent[3]; ++w) {
    for (int z = 0; z < patch.extent[2]; ++z) {
      for (int y = 0; y < patch.extent[1]; ++y) {
        Real* const row = array + strides.of({0, y, z, w});
        for (int x = 0; x < patch.extent[0]; ++x) copy.apply(row[x], *packed++);
      }
    }
  }
}

template <class Real>
class CpuSubdomain final : public Subdomain {
 public:
  CpuSubdomain(const SubdomainPlan& plan, int threads, InstructionSet instructions)
      : plan_(plan),
        measurer_(plan_.shape.sums, plan_.layout, plan_.tiles, instructions),
        team_{0, plan.chains, threads, instructions},
        fields_((plan.shape.has_velocity() ? 2 : 1) * plan.chains * plan.layout.padded.values() +
                RowSweeper<Real>::spare_values),
        accumulators_(plan.chains * plan.shape.sums.accumulators()),
        hits_(plan.chains) {
    if (RowOrder::applies_to(plan.shape))
      row_sweeper_.emplace(plan.shape, RowOrder(plan.shape, plan.layout));
    if (plan.shape.equation != Equation::sampling)
      langevin_.emplace(plan.shape, plan.layout, plan.chains);
  }

  [[nodiscard]] bool is_on_host() const override { return true; }
  [[nodiscard]] Memory allocate(int64_t bytes) const override {
    const auto owner = std::make_shared<std::vector<std::byte>>(bytes);
    return {owner, owner->data()};
  }
  [[nodiscard]] Memory allocate_staging(int64_t bytes) const override { return allocate(bytes); }
  void copy(std::byte* to, const std::byte* from, int64_t bytes) override {
    std::copy_n(from, bytes, to);
  }
  void move(const PatchCopy& copy) override {
    parallel_for(team_.threads, copy.count * copy.planes, [&](int64_t job) {
      move_patch<Real>(copy, copy.patches[job % copy.count], job / copy.count);
    });
  }
  void await_moves() override {}

  [[nodiscard]] std::byte* fields() override { return reinterpret_cast<std::byte*>(field(0)); }

  void set_chains(std::span<const Chain> chains) override {
    constants_ = store_.constants_for(plan_.shape, chains);
    if (langevin_) langevin_->set_chains(chains);
    team_.chains = static_cast<int>(chains.size());
  }

  void fill(int chain, const Fill& fill) override {
    const SubdomainLayout& layout = plan_.layout;
    const int64_t volume = layout.padded.volume;
    const Team team{chain, 1, team_.threads, team_.instructions};
    team.for_each(layout.padded.values(), [&](int64_t, int64_t index) {
      field(chain)[index] =
          static_cast<Real>(fill.at(constants_[chain].key, layout.site_in_whole(index % volume),
                                    static_cast<int>(index / volume)));
    });
  }

  void sweep(const Pass& pass, int first_tile, int tiles) override {
    if (langevin_)
      return langevin_->run_stage(team_, {constants_.data(), field(0), field(plan_.chains)}, pass);
    if (row_sweeper_) {
      for (int colour = first_tile; colour < first_tile + tiles; ++colour)
        row_sweeper_->sweep_colour(team_, constants_.data(), field(0), pass, colour, hits_.data());
      return;
    }
    const Rounds none;
    team_.share(tiles, [&](int64_t chain, int64_t tile) {
      const uint64_t hits =
          sweep_tile<Real>({plan_.shape, plan_.layout.padded, none, team_.instructions,
                            constants_[chain], field(chain), plan_.tiles[first_tile + tile], pass});
#pragma omp atomic
      hits_[chain] += hits;
    });
  }

  void sum_sites() override {
    team_.share(measurer_.jobs(), [&](int64_t chain, int64_t job) {
      measurer_.run<Real>(job, field(chain), constants_[chain], accumulators(chain));
    });
  }

  void sum_lines(int chain, int axis, const Lines& lines, const std::byte* values) override {
    parallel_for(team_.threads, lines.partials(), [&](int64_t partial) {
      measurer_.sum_lines(axis, lines, partial, reinterpret_cast<const Real*>(values),
                          accumulators(chain));
    });
  }

  void take_sums(std::span<ExactSum> sums, std::span<uint64_t> hits) override {
    for (size_t at = 0; at < sums.size(); ++at) sums[at] = std::exchange(accumulators_[at], {});
    for (size_t at = 0; at < hits.size(); ++at) hits[at] = std::exchange(hits_[at], 0);
  }

 private:
  Real* field(int64_t chain) { return &fields_[chain * plan_.layout.padded.values()]; }
  ExactSum* accumulators(int64_t chain) {
    return &accumulators_[chain * plan_.shape.sums.accumulators()];
  }

  SubdomainPlan plan_;
  Measurer measurer_;
  Team team_;
  std::optional<RowSweeper<Real>> row_sweeper_;
  std::optional<Langevin<Device, Real>> langevin_;
  HostChainStore<Real> store_;
  std::vector<ChainConstants<Real>> constants_;
  std::vector<Real> fields_;
  std::vector<ExactSum> accumulators_;
  std::vector<uint64_t> hits_;
};

}  // namespace

std::unique_ptr<Subdomain> make_subdomain(const SubdomainPlan& plan, int threads,
                                          InstructionSet instructions) {
  return with_real(plan.shape.precision, [&]<class Real>(Real) -> std::unique_ptr<Subdomain> {
    return std::make_unique<CpuSubdomain<Real>>(plan, threads, instructions);
  });
}

}  // namespace phisweep::cpu
