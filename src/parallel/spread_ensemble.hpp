// Whole chains, spread evenly over a group's ranks. They move when helpers join, or chains drop
// out.
#pragma once

#include <mutex>

#include "parallel/work_group.hpp"

namespace phisweep {

class SpreadEnsemble final : public Ensemble {
 public:
  SpreadEnsemble(const WorkGroup& group, const Shape& shape, std::span<const Chain> chains);

  void set_chains(std::span<const Chain> chains) override;
  void keep(std::span<const int> chains) override;
  void fill(int chain, const Fill& fill) override;
  void write_field(int chain, int64_t offset, std::span<const std::byte> bytes) override;
  void read_field(int chain, int64_t offset, std::span<std::byte> bytes) const override;
  void swap_fields(std::span<const std::array<int, 2>> pairs) override;
  Samples sample(uint64_t steps_done, int rows, uint64_t interval) override;
  Samples advance(uint64_t steps_done, uint64_t steps) override;

 private:
  // One rank's chains, in the order of its ensemble's slots.
  struct Part {
    int rank;
    std::vector<int> chains{};
    std::unique_ptr<Ensemble> ensemble{};  // null while it has no chain
    size_t room = SIZE_MAX;                // an ensemble cannot grow past its first size
  };
  struct Location {
    size_t part;
    int slot;
  };

  [[nodiscard]] std::vector<Chain> chains_in(const Part& part) const;
  void enlist_helpers();
  void release_spare_helpers();
  // Gives the part's ensemble as many slots as it has chains, and their parameters.
  void fit_ensemble(Part& part);
  void find_locations();
  void balance();
  // Calls begin(a helper's ensemble) for all helpers, then own(the leader's), and joins their rows.
  template <class Begin, class Own>
  Samples on_all_ranks(int rows, size_t sums_in_frame, const Begin& begin, const Own& own);

  const WorkGroup& group_;
  Shape shape_;
  std::vector<Chain> chains_;
  std::vector<Part> parts_;  // the leader's comes first
  std::vector<Location> locations_;
  mutable std::mutex reading_;
};

}  // namespace phisweep
