// Chains whose lattice is split over all ranks of a communicator. Every rank must make every call.
// Only rank 0 gives or gets fields and samples; on the others, `bytes` only tells the size.
#pragma once

#include <map>

#include "parallel/parallel_ensemble.hpp"
#include "parallel/transfer.hpp"
#include "parallel/whole_measurer.hpp"

namespace phisweep {

class SplitEnsemble final : public ParallelEnsemble {
 public:
  SplitEnsemble(const Shape& shape, const Split& split, std::span<const Chain> chains,
                const Backend& backend, Communicator& communicator);

  void set_chains(std::span<const Chain> chains) override;
  void keep(std::span<const int> chains) override;
  void fill(int chain, const Fill& fill) override { subdomain_->fill(slots_[chain], fill); }
  void write_field(int chain, int64_t offset, std::span<const std::byte> bytes) override {
    copy_piece(chain, offset, std::ssize(bytes), bytes.data(), nullptr);
    ghosts_are_stale_ = true;
  }
  void read_field(int chain, int64_t offset, std::span<std::byte> bytes) const override {
    copy_piece(chain, offset, std::ssize(bytes), nullptr, bytes.data());
  }
  void swap_fields(std::span<const std::array<int, 2>> pairs) override;
  void undo_steps(std::span<const int> chains) override;
  Samples finish_rows(const RowRequest& request) override;

  // Fills all ghosts, with the transfers that one sweep makes, and returns the bytes packed.
  int64_t exchange_halos();

 private:
  // Tiles that are swept together, or a colour of rows. Those on the subdomain's boundary come
  // first.
  struct Phase {
    int first_tile, boundary_tiles, inner_tiles;
    Transfer halos;
  };

  [[nodiscard]] int planes() const {
    return static_cast<int>(chains_.size()) * shape_.lattice().components;
  }
  // Components from N on are those of the velocity. A subdomain holds all velocities after all
  // fields.
  [[nodiscard]] std::byte* field_in(int slot, int64_t component = 0) const {
    const int64_t count = shape_.lattice().components;
    const int64_t plane = (slot + component / count * most_chains_) * count + component % count;
    return subdomain_->fields() + plane * layout_.padded.volume * bytes_of(shape_.precision);
  }
  // Copies a piece of a chain's field from rank 0's `source`, or else to its `target`.
  void copy_piece(int chain, int64_t offset, int64_t bytes, const std::byte* source,
                  std::byte* target) const;
  void create_subdomain(const Backend& backend, std::vector<Tile> tiles);
  void plan_tiles(const Backend& backend);
  void plan_rows(const Backend& backend);
  void set_subdomain_chains();
  void sweep(const Pass& pass, Phase& phase);
  void make_step(uint64_t step);
  void sum_lines(int axis);
  void add_row(Samples& samples, bool measured);

  Shape shape_;
  ProcessGrid grid_;
  SubdomainLayout layout_;
  Communicator& communicator_;
  int64_t most_chains_;
  std::unique_ptr<Subdomain> subdomain_;
  mutable std::optional<TransferBuffers> buffers_;
  std::optional<WholeMeasurer> whole_measurer_;
  Subdomain::Memory before_steps_;  // the fields with their ghosts, for a weighted shape
  std::vector<Phase> phases_;
  std::vector<Chain> chains_;  // with the subdomain's tables
  std::vector<int> slots_;     // each chain's place among the subdomain's fields
  std::map<std::string, std::shared_ptr<const Tables>> tables_;  // by their folder
  Update most_;  // the most sweeps that any chain makes
  bool ghosts_are_stale_ = true;
};

}  // namespace phisweep
