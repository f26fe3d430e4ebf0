#include "parallel/split_ensemble.hpp"

#include <numeric>

#include "chain/langevin.hpp"
#include "chain/row_order.hpp"
#include "cpu/measure.hpp"
#include "storage/stored_tables.hpp"

namespace phisweep {
namespace {

// A rank gathers about this much of whole lines at a time.
constexpr int64_t gathered_line_bytes = 32 << 20;

// Leaves the sum over all ranks on rank 0, by adding along a binary tree.
template <class Value>
void add_over_ranks(Communicator& communicator, std::vector<Value>& values) {
  const int rank = communicator.rank;
  for (int distance = 1; distance < communicator.ranks; distance *= 2) {
    if (rank % (2 * distance) != 0)
      return communicator.send(rank - distance, Channel::values, std::as_bytes(std::span(values)));
    if (rank + distance >= communicator.ranks) continue;
    std::vector<Value> more(values.size());
    communicator.receive(rank + distance, Channel::values, std::as_writable_bytes(std::span(more)));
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
      most_chains_(std::ssize(chains)),
      slots_(chains.size()) {
  std::iota(slots_.begin(), slots_.end(), 0);
  RowOrder::applies_to(shape) ? plan_rows(backend) : plan_tiles(backend);
  if (is_measured_whole(shape)) whole_measurer_.emplace(shape, grid_, backend, *buffers_);
  if (shape.weighted)
    before_steps_ = subdomain_->allocate(field_in(static_cast<int>(chains.size())) - field_in(0));
  set_chains(chains);
}

void SplitEnsemble::create_subdomain(const Backend& backend, std::vector<Tile> tiles) {
  subdomain_ =
      backend.create_block({shape_, layout_, std::move(tiles), static_cast<int>(slots_.size())});
  buffers_.emplace(TransferBuffers{*subdomain_, communicator_, bytes_of(shape_.precision)});
}

void SplitEnsemble::plan_tiles(const Backend& backend) {
  const SweepOrder order(shape_.lattice(), shape_.stencil(), shape_.precision);
  const auto tiles_of = [&](int phase) {
    return std::span(order.tiles()).subspan(order.first_tile(phase), order.tiles_in(phase));
  };
  std::vector<Tile> own;
  std::vector<int> ends{0};
  for (int phase = 0; phase < order.phases(); ++phase) {
    for (const bool on_boundary : {true, false}) {
      for (Tile tile : tiles_of(phase)) {
        if (layout_.box.overlap({tile.origin, tile.extent}).volume() == 0 ||
            touches_halo(grid_, layout_.box, tile, shape_.stencil().reach()) != on_boundary)
          continue;
        for (int axis = 0; axis < max_dimensions; ++axis)
          tile.origin[axis] -= layout_.box.origin[axis];
        own.push_back(tile);
      }
      ends.push_back(static_cast<int>(own.size()));
    }
  }
  create_subdomain(backend, std::move(own));
  for (int phase = 0; phase < order.phases(); ++phase) {
    const int* end = &ends[2 * phase];
    phases_.push_back({end[0], end[1] - end[0], end[2] - end[1],
                       Transfer(*buffers_, halo_lists(grid_, communicator_.rank, shape_.stencil(),
                                                      tiles_of(phase)))});
  }
}

void SplitEnsemble::plan_rows(const Backend& backend) {
  create_subdomain(backend, {});
  const RowOrder order(shape_);
  for (int colour = 0; colour < order.colours(); ++colour) {
    phases_.push_back({colour, 1, 0,
                       Transfer(*buffers_, halo_lists(grid_, communicator_.rank, shape_.stencil(),
                                                      order.rows_as_tiles(colour)))});
  }
}

void SplitEnsemble::set_chains(std::span<const Chain> chains) {
  if (whole_measurer_) whole_measurer_->set_chains(chains);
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
  set_subdomain_chains();
}

void SplitEnsemble::set_subdomain_chains() {
  std::vector<Chain> by_slot(chains_.size());
  for (size_t chain = 0; chain < chains_.size(); ++chain) by_slot[slots_[chain]] = chains_[chain];
  subdomain_->set_chains(by_slot);
}

// The slots in use must stay consecutive, so fields from the end fill the gaps.
void SplitEnsemble::keep(std::span<const int> chains) {
  std::vector<int> kept;
  std::vector<bool> taken(slots_.size());
  for (const int chain : chains) taken[kept.emplace_back(slots_[chain])] = true;
  int free = 0;
  for (int& slot : kept) {
    if (slot < std::ssize(kept)) continue;
    while (taken[free]) ++free;
    const int64_t components = shape_.lattice().components;
    for (int64_t first = 0; first <= (shape_.has_velocity() ? components : 0); first += components)
      subdomain_->copy(field_in(free, first), field_in(slot, first), field_in(1) - field_in(0));
    slot = free++;
  }
  slots_ = std::move(kept);
}

void SplitEnsemble::swap_fields(std::span<const std::array<int, 2>> pairs) {
  for (const auto& [one, other] : pairs) std::swap(slots_[one], slots_[other]);
  set_subdomain_chains();
}

void SplitEnsemble::undo_steps(std::span<const int> chains) {
  for (const int chain : chains) {
    std::byte* const field = field_in(slots_[chain]);
    subdomain_->copy(field, before_steps_.get() + (field - field_in(0)), field_in(1) - field_in(0));
  }
}

void SplitEnsemble::copy_piece(int chain, int64_t offset, int64_t bytes, const std::byte* source,
                               std::byte* target) const {
  const Lattice& lattice = shape_.lattice();
  const int64_t value_bytes = bytes_of(shape_.precision);
  for (int64_t done = 0; done < bytes;) {  // one component at a time
    const int64_t first = (offset + done) / value_bytes;
    const int64_t site = first % lattice.volume;
    const int64_t count = std::min((bytes - done) / value_bytes, lattice.volume - site);
    const SendLists lists =
        gather_lists(grid_, communicator_.rank, {select_sites(0, lattice, site, count)});
    std::byte* const field = field_in(slots_[chain], first / lattice.volume);
    const int64_t own_bytes = communicator_.rank == 0 ? count * value_bytes : 0;
    std::byte* const gathered = buffers_->gathered.reserve(own_bytes);
    if (source != nullptr) {
      if (own_bytes > 0) subdomain_->copy(gathered, source + done, own_bytes);
      Transfer::reversed(*buffers_, lists, PatchCopy::unpack).run(gathered, field, 1);
    } else {
      Transfer(*buffers_, lists).run(field, gathered, 1);
      if (own_bytes > 0) subdomain_->copy(target + done, gathered, own_bytes);
    }
    done += count * value_bytes;
  }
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

// Halos travel while the inner tiles are swept. A CPU must send before that sweep; a GPU's sweep
// returns at once, so it is launched first.
void SplitEnsemble::sweep(const Pass& pass, Phase& phase) {
  subdomain_->sweep(pass, phase.first_tile, phase.boundary_tiles);
  phase.halos.pack(subdomain_->fields(), planes());
  if (subdomain_->is_on_host()) phase.halos.send();
  subdomain_->sweep(pass, phase.first_tile + phase.boundary_tiles, phase.inner_tiles);
  if (!subdomain_->is_on_host()) phase.halos.send();
  phase.halos.unpack(subdomain_->fields());
}

void SplitEnsemble::make_step(uint64_t step) {
  if (shape_.equation != Equation::sampling) {
    for (int stage = 0; stage < stages_in_step(shape_.equation); ++stage) {
      subdomain_->sweep({step, Purpose::noise, stage}, 0, 0);
      exchange_halos();
    }
    return;
  }
  for_each_phase(static_cast<int>(phases_.size()), RowOrder::applies_to(shape_), most_, step,
                 [&](const Pass& pass, int phase) { sweep(pass, phases_[phase]); });
}

// Correlations need whole lines. Each rank gathers a share of them, in the groups that one process
// would sum together, so that the sums have the same bits.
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
    std::byte* const lines = buffers_->gathered.reserve(count * line_bytes);
    for (const int slot : slots_) {
      transfer.run(field_in(slot), lines, lattice.components);
      if (count > 0) subdomain_->sum_lines(slot, axis, packed_lines(lattice, axis, count), lines);
    }
  }
}

void SplitEnsemble::add_row(Samples& samples, bool measured) {
  const SumsLayout& sums = shape_.sums;
  const bool in_parts = measured && !whole_measurer_;
  if (in_parts) {
    subdomain_->sum_sites();
    for (int axis = 0; sums.correlations && axis < sums.lattice.dimensions; ++axis) sum_lines(axis);
  }
  std::vector<ExactSum> accumulators(slots_.size() * sums.accumulators());
  std::vector<uint64_t> hits(slots_.size());
  subdomain_->take_sums(accumulators, hits);
  if (in_parts) add_over_ranks(communicator_, accumulators);
  add_over_ranks(communicator_, hits);
  if (measured && whole_measurer_) {
    std::vector<std::byte*> fields;
    fields.reserve(slots_.size());
    for (const int slot : slots_) fields.push_back(field_in(slot));
    whole_measurer_->append_sums(fields, samples.sums);
  }
  if (communicator_.rank != 0) return;
  for (const int slot : slots_) {
    samples.accepted.push_back({hits[slot], 0});
    if (!in_parts) continue;
    samples.sums.resize(samples.sums.size() + sums.size());
    cpu::finish_sample(sums, best_instruction_set(), &accumulators[slot * sums.accumulators()],
                       &samples.sums[samples.sums.size() - sums.size()]);
  }
}

Samples SplitEnsemble::finish_rows(const RowRequest& request) {
  Samples samples;
  uint64_t step = request.steps_done;
  for (int row = 0; row < request.rows; ++row) {
    if (ghosts_are_stale_) exchange_halos();
    if (before_steps_ && row == 0 && request.interval > 0)
      subdomain_->copy(before_steps_.get(), field_in(0),
                       field_in(static_cast<int>(slots_.size())) - field_in(0));
    for (const uint64_t end = step + request.interval; step < end; ++step) make_step(step);
    add_row(samples, request.measured);
  }
  return samples;
}

}  // namespace phisweep
