// Measures the chains of a split lattice by gathering each field on one rank, whose back end then
// sums it as if it had never been split. The ranks take the chains in turn.
#pragma once

#include <map>

#include "parallel/transfer.hpp"

namespace phisweep {

class WholeMeasurer {
 public:
  WholeMeasurer(const Shape& shape, const ProcessGrid& grid, const Backend& backend,
                TransferBuffers& buffers);

  // Their tables are still on disk.
  void set_chains(std::span<const Chain> chains);
  // All ranks call it, with their subdomains of each chain. Only rank 0 gets the sums.
  void append_sums(std::span<std::byte* const> subdomains, std::vector<double>& sums);

 private:
  std::vector<double> sums_of_gathered(Chain chain);

  Shape shape_;
  const Backend& backend_;
  TransferBuffers& buffers_;
  std::vector<Transfer> to_rank_;
  std::vector<Chain> chains_;
  std::map<std::string, std::shared_ptr<const Tables>> tables_;  // by their folder
  std::unique_ptr<Ensemble> ensemble_;                           // of one chain
};

}  // namespace phisweep
