// The largest eigenvalue of the one-body density matrix <psi(x) psi*(y)>, over its trace.
#include <complex>
#include <utility>

#include "observables/kept_fields.hpp"

namespace phisweep {
namespace {

using Wave = std::vector<std::complex<double>>;

Wave wave_of(const std::vector<double>& field) {
  Wave wave(field.size() / 2);
  for (size_t site = 0; site < wave.size(); ++site)
    wave[site] = {field[site], field[wave.size() + site]};
  return wave;
}

std::complex<double> overlap(const Wave& one, const Wave& other) {
  std::complex<double> sum = 0;
  for (size_t site = 0; site < one.size(); ++site) sum += std::conj(one[site]) * other[site];
  return sum;
}

// The density matrix's leading eigenvector, by power iteration. That is slow only where no mode
// stands out, and then any mode will do.
Wave leading_mode(const FinishedChains& chains, std::span<const FieldBlock> blocks) {
  Wave mode = wave_of(chains.kept_field(blocks[0].first, blocks[0].replica));
  double eigenvalue = 0;
  for (int iteration = 0; iteration < 30; ++iteration) {
    Wave next(mode.size());
    for (const auto& [replica, first, end] : blocks) {
      for (uint64_t number = first; number < end; ++number) {
        const Wave wave = wave_of(chains.kept_field(number, replica));
        const std::complex<double> weight = overlap(wave, mode);
        for (size_t site = 0; site < wave.size(); ++site) next[site] += weight * wave[site];
      }
    }
    const double before = std::exchange(eigenvalue, std::sqrt(overlap(next, next).real()));
    for (size_t site = 0; site < next.size(); ++site) mode[site] = next[site] / eigenvalue;
    if (std::abs(eigenvalue - before) < 1e-5 * eigenvalue) break;
  }
  return mode;
}

// Of the mode that was fitted to these fields, of the other half's mode, and of all modes.
struct Occupation {
  double fitted = 0, other = 0, all = 0;

  [[nodiscard]] double in_mode() const { return (fitted + other) / 2; }
};

// A mode that is fitted to some fields seems too occupied in those, and to first order just as much
// too empty in others. So each half of the blocks gives a mode, and both are measured in all.
class Condensate final : public FieldAverager {
 public:
  using FieldAverager::FieldAverager;

  [[nodiscard]] std::vector<Result> digest(const Point& /*point*/,
                                           const FinishedChains& chains) const override {
    const std::vector<FieldBlock> blocks = blocks_of(chains);
    if (blocks.size() < 2) return {{"condensate_fraction", {{}}}};
    const auto half = blocks.begin() + std::ssize(blocks) / 2;
    const std::array modes{leading_mode(chains, {half, blocks.end()}),
                           leading_mode(chains, {blocks.begin(), half})};

    std::vector<Occupation> by_block;
    Occupation total;
    for (auto block = blocks.begin(); block != blocks.end(); ++block) {
      Occupation& own = by_block.emplace_back();
      for (uint64_t number = block->first; number < block->end; ++number) {
        const Wave wave = wave_of(chains.kept_field(number, block->replica));
        own.fitted += std::norm(overlap(modes[block < half ? 1 : 0], wave));
        own.other += std::norm(overlap(modes[block < half ? 0 : 1], wave));
        own.all += overlap(wave, wave).real();
      }
      total = {total.fitted + own.fitted, total.other + own.other, total.all + own.all};
    }
    const double fraction = total.in_mode() / total.all;
    BlockMeans linearised;
    for (const Occupation& own : by_block) {
      linearised.add(std::array{fraction + (own.in_mode() - fraction * own.all) *
                                               static_cast<double>(blocks.size()) / total.all});
    }
    // The second-order bias joins the error. Without a condensate it is as large as the fraction.
    const double bias = std::pow((total.fitted - total.other) / 2 / total.all, 2) / fraction;
    return {{"condensate_fraction", {{fraction, std::hypot(linearised.at(0).error, bias)}}}};
  }
};

}  // namespace

ObservablePointer make_condensate_fraction(const Section& options, const Point& point) {
  require_complex_field(options, point, 1);
  return std::make_shared<Condensate>("condensate_fields.npy", options["every"].count());
}

}  // namespace phisweep
