#include "parallel/whole_measurer.hpp"

#include "storage/field_source.hpp"
#include "storage/stored_tables.hpp"

namespace phisweep {

WholeMeasurer::WholeMeasurer(const Shape& shape, const ProcessGrid& grid, const Backend& backend,
                             TransferBuffers& buffers)
    : shape_(shape), backend_(backend), buffers_(buffers) {
  const Lattice& lattice = shape.lattice();
  for (int rank = 0; rank < grid.ranks(); ++rank) {
    to_rank_.emplace_back(buffers, gather_lists(grid, buffers.communicator.rank,
                                                {select_sites(rank, lattice, 0, lattice.volume)}));
  }
}

void WholeMeasurer::set_chains(std::span<const Chain> chains) {
  chains_.assign(chains.begin(), chains.end());
  const Communicator& ranks = buffers_.communicator;
  for (size_t number = ranks.rank; number < chains_.size(); number += ranks.ranks) {
    std::shared_ptr<const Tables>& tables = chains_[number].tables;
    if (!tables) continue;
    auto& loaded = tables_[tables->folder];
    if (!loaded)
      loaded = std::make_shared<const Tables>(tables_of_subdomain(
          *tables, shape_.sums.tables, SubdomainLayout::all_of(shape_.lattice())));
    tables = loaded;
  }
}

void WholeMeasurer::append_sums(std::span<std::byte* const> subdomains, std::vector<double>& sums) {
  Communicator& ranks = buffers_.communicator;
  const auto chains = static_cast<int>(chains_.size());
  std::byte* const gathered =
      buffers_.gathered.reserve(ranks.rank < chains ? shape_.field_bytes() : 0);
  for (int first = 0; first < chains; first += ranks.ranks) {
    const int count = std::min(ranks.ranks, chains - first);
    for (int rank = 0; rank < count; ++rank)
      to_rank_[rank].run(subdomains[first + rank], gathered, shape_.lattice().components);
    if (ranks.rank >= count) continue;
    std::vector<double> sample = sums_of_gathered(chains_[first + ranks.rank]);
    if (ranks.rank != 0) ranks.send(0, Channel::values, std::as_bytes(std::span(sample)));
    for (int rank = 0; ranks.rank == 0 && rank < count; ++rank) {
      if (rank > 0) ranks.receive(rank, Channel::values, std::as_writable_bytes(std::span(sample)));
      sums.insert(sums.end(), sample.begin(), sample.end());
    }
  }
}

std::vector<double> WholeMeasurer::sums_of_gathered(Chain chain) {
  chain.update = {.local_sweeps = 0, .step = 1};
  if (!ensemble_) ensemble_ = backend_.create(shape_, {&chain, 1});
  ensemble_->set_chains({&chain, 1});
  for_each_piece(shape_.field_bytes(), [&](int64_t offset, std::span<std::byte> piece) {
    buffers_.subdomain.copy(piece.data(), buffers_.gathered.memory.get() + offset,
                            std::ssize(piece));
    ensemble_->write_field(0, offset, piece);
  });
  return ensemble_->sample(0, 1, 0).sums;
}

}  // namespace phisweep
