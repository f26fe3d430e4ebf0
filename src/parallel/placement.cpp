#include "parallel/placement.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <map>

#include "driver/fit.hpp"

namespace phisweep {
namespace {

int64_t split_bytes(const Point& point, const Split& split) {
  const int64_t before =
      point.start.before ? subdomain_bytes(point.start.before->shape, split, 1) : 0;
  return std::max(subdomain_bytes(point.shape, split, point.rung.count), before) +
         sample_buffer_bytes;
}

std::string sides_text(const Point& point) {
  return fmt::format("[{}]", fmt::join(point.lattice().sides(), ", "));
}

}  // namespace

Resources resources_of(const Backend& backend, Communicator& communicator, const Split& asked) {
  // A barrier: ranks may share memory, so all must have started before any measures what is free.
  collectively(communicator, [] {});
  Message own;
  collectively(communicator,
               [&] { own = Message::of(backend.memory_name(), backend.free_bytes()); });
  std::map<std::string, std::vector<int64_t>> by_memory;
  for (Message& message : gather(communicator, own)) {
    auto& sharers = by_memory[message.take<std::string>()];
    sharers.push_back(message.take<int64_t>());
  }
  int64_t bytes = INT64_MAX;
  for (const auto& [name, seen] : by_memory) {
    bytes = std::min(bytes, *std::min_element(seen.begin(), seen.end()) / std::ssize(seen));
  }
  return {communicator.ranks, broadcast(communicator, Message::of(bytes)).take<int64_t>(),
          backend.name(), asked};
}

Placement place(const Point& point, const Resources& resources) {
  const std::optional<Split> asked =
      resources.asked.count() > 1 ? granted_split(point.shape, resources.asked) : std::nullopt;
  const int64_t unsplit = least_bytes(point, ceil_div(point.rung.count, resources.ranks));
  if (!asked && unsplit <= resources.bytes) {
    return {std::nullopt, least_bytes(point, point.rung.count) > resources.bytes};
  }
  const std::optional<Split> split = asked ? asked : best_split(point.shape, resources.ranks);
  if (resources.ranks == 1 || !split)
    refuse_as_too_large(point, unsplit, resources.device, resources.bytes);
  if (!point.unsplittable.empty()) {
    throw InputError(fmt::format(
        "{} cannot run on a split lattice; remove it, or {}", point.unsplittable,
        asked ? "leave out --split"
              : fmt::format("use a lattice smaller than {}, which does not fit on one rank",
                            sides_text(point))));
  }
  if (const int64_t needed = split_bytes(point, *split); needed > resources.bytes) {
    throw InputError(
        fmt::format("lattice.size: split {}, {} needs {:.3g} GB on a rank, and {} has {:.3g} GB "
                    "free for it; use more devices, or a smaller lattice",
                    split_text(split->ranks, point.lattice().dimensions), sides_text(point),
                    static_cast<double>(needed) / 1e9, resources.device,
                    static_cast<double>(resources.bytes) / 1e9));
  }
  return {split, true};
}

void require_fit(const Run& run, const Resources& resources) {
  bool suits_any = resources.asked.count() == 1;
  const Point* largest = nullptr;
  for (const Point& point : run.points) {
    place(point, resources);
    suits_any |= can_split(point.shape, resources.asked);
    if (largest == nullptr || point.lattice().volume > largest->lattice().volume) largest = &point;
  }
  if (suits_any || largest == nullptr) return;
  throw InputError(fmt::format(
      "--split: ranks take whole tiles, so {} can be split at most {}; give a smaller grid, or "
      "leave it out to share the chains among the ranks",
      sides_text(*largest), split_text(most_ranks(largest->shape), largest->lattice().dimensions)));
}

Split parse_split(const std::string& text) {
  Split split;
  const char* at = text.data();
  const char* const end = at + text.size();
  for (int& count : split.ranks) {
    const auto [next, error] = std::from_chars(at, end, count);
    if (error != std::errc() || count < 1 || count > 1 << 15) break;
    if (next == end) return split;
    if (*next != 'x' && *next != 'X') break;
    at = next + 1;
  }
  throw InputError(fmt::format(
      "--split: expected the ranks along x, y, z and w, as 2x2x1, and not \"{:.40}\"", text));
}

std::string split_text(const Coordinates& ranks, int dimensions) {
  return fmt::format("{}", fmt::join(ranks.begin(), ranks.begin() + dimensions, "x"));
}

}  // namespace phisweep
