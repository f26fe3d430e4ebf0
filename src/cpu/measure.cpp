#include "cpu/measure.hpp"

#include <algorithm>

#include "chain/row_order.hpp"
#include "cpu/vectorised.hpp"
#include "phisweep/detail/chain/coupled_sums.hpp"
#include "phisweep/detail/chain/term_sums.hpp"

namespace phisweep::cpu {
namespace {

// Adds the lanes of a partial sum into lane 0, in the order of a warp's shuffles.
template <class Sums>
void add_lanes(std::array<Sums, partial_lanes>& lanes) {
  for (int distance = partial_lanes / 2; distance > 0; distance /= 2) {
    for (int lane = 0; lane < distance; ++lane) {
      for (size_t number = 0; number < lanes[lane].size(); ++number) {
        lanes[lane][number] += lanes[lane + distance][number];
      }
    }
  }
}

template <int Dimensions, class Real>
void sum_sites(const SumsLayout& layout, const portable::Phase* waves, const Real* field,
               const Tile& tile, ExactSum* accumulators) {
  for (int component = 0; component < layout.lattice.components; ++component) {
    for (int partial = 0; partial * partial_sites < tile.volume(); ++partial) {
      std::array<SiteSums<Dimensions>, partial_lanes> lanes;
      for (int lane = 0; lane < partial_lanes; ++lane) {
        lanes[lane] = sum_lane<Dimensions, int64_t>(layout.lattice, waves, field, component, tile,
                                                    partial, lane);
      }
      add_lanes(lanes);
      for (int number = 0; number < static_cast<int>(lanes[0].size()); ++number) {
        accumulators[place_of(layout, component, number)].add(lanes[0][number]);
      }
    }
  }
}

// sum_lane(partial, lane) gives the terms of consecutive accumulators.
template <class SumLane>
void sum_partials(InstructionSet instructions, const Tile& tile, ExactSum* accumulators,
                  const SumLane& sum_lane) {
  for (int partial = 0; partial * partial_sites < tile.volume(); ++partial) {
    std::array<decltype(sum_lane(0, 0)), partial_lanes> lanes;
    scalar(instructions, [&] {
      for (int lane = 0; lane < partial_lanes; ++lane) lanes[lane] = sum_lane(partial, lane);
    });
    add_lanes(lanes);
    for (size_t term = 0; term < lanes[0].size(); ++term) accumulators[term].add(lanes[0][term]);
  }
}

// Any sums of tables, and any MoreSums.
template <int Dimensions, class Real>
void sum_coupled(InstructionSet instructions, const SumsLayout& layout,
                 const ChainConstants<Real>& chain, const Real* field, const Tile& tile,
                 ExactSum* accumulators) {
  if (layout.tables.any()) {
    sum_partials(instructions, tile, accumulators + layout.coupled(0), [&](int partial, int lane) {
      return sum_coupled_lane<Dimensions>(layout.lattice, chain.tables, field, tile, partial, lane);
    });
  }
  for_each_term_pass(layout.more, [&]<class Kind>(Kind, int pass, int first, int count) {
    const TermPass<Dimensions, Real> terms{layout.lattice, chain, field, tile, first, count};
    sum_partials(
        instructions, tile, accumulators + layout.of_pass(pass),
        [&](int partial, int lane) { return terms.template lane<Kind::value>(partial, lane); });
  });
}

// One partial sum of the correlations. The vector lanes hold the lines, so each line's sums keep
// their order.
template <class Real>
class LinePartial {
 public:
  LinePartial(const SumsLayout& layout, int axis, const Lines& lines, int64_t partial)
      : layout_(layout),
        axis_(axis),
        lines_(lines),
        begin_(static_cast<int>(partial % lines_.stretches()) * stretch_sites),
        count_(std::min(stretch_sites, lines_.length - begin_)) {
    const int64_t first_line = partial / lines_.stretches() * partial_lanes;
    for (; used_ < partial_lanes && first_line + used_ < lines_.count; ++used_) {
      starts_[used_] = lines_.start(first_line + used_);
    }
  }

  void sum(const Real* field, ExactSum* accumulators) const {
    const int distances = layout_.max_distance[axis_];
    std::vector<Row> staged(count_ + distances);
    std::vector<Row> products(distances);
    for (int component = 0; component < layout_.lattice.components; ++component) {
      stage(field + component * lines_.sites(), staged);
      for (int r = 1; r <= distances; ++r) {
        Row sums = products[r - 1];
        for (int x = 0; x < count_; ++x) {
          for (int lane = 0; lane < partial_lanes; ++lane) {
            sums[lane] = fma(staged[x][lane], staged[x + r][lane], sums[lane]);
          }
        }
        products[r - 1] = sums;
      }
      for (int x = 0; x < count_; ++x) {
        double slice = 0;
        for (const double phi : staged[x]) slice += phi;
        accumulators[layout_.slices(axis_, component) + begin_ + x].add(slice);
      }
    }
    for (int r = 1; r <= distances; ++r) {
      auto lanes = std::bit_cast<std::array<std::array<double, 1>, partial_lanes>>(products[r - 1]);
      add_lanes(lanes);
      accumulators[layout_.products(axis_, r)].add(lanes[0][0]);
    }
  }

 private:
  using Row = std::array<double, partial_lanes>;

  void stage(const Real* values, std::vector<Row>& staged) const {
    for (int x = 0; x < static_cast<int>(staged.size()); ++x) {
      const Real* across = values + layout_.lattice.wrap(axis_, begin_ + x) * lines_.stride;
      const double factor = layout_.lattice.ends[axis_].factor(begin_, x);
      for (int lane = 0; lane < used_; ++lane) staged[x][lane] = factor * across[starts_[lane]];
    }
  }

  const SumsLayout& layout_;
  int axis_;
  Lines lines_;
  int begin_, count_;
  int used_ = 0;
  std::array<int64_t, partial_lanes> starts_{};
};

}  // namespace

Measurer::Measurer(const Shape& shape, const std::vector<Tile>& tiles, InstructionSet instructions)
    : layout_(shape.sums),
      tile_layout_(shape.sums),
      tiles_(tiles),
      instructions_(instructions),
      sums_sites_(!RowOrder::applies_to(shape)),
      waves_(lowest_waves(shape.lattice())),
      first_job_{sums_sites_ || layout_.tables.any() || layout_.more.passes() > 0
                     ? std::ssize(tiles)
                     : 0} {
  for (int axis = 0; layout_.correlations && axis < layout_.lattice.dimensions; ++axis) {
    first_job_.push_back(first_job_.back() + Lines(layout_.lattice, axis).partials());
  }
}

Measurer::Measurer(const SumsLayout& layout, const SubdomainLayout& subdomain,
                   const std::vector<Tile>& tiles, InstructionSet instructions)
    : layout_(layout),
      tile_layout_{.lattice = subdomain.padded, .tables = layout.tables, .more = layout.more},
      tiles_(tiles),
      instructions_(instructions),
      waves_(subdomain.waves()),
      first_job_{std::ssize(tiles)} {}

template <class Real>
void Measurer::run(int64_t job, const Real* field, const ChainConstants<Real>& chain,
                   ExactSum* accumulators) const {
  if (job < first_job_.front()) {
    return with_dimensions(layout_.lattice, [&]<int Dimensions>(
                                                std::integral_constant<int, Dimensions>) {
      vectorised(instructions_, [&] {
        if (!sums_sites_) return;
        sum_sites<Dimensions>(tile_layout_, waves_.data(), field, tiles_[job], accumulators);
      });
      sum_coupled<Dimensions>(instructions_, tile_layout_, chain, field, tiles_[job], accumulators);
    });
  }
  int axis = 0;
  while (job >= first_job_[axis + 1]) ++axis;
  sum_lines(axis, Lines(layout_.lattice, axis), job - first_job_[axis], field, accumulators);
}

template <class Real>
void Measurer::sum_lines(int axis, const Lines& lines, int64_t partial, const Real* values,
                         ExactSum* accumulators) const {
  const LinePartial<Real> own(layout_, axis, lines, partial);
  vectorised(instructions_, [&] { own.sum(values, accumulators); });
}

template void Measurer::sum_lines(int, const Lines&, int64_t, const float*, ExactSum*) const;
template void Measurer::sum_lines(int, const Lines&, int64_t, const double*, ExactSum*) const;

template void Measurer::run(int64_t, const float*, const ChainConstants<float>&, ExactSum*) const;
template void Measurer::run(int64_t, const double*, const ChainConstants<double>&, ExactSum*) const;

void finish_sample(const SumsLayout& layout, InstructionSet instructions, ExactSum* accumulators,
                   double* sample) {
  std::vector<double> values(layout.accumulators());
  for (size_t place = 0; place < values.size(); ++place) {
    values[place] = accumulators[place].value();
    accumulators[place] = {};
  }
  vectorised(instructions, [&] {
    for (int64_t place = 0; place < layout.size(); ++place) {
      sample[place] = finish_sum(layout, values.data(), place);
    }
  });
}

}  // namespace phisweep::cpu
