// A checkpoint gives back what was written, or throws DamagedFile if any byte of it has changed.
#include "storage/checkpoint.hpp"

#include "support.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace phisweep;
  fuzz::Choices choices(data, size);
  const fs::path path = fuzz::scratch() / "checkpoint";
  constexpr int most_replicas = 6;
  const Shape shape{{Lattice({1 + choices.below(8)}, 1)}};
  const int64_t field_bytes = shape.field_bytes();
  const int64_t bin_width = choices.below(3);
  const uint64_t log_bytes = choices.take<uint8_t>();
  PointState state{};
  state.chains.resize(1 + choices.below(most_replicas));
  state.open_bins.assign(state.chains.size() * bin_width, 0.5);
  for (ChainState& chain : state.chains) {
    chain.position = {choices.take<uint8_t>(), choices.take<uint8_t>() % 4U};
    chain.field_dropped = choices.below(2);
  }
  {
    AtomicFile file(path);
    Checkpoint::write(file, state, log_bytes, shape, [](int replica, int64_t, auto bytes) {
      std::ranges::fill(bytes, static_cast<std::byte>(replica));
    });
    file.commit(AtomicFile::Durability::survives_kill);
  }
  const fuzz::Damage damage = fuzz::damage(path, choices);

  try {
    const Checkpoint found(path, most_replicas, shape, bin_width);
    found.verify();
    if (damage == fuzz::Damage::may_be_hidden) return 0;
    fuzz::require(damage == fuzz::Damage::none, "damage is detected");
    fuzz::require(found.log_bytes == log_bytes && found.state.open_bins == state.open_bins &&
                      std::ranges::equal(std::as_bytes(std::span(found.state.chains)),
                                         std::as_bytes(std::span(state.chains))),
                  "the state is read as it was written");
    for (int replica = 0; replica < static_cast<int>(state.chains.size()); ++replica) {
      if (!state.chains[replica].has_field()) continue;
      std::byte last{};
      found.read_field(replica, field_bytes - 1, {&last, 1});
      fuzz::require(static_cast<int>(last) == replica, "each chain gets its own field");
    }
  } catch (const std::runtime_error&) {  // An edit of the format looks like a later version.
    fuzz::require(damage != fuzz::Damage::none, "a whole checkpoint is read");
  }
  return 0;
}
