// Chains whose lattice is split over all ranks of a communicator. Every rank makes every call, and
// the fields and samples are those of rank 0: the others' bytes only give the size.
#pragma once

#include <map>

#include "parallel/transfer.hpp"

namespace phisweep {

class SplitEnsemble final : public Ensemble {
 public:
  SplitEnsemble(const Shape& shape, const Split& split, std::span<const Chain> chains,
                const Backend& backend, Communicator& communicator);

  void set_chains(std::span<const Chain> chains) override;
  void keep(std::span<const int> chains) override;
  void fill(int chain, const Fill& fill) override;
  void write_field(int chain, int64_t offset, std::span<const std::byte> bytes) override;
  void read_field(int chain, int64_t offset, std::span<std::byte> bytes) const override;
  void swap_fields(std::span<const std::array<int, 2>> pairs) override;
  Samples sample(uint64_t steps_done, int rows, uint64_t interval) override;
  Samples advance(uint64_t steps_done, uint64_t steps) override;

  // Fills all ghosts, with the transfers that one sweep makes, and returns the bytes packed.
  int64_t exchange_halos();

 private:
  // Its tiles that touch a halo come first.
  struct Phase {
    int first_tile, rim_tiles, inner_tiles;
    Transfer halos;
  };

  [[nodiscard]] int planes() const {
    return static_cast<int>(chains_.size()) * shape_.lattice().components;
  }
  [[nodiscard]] std::byte* field_in(int slot, int64_t component = 0) const;
  // Calls visit(lists, a component of the field, where in `bytes`, how many) for each component
  // that a piece of a field meets.
  template <class Visit>
  void for_each_run(int chain, int64_t offset, int64_t bytes, const Visit& visit) const;
  void hand_over_chains();
  void sweep(const Pass& pass, Phase& phase);
  void make_steps(uint64_t step, uint64_t steps);
  void sum_lines(int axis);
  // Adds a row to the samples of rank 0.
  void add_row(Samples& samples, bool measured);

  Shape shape_;
  ProcessGrid grid_;
  SubdomainLayout layout_;
  Communicator& communicator_;
  std::unique_ptr<Subdomain> subdomain_;
  mutable std::optional<TransferBuffers> buffers_;
  mutable std::optional<Scratch> gathered_;
  std::vector<Phase> phases_;
  std::vector<Chain> chains_;  // with the subdomain's tables
  std::vector<int> slots_;     // where each chain's field lies
  std::map<std::string, std::shared_ptr<const Tables>> tables_;
  Update most_;
  bool ghosts_are_stale_ = true;
};

}  // namespace phisweep
