#include "row_plan.cuh"

#include <numeric>

namespace phisweep::gpu {

void RowPlan::count_visits(const RowTable& table, int most_warps) {
  std::vector<int> needed(rows.colours);
  for (int list = 0; list < rows.slabs * rows.colours; ++list) {
    const int count = table.colour_starts[list + 1] - table.colour_starts[list];
    int& visits = needed[list % rows.colours];
    visits = std::max(visits, ceil_div(count, rows.rows_in_warp));
  }
  // All warps get about as many rows.
  const int most = std::ranges::max(needed);
  if (most_warps > 0) warps = ceil_div(most, ceil_div(most, most_warps));
  const int turn = std::max(warps, 1);
  for (int colour = 0; colour < rows.colours; ++colour)
    rows.first_visit[colour + 1] = rows.first_visit[colour] + ceil_div(needed[colour], turn) * turn;
}

RowPlan::RowPlan(const RowOrder& order, const Shape& shape, const RowTable& table, int width,
                 int most_warps)
    : rows{order.layout,
           width,
           order.layout.lanes / width,
           warp_lanes / (order.layout.lanes / width),
           order.colours(),
           static_cast<int>(table.slabs.size()),
           0,
           0,
           {},
           nullptr,
           nullptr,
           nullptr,
           nullptr} {
  count_visits(table, most_warps);
  const RowLayout& layout = order.layout;
  const int size = RowEntry::size(shape.stencil());
  const auto start = [&](int slab, int colour) {
    return table.colour_starts[slab * rows.colours + colour];
  };
  std::vector<int> numbers(table.colour_starts.back());
  std::iota(numbers.begin(), numbers.end(), 0);
  // Rows near a boundary take longer, so they share warps, and those that start first. In global
  // memory the rows go in bands along y, so that a block's rows form a compact patch.
  const auto rank_of = [&](int number) {
    const int y = table.entries[number * size + RowEntry::own] % shape.lattice().side[1];
    return std::pair(is_on_chip() ? 0 : y / 20, table.kinds[number] == 0);
  };
  for (int list = 0; list < rows.slabs * rows.colours; ++list)
    std::ranges::stable_sort(numbers.data() + table.colour_starts[list],
                             numbers.data() + table.colour_starts[list + 1], {}, rank_of);
  std::vector<uint16_t> padded;
  std::vector<uint8_t> kinds;
  std::vector<int> arriving(rows.slabs * rows.colours);
  for (int slab = 0; slab < rows.slabs; ++slab) {
    for (int colour = 0; colour < rows.colours; ++colour) {
      const int end = start(slab, colour + 1);
      for (int slot = 0; slot < visits_of(colour) * rows.rows_in_warp; ++slot) {
        // An unused slot repeats the last row, so that it reads nothing that another warp writes.
        const int number = start(slab, colour) + slot;
        const int taken = numbers[std::max(std::min(number, end - 1), 0)];
        const uint16_t* given = &table.entries[taken * size];
        kinds.push_back(table.kinds[taken]);
        for (int field = 0; field < size; ++field) {
          const bool scaled =
              is_on_chip() && field != RowEntry::position && given[field] != RowEntry::none;
          padded.push_back(field == RowEntry::position && number >= end
                               ? RowEntry::none
                               : given[field] * (scaled ? layout.groups / width : 1));
        }
        for (const int side : {-1, 1}) {
          const int field = side < 0 ? RowEntry::copy_below : RowEntry::copy_above;
          if (number < end && given[field] != RowEntry::none)
            arriving[(slab + rows.slabs + side) % rows.slabs * rows.colours + colour] +=
                layout.groups;
        }
      }
    }
  }
  const auto upload = [](auto& array, const auto& values) {
    array.reserve(values.size());
    array.write(0, values);
    return array.data();
  };
  rows.halo_rows = table.halo_rows;
  rows.held_rows =
      std::ranges::max(table.slabs, {}, &RowTable::Slab::rows).rows + 2 * table.halo_rows;
  rows.entries = reinterpret_cast<const uint4*>(upload(entries_, padded));
  rows.kinds = upload(kinds_, kinds);
  rows.arriving_groups = upload(arriving_groups_, arriving);
  rows.slab_rows = upload(slabs_, table.slabs);
}

}  // namespace phisweep::gpu
