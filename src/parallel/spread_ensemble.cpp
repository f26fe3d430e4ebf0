#include "parallel/spread_ensemble.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "storage/field_source.hpp"

namespace phisweep {

SpreadEnsemble::SpreadEnsemble(const WorkGroup& group, const Shape& shape,
                               std::span<const Chain> chains)
    : group_(group), shape_(shape), chains_(chains.begin(), chains.end()) {
  parts_.push_back({group.messenger.communicator.rank});
  enlist_helpers();
  for (size_t chain = 0; chain < chains.size(); ++chain) {
    parts_[chain * parts_.size() / chains.size()].chains.push_back(static_cast<int>(chain));
  }
  std::for_each(parts_.rbegin(), parts_.rend(), [this](auto& part) { fit_ensemble(part); });
  find_locations();
}

std::vector<Chain> SpreadEnsemble::chains_in(const Part& part) const {
  std::vector<Chain> chains;
  chains.reserve(part.chains.size());
  for (const int chain : part.chains) chains.push_back(chains_[chain]);
  return chains;
}

void SpreadEnsemble::enlist_helpers() {
  for (size_t number = parts_.size() - 1; number < group_.helpers().size(); ++number) {
    parts_.push_back({group_.helpers()[number]});
  }
}

void SpreadEnsemble::release_spare_helpers() {
  for (size_t number = parts_.size() - 1; number > 0; --number) {
    if (!parts_[number].chains.empty() || !group_.release_if_spare(parts_[number].rank)) continue;
    parts_.erase(parts_.begin() + static_cast<int64_t>(number));
    find_locations();
  }
}

void SpreadEnsemble::fit_ensemble(Part& part) {
  if (part.chains.empty()) {
    part = {part.rank};
  } else if (part.ensemble) {
    std::vector<int> slots(part.chains.size());
    std::iota(slots.begin(), slots.end(), 0);
    part.ensemble->keep(slots);
    part.ensemble->set_chains(chains_in(part));
  } else {
    part.room = part.chains.size();
    part.ensemble = &part == parts_.data()
                        ? group_.backend.create(shape_, chains_in(part))
                        : std::make_unique<RemoteEnsemble>(group_.messenger, part.rank, shape_,
                                                           std::nullopt, chains_in(part));
  }
}

void SpreadEnsemble::find_locations() {
  locations_.resize(chains_.size());
  for (size_t part = 0; part < parts_.size(); ++part) {
    const std::vector<int>& chains = parts_[part].chains;
    for (int slot = 0; slot < std::ssize(chains); ++slot) locations_[chains[slot]] = {part, slot};
  }
}

// Chains go from the end of the fullest part to the end of the lightest that has room, so no part
// both gives and takes.
void SpreadEnsemble::balance() {
  std::vector<int> moved;
  std::set<Part*> givers;
  std::set<Part*> takers;
  while (true) {
    Part* fullest = parts_.data();
    Part* lightest = nullptr;
    for (Part& part : parts_) {
      if (part.chains.size() > fullest->chains.size()) fullest = &part;
      if (part.chains.size() < part.room &&
          (lightest == nullptr || part.chains.size() < lightest->chains.size()))
        lightest = &part;
    }
    if (lightest == nullptr || fullest->chains.size() < lightest->chains.size() + 2) break;
    lightest->chains.push_back(moved.emplace_back(fullest->chains.back()));
    fullest->chains.pop_back();
    givers.insert(fullest);
    takers.insert(lightest);
  }
  if (moved.empty()) return;
  const std::vector<Location> before = locations_;
  find_locations();
  for (Part* part : takers) fit_ensemble(*part);
  for (const int chain : moved) {
    for_each_piece(shape_, [&](int64_t offset, std::span<std::byte> bytes) {
      parts_[before[chain].part].ensemble->read_field(before[chain].slot, offset, bytes);
      write_field(chain, offset, bytes);
    });
  }
  for (Part* part : givers) fit_ensemble(*part);
}

void SpreadEnsemble::set_chains(std::span<const Chain> chains) {
  chains_.assign(chains.begin(), chains.end());
  for (const Part& part : parts_) {
    if (part.ensemble) part.ensemble->set_chains(chains_in(part));
  }
}

void SpreadEnsemble::keep(std::span<const int> chains) {
  std::vector<int> new_number(chains_.size(), -1);
  for (int number = 0; number < std::ssize(chains); ++number) new_number[chains[number]] = number;
  for (Part& part : parts_) {
    std::vector<int> slots;
    std::vector<int> staying;
    for (int slot = 0; slot < std::ssize(part.chains); ++slot) {
      if (new_number[part.chains[slot]] < 0) continue;
      slots.push_back(slot);
      staying.push_back(new_number[part.chains[slot]]);
    }
    part.chains = std::move(staying);
    part.chains.empty() ? fit_ensemble(part) : part.ensemble->keep(slots);
  }
  chains_.resize(chains.size());
  find_locations();
}

void SpreadEnsemble::fill(int chain, const Fill& fill) {
  parts_[locations_[chain].part].ensemble->fill(locations_[chain].slot, fill);
}

void SpreadEnsemble::write_field(int chain, int64_t offset, std::span<const std::byte> bytes) {
  parts_[locations_[chain].part].ensemble->write_field(locations_[chain].slot, offset, bytes);
}

void SpreadEnsemble::read_field(int chain, int64_t offset, std::span<std::byte> bytes) const {
  std::unique_lock turn(reading_, std::defer_lock);
  if (locations_[chain].part > 0) turn.lock();
  parts_[locations_[chain].part].ensemble->read_field(locations_[chain].slot, offset, bytes);
}

// The fields stay where they are, and the chains change seats.
void SpreadEnsemble::swap_fields(std::span<const std::array<int, 2>> pairs) {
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

template <class Begin, class Own>
Samples SpreadEnsemble::on_all_ranks(int rows, size_t sums_in_frame, const Begin& begin,
                                     const Own& own) {
  enlist_helpers();
  balance();
  release_spare_helpers();
  const auto remote = [](const Part& part) {
    return dynamic_cast<RemoteEnsemble*>(part.ensemble.get());
  };
  for (const Part& part : parts_) {
    if (remote(part) != nullptr) begin(*remote(part));
  }
  Samples all{std::vector<double>(rows * chains_.size() * sums_in_frame),
              std::vector<Accepted>(rows * chains_.size())};
  for (const Part& part : parts_) {
    if (!part.ensemble) continue;
    const Samples some = remote(part) != nullptr ? remote(part)->end_sample() : own(*part.ensemble);
    for (size_t frame = 0; frame < some.accepted.size(); ++frame) {
      const size_t place =
          frame / part.chains.size() * chains_.size() + part.chains[frame % part.chains.size()];
      all.accepted[place] = some.accepted[frame];
      std::copy_n(some.sums.data() + frame * sums_in_frame, sums_in_frame,
                  all.sums.data() + place * sums_in_frame);
    }
  }
  return all;
}

Samples SpreadEnsemble::sample(uint64_t steps_done, int rows, uint64_t interval) {
  return on_all_ranks(
      rows, shape_.sums.size(),
      [&](RemoteEnsemble& helper) { helper.begin_sample(steps_done, rows, interval); },
      [&](Ensemble& own) { return own.sample(steps_done, rows, interval); });
}

Samples SpreadEnsemble::advance(uint64_t steps_done, uint64_t steps) {
  return on_all_ranks(
      1, 0, [&](RemoteEnsemble& helper) { helper.begin_advance(steps_done, steps); },
      [&](Ensemble& own) { return own.advance(steps_done, steps); });
}

}  // namespace phisweep
