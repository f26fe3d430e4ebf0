#include "parallel/work_group.hpp"

#include <numeric>
#include <set>

#include "parallel/parallel_ensemble.hpp"
#include "storage/field_source.hpp"

namespace phisweep {

// Whole chains, spread evenly over the group's ranks. They move between ranks when helpers join,
// or when other chains finish.
class WorkGroup::SpreadEnsemble final : public ParallelEnsemble {
 public:
  SpreadEnsemble(const WorkGroup& group, const Shape& shape, std::span<const Chain> chains)
      : group_(group), shape_(shape), chains_(chains.begin(), chains.end()) {
    parts_.push_back({group.messenger_.communicator.rank});
    add_new_helpers();
    for (int chain = 0; chain < std::ssize(chains); ++chain)
      parts_[chain * parts_.size() / chains.size()].chains.push_back(chain);
    // The leader's comes last, so that the helpers set theirs up meanwhile.
    std::for_each(parts_.rbegin(), parts_.rend(), [this](auto& part) { resize_ensemble(part); });
    find_locations();
  }

  void set_chains(std::span<const Chain> chains) override {
    chains_.assign(chains.begin(), chains.end());
    for (const Part& part : parts_) {
      if (part.ensemble) part.ensemble->set_chains(chains_in(part));
    }
  }

  void keep(std::span<const int> chains) override {
    std::vector<int> new_number(chains_.size(), -1);
    for (int chain = 0; chain < std::ssize(chains); ++chain) new_number[chains[chain]] = chain;
    for (Part& part : parts_) {
      std::vector<int> slots;
      for (int slot = 0; slot < std::ssize(part.chains); ++slot) {
        part.chains[slot] = new_number[part.chains[slot]];
        if (part.chains[slot] >= 0) slots.push_back(slot);
      }
      std::erase(part.chains, -1);
      part.chains.empty() ? resize_ensemble(part) : part.ensemble->keep(slots);
    }
    chains_.resize(chains.size());
    find_locations();
  }

  void fill(int chain, const Fill& fill) override {
    ensemble_of(chain).fill(locations_[chain].slot, fill);
  }
  void write_field(int chain, int64_t offset, std::span<const std::byte> bytes) override {
    ensemble_of(chain).write_field(locations_[chain].slot, offset, bytes);
  }
  void read_field(int chain, int64_t offset, std::span<std::byte> bytes) const override {
    ensemble_of(chain).read_field(locations_[chain].slot, offset, bytes);
  }

  // The fields stay where they are, and the chains' parameters are swapped instead.
  void swap_fields(std::span<const std::array<int, 2>> pairs) override {
    std::set<size_t> changed;
    for (const auto& [one, other] : pairs) {
      std::swap(locations_[one], locations_[other]);
      for (const int chain : {one, other}) {
        parts_[locations_[chain].part].chains[locations_[chain].slot] = chain;
        changed.insert(locations_[chain].part);
      }
    }
    for (const size_t part : changed) parts_[part].ensemble->set_chains(chains_in(parts_[part]));
  }

  void undo_steps(std::span<const int> chains) override {
    std::vector<std::vector<int>> slots(parts_.size());
    for (const int chain : chains) slots[locations_[chain].part].push_back(locations_[chain].slot);
    for (size_t part = 0; part < parts_.size(); ++part) {
      if (!slots[part].empty()) parts_[part].ensemble->undo_steps(slots[part]);
    }
  }

  void start_rows(const RowRequest& request) override {
    // A chain that moved could not have its last steps undone.
    if (request.interval > 0 || !shape_.weighted) {
      add_new_helpers();
      balance();
      release_spare_helpers();
    }
    for (const Part& part : parts_) {
      if (part.remote() != nullptr) part.remote()->start_rows(request);
    }
  }

  Samples finish_rows(const RowRequest& request) override {
    const size_t sums = request.measured ? shape_.sums.size() : 0;
    const size_t count = request.rows * chains_.size();
    Samples all{std::vector<double>(count * sums), std::vector<Accepted>(count)};
    for (const Part& part : parts_) {
      if (!part.ensemble) continue;
      const Samples some = part.remote() != nullptr ? part.remote()->finish_rows(request)
                                                    : request.run_on(*part.ensemble);
      for (size_t from = 0; from < some.accepted.size(); ++from) {
        const size_t row = from / part.chains.size();
        const size_t to = row * chains_.size() + part.chains[from % part.chains.size()];
        all.accepted[to] = some.accepted[from];
        std::copy_n(some.sums.data() + from * sums, sums, all.sums.data() + to * sums);
      }
    }
    return all;
  }

 private:
  // One rank's chains, in the order of its ensemble's slots.
  struct Part {
    int rank;
    std::vector<int> chains{};
    std::unique_ptr<Ensemble> ensemble{};  // null while it has no chain
    size_t capacity = SIZE_MAX;            // an ensemble cannot grow past its first size

    [[nodiscard]] ParallelEnsemble* remote() const {
      return dynamic_cast<ParallelEnsemble*>(ensemble.get());
    }
  };
  struct Location {
    size_t part;
    int slot;
  };

  [[nodiscard]] Ensemble& ensemble_of(int chain) const {
    return *parts_[locations_[chain].part].ensemble;
  }

  [[nodiscard]] std::vector<Chain> chains_in(const Part& part) const {
    std::vector<Chain> chains;
    chains.reserve(part.chains.size());
    for (const int chain : part.chains) chains.push_back(chains_[chain]);
    return chains;
  }

  void find_locations() {
    locations_.resize(chains_.size());
    for (size_t part = 0; part < parts_.size(); ++part) {
      const std::vector<int>& chains = parts_[part].chains;
      for (int slot = 0; slot < std::ssize(chains); ++slot) locations_[chains[slot]] = {part, slot};
    }
  }

  void add_new_helpers() {
    for (size_t number = parts_.size() - 1; number < group_.helpers_.size(); ++number)
      parts_.push_back({group_.helpers_[number]});
  }

  // A helper without chains goes back to the dispatcher if the job has fewer chains than ranks.
  void release_spare_helpers() {
    if (group_.placement_.takes_all_ranks) return;
    for (size_t number = parts_.size() - 1; number > 0; --number) {
      if (!parts_[number].chains.empty() || group_.ranks() <= group_.chains_left) continue;
      std::erase(group_.helpers_, parts_[number].rank);
      release_helper(group_.messenger_, parts_[number].rank);
      parts_.erase(parts_.begin() + static_cast<int64_t>(number));
      find_locations();
    }
  }

  // Gives the part's ensemble as many slots as it has chains, and their parameters.
  void resize_ensemble(Part& part) {
    if (part.chains.empty()) {
      part = {part.rank};
    } else if (part.ensemble) {
      std::vector<int> slots(part.chains.size());
      std::iota(slots.begin(), slots.end(), 0);
      part.ensemble->keep(slots);
      part.ensemble->set_chains(chains_in(part));
    } else {
      part.capacity = part.chains.size();
      part.ensemble = &part == parts_.data()
                          ? group_.backend_.create(shape_, chains_in(part))
                          : remote_ensemble(group_.messenger_, {part.rank}, group_.backend_, shape_,
                                            chains_in(part));
    }
  }

  // Moves chains from the end of the fullest part to the end of the emptiest that has room, until
  // they differ by one at most. No part both gives and takes, so no field is overwritten unread.
  void balance() {
    std::vector<int> moved;
    std::set<Part*> sources;
    std::set<Part*> targets;
    while (true) {
      Part* fullest = parts_.data();
      Part* emptiest = nullptr;
      for (Part& part : parts_) {
        const size_t size = part.chains.size();
        if (size > fullest->chains.size()) fullest = &part;
        if (size < part.capacity && (emptiest == nullptr || size < emptiest->chains.size()))
          emptiest = &part;
      }
      if (emptiest == nullptr || fullest->chains.size() < emptiest->chains.size() + 2) break;
      emptiest->chains.push_back(moved.emplace_back(fullest->chains.back()));
      fullest->chains.pop_back();
      sources.insert(fullest);
      targets.insert(emptiest);
    }
    if (moved.empty()) return;
    const std::vector<Location> before = locations_;
    find_locations();
    for (Part* part : targets) resize_ensemble(*part);
    for (const int chain : moved) {
      for_each_piece(shape_, [&](int64_t offset, std::span<std::byte> bytes) {
        parts_[before[chain].part].ensemble->read_field(before[chain].slot, offset, bytes);
        write_field(chain, offset, bytes);
      });
    }
    for (Part* part : sources) resize_ensemble(*part);
  }

  const WorkGroup& group_;
  Shape shape_;
  std::vector<Chain> chains_;
  std::vector<Part> parts_;          // the leader's comes first
  std::vector<Location> locations_;  // by chain
};

std::unique_ptr<Ensemble> WorkGroup::create(const Shape& shape,
                                            std::span<const Chain> chains) const {
  if (!splits(shape)) return std::make_unique<SpreadEnsemble>(*this, shape, chains);
  return remote_ensemble(messenger_, helpers_, backend_, shape, chains, placement_.split);
}

}  // namespace phisweep
