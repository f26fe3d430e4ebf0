#include "parallel/split_ensemble.hpp"

#include <numeric>

#include "cpu/measure.hpp"
#include "storage/stored_tables.hpp"

namespace phisweep {
namespace {

// Of whole lines that a rank gathers at a time.
constexpr int64_t gathered_line_bytes = 32 << 20;

// Leaves the sum over all ranks on rank 0.
template <class Value>
void add_over_ranks(Communicator& communicator, std::vector<Value>& values) {
  for (int distance = 1; distance < communicator.ranks; distance *= 2) {
    if (communicator.rank % (2 * distance) != 0) {
      return communicator
          .start(Channel::values,
                 {{communicator.rank - distance, std::as_writable_bytes(std::span(values))}}, {})
          ->wait();
    }
    if (communicator.rank + distance >= communicator.ranks) continue;
    std::vector<Value> more(values.size());
    communicator
        .start(Channel::values, {},
               {{communicator.rank + distance, std::as_writable_bytes(std::span(more))}})
        ->wait();
    for (size_t at = 0; at < values.size(); ++at) values[at] += more[at];
  }
}

}  // namespace

SplitEnsemble::SplitEnsemble(const Shape& shape, const Split& split, std::span<const Chain> chains,
                             const Backend& backend, Communicator& communicator)
    : shape_(shape),
      grid_(shape, split),
      layout_(grid_.layout_of(communicator.rank)),
      communicator_(communicator),
      slots_(chains.size()) {
  const SweepOrder order(shape.lattice(), shape.stencil(), shape.precision);
  const auto tiles_of = [&](int phase) {
    return std::span(order.tiles()).subspan(order.first_tile(phase), order.tiles_in(phase));
  };
  SubdomainPlan plan{shape, layout_, {}, static_cast<int>(chains.size())};
  std::vector<int> ends{0};
  for (int phase = 0; phase < order.phases(); ++phase) {
    for (const bool on_rim : {true, false}) {
      for (Tile tile : tiles_of(phase)) {
        if (layout_.box.overlap({tile.origin, tile.extent}).volume() == 0 ||
            touches_halo(grid_, layout_.box, tile, shape.stencil().reach()) != on_rim)
          continue;
        for (int axis = 0; axis < max_dimensions; ++axis)
          tile.origin[axis] -= layout_.box.origin[axis];
        plan.tiles.push_back(tile);
      }
      ends.push_back(static_cast<int>(plan.tiles.size()));
    }
  }
  subdomain_ = backend.create_block(plan);
  buffers_.emplace(TransferBuffers{*subdomain_, communicator, bytes_of(shape.precision)});
  gathered_.emplace(*subdomain_, &Subdomain::allocate);
  for (int phase = 0; phase < order.phases(); ++phase) {
    const int* end = &ends[2 * phase];
    phases_.push_back({end[0], end[1] - end[0], end[2] - end[1],
                       Transfer(*buffers_, halo_lists(grid_, communicator.rank, shape.stencil(),
                                                      tiles_of(phase)))});
  }
  std::iota(slots_.begin(), slots_.end(), 0);
  set_chains(chains);
}

void SplitEnsemble::set_chains(std::span<const Chain> chains) {
  chains_.assign(chains.begin(), chains.end());
  for (Chain& chain : chains_) {
    if (!chain.tables) continue;
    auto& own = tables_[chain.tables->folder];
    if (!own)
      own = std::make_shared<const Tables>(
          tables_of_subdomain(*chain.tables, shape_.sums.tables, layout_));
    chain.tables = own;
  }
  most_ = most_of(chains);
  hand_over_chains();
}

void SplitEnsemble::hand_over_chains() {
  std::vector<Chain> by_slot(chains_.size());
  for (size_t chain = 0; chain < chains_.size(); ++chain) by_slot[slots_[chain]] = chains_[chain];
  subdomain_->set_chains(by_slot);
}

std::byte* SplitEnsemble::field_in(int slot, int64_t component) const {
  const Lattice& padded = layout_.padded;
  return subdomain_->fields() +
         (slot * padded.values() + component * padded.volume) * bytes_of(shape_.precision);
}

// Fields beyond the new count move into the slots that fall free.
void SplitEnsemble::keep(std::span<const int> chains) {
  std::vector<int> kept;
  std::vector<bool> taken(slots_.size());
  for (const int chain : chains) taken[kept.emplace_back(slots_[chain])] = true;
  int free = 0;
  for (int& slot : kept) {
    if (slot < std::ssize(kept)) continue;
    while (taken[free]) ++free;
    subdomain_->copy(field_in(free), field_in(slot), field_in(1) - field_in(0));
    slot = free++;
  }
  slots_ = std::move(kept);
}

void SplitEnsemble::swap_fields(std::span<const std::array<int, 2>> pairs) {
  for (const auto& [one, other] : pairs) std::swap(slots_[one], slots_[other]);
  hand_over_chains();
}

void SplitEnsemble::fill(int chain, const Fill& fill) { subdomain_->fill(slots_[chain], fill); }

template <class Visit>
void SplitEnsemble::for_each_run(int chain, int64_t offset, int64_t bytes,
                                 const Visit& visit) const {
  const Lattice& lattice = shape_.lattice();
  const int64_t size = bytes_of(shape_.precision);
  for (int64_t done = 0; done < bytes;) {
    const int64_t first = (offset + done) / size;
    const int64_t count = std::min((bytes - done) / size, lattice.volume - first % lattice.volume);
    visit(gather_lists(grid_, communicator_.rank,
                       {select_sites(0, lattice, first % lattice.volume, count)}),
          field_in(slots_[chain], first / lattice.volume), done,
          communicator_.rank == 0 ? count * size : 0);
    done += count * size;
  }
}

void SplitEnsemble::write_field(int chain, int64_t offset, std::span<const std::byte> bytes) {
  for_each_run(chain, offset, std::ssize(bytes),
               [&](const SendLists& lists, std::byte* field, int64_t at, int64_t size) {
                 std::byte* const run = gathered_->reserve(size);
                 if (size > 0) subdomain_->copy(run, &bytes[at], size);
                 Transfer::reversed(*buffers_, lists, PatchCopy::unpack).run(run, field, 1);
               });
  ghosts_are_stale_ = true;
}

void SplitEnsemble::read_field(int chain, int64_t offset, std::span<std::byte> bytes) const {
  for_each_run(chain, offset, std::ssize(bytes),
               [&](const SendLists& lists, std::byte* field, int64_t at, int64_t size) {
                 std::byte* const run = gathered_->reserve(size);
                 Transfer(*buffers_, lists).run(field, run, 1);
                 if (size > 0) subdomain_->copy(&bytes[at], run, size);
               });
}

int64_t SplitEnsemble::exchange_halos() {
  int64_t values = 0;
  for (Phase& phase : phases_) {
    phase.halos.run(subdomain_->fields(), subdomain_->fields(), planes());
    values += phase.halos.values_packed() * planes();
  }
  subdomain_->await_moves();
  ghosts_are_stale_ = false;
  return values * bytes_of(shape_.precision);
}

// Halos travel while the inner tiles are swept. A GPU gets those first, as it then leaves the host
// free.
void SplitEnsemble::sweep(const Pass& pass, Phase& phase) {
  subdomain_->sweep(pass, phase.first_tile, phase.rim_tiles);
  phase.halos.pack(subdomain_->fields(), planes());
  if (subdomain_->is_on_host()) phase.halos.send();
  subdomain_->sweep(pass, phase.first_tile + phase.rim_tiles, phase.inner_tiles);
  if (!subdomain_->is_on_host()) phase.halos.send();
  phase.halos.unpack(subdomain_->fields());
}

// Each rank gathers a share of the partials, as whole lines, so their sums are those of one
// process.
void SplitEnsemble::sum_lines(int axis) {
  const Lattice& lattice = shape_.lattice();
  const int64_t all = Lines(lattice, axis).count;
  const int64_t line_bytes = shape_.field_bytes() / all;
  const int64_t share =
      ceil_div<int64_t>(all, int64_t{partial_lanes} * communicator_.ranks) * partial_lanes;
  const int64_t at_once =
      std::max<int64_t>(gathered_line_bytes / line_bytes / partial_lanes, 1) * partial_lanes;
  for (int64_t done = 0; done < share; done += at_once) {
    const auto count_of = [&](int rank) {
      return std::clamp<int64_t>(all - rank * share - done, 0, std::min(at_once, share - done));
    };
    std::vector<Selection> selections;
    for (int rank = 0; rank < communicator_.ranks && count_of(rank) > 0; ++rank) {
      selections.push_back(select_lines(rank, lattice, axis, rank * share + done, count_of(rank)));
    }
    Transfer transfer(*buffers_, gather_lists(grid_, communicator_.rank, selections));
    const int64_t count = count_of(communicator_.rank);
    std::byte* const lines = gathered_->reserve(count * line_bytes);
    for (const int slot : slots_) {
      transfer.run(field_in(slot), lines, lattice.components);
      if (count > 0) subdomain_->sum_lines(slot, axis, packed_lines(lattice, axis, count), lines);
    }
  }
}

void SplitEnsemble::add_row(Samples& samples, bool measured) {
  const SumsLayout& sums = shape_.sums;
  if (measured) {
    subdomain_->sum_sites();
    for (int axis = 0; sums.correlations && axis < sums.lattice.dimensions; ++axis) sum_lines(axis);
  }
  std::vector<ExactSum> accumulators(slots_.size() * sums.accumulators());
  std::vector<uint64_t> hits(slots_.size());
  subdomain_->take_sums(accumulators, hits);
  if (measured) add_over_ranks(communicator_, accumulators);
  add_over_ranks(communicator_, hits);
  if (communicator_.rank != 0) return;
  for (const int slot : slots_) {
    samples.accepted.push_back({hits[slot], 0});
    if (!measured) continue;
    samples.sums.resize(samples.sums.size() + sums.size());
    cpu::finish_sample(sums, best_instruction_set(), &accumulators[slot * sums.accumulators()],
                       &samples.sums[samples.sums.size() - sums.size()]);
  }
}

void SplitEnsemble::make_steps(uint64_t step, uint64_t steps) {
  if (ghosts_are_stale_) exchange_halos();
  for (const uint64_t end = step + steps; step < end; ++step) {
    for_each_pass(step, false, most_.local_sweeps, most_.overrelaxation, [&](const Pass& pass) {
      for (Phase& phase : phases_) sweep(pass, phase);
    });
  }
}

Samples SplitEnsemble::sample(uint64_t steps_done, int rows, uint64_t interval) {
  Samples samples;
  for (int row = 0; row < rows; ++row) {
    make_steps(steps_done + row * interval, interval);
    add_row(samples, true);
  }
  return samples;
}

Samples SplitEnsemble::advance(uint64_t steps_done, uint64_t steps) {
  Samples samples;
  make_steps(steps_done, steps);
  add_row(samples, false);
  return samples;
}

}  // namespace phisweep
