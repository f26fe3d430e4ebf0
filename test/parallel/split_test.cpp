// Subdomains, send lists and transfers, with threads for ranks.
#include <numeric>

#include "diagnostics/selftest.hpp"
#include "parallel/placement.hpp"
#include "parallel/transfer.hpp"
#include "support.hpp"

using namespace phisweep;
using namespace support;

namespace {

// One rank's subdomain of doubles, with the halo lists of all tiles.
struct HaloFixture {
  HaloFixture(const Point& point, const Split& split, Communicator& communicator)
      : grid(point.shape, split),
        layout(grid.layout_of(communicator.rank)),
        subdomain(cpu_backend(1)->create_block({point.shape, layout, {}, 1})),
        buffers{*subdomain, communicator, sizeof(double)},
        lists(halo_lists(
            grid, communicator.rank, point.shape.stencil(),
            SweepOrder(point.lattice(), point.shape.stencil(), point.shape.precision).tiles())) {}

  // A site's distance from the subdomain, summed over the axes.
  [[nodiscard]] int depth_of(int64_t site) const {
    const Coordinates x = layout.padded.coordinates(site);
    int depth = 0;
    for (int axis = 0; axis < max_dimensions; ++axis) {
      const int beyond = x[axis] - layout.box.extent[axis];
      if (beyond >= 0) depth += std::min(beyond + 1, layout.padded.side[axis] - x[axis]);
    }
    return depth;
  }

  template <class ValueAt>
  [[nodiscard]] std::vector<double> array_of(const ValueAt& value_at) const {
    std::vector<double> values(layout.padded.values());
    for (int64_t index = 0; index < std::ssize(values); ++index) {
      values[index] = value_at(index % layout.padded.volume, index / layout.padded.volume);
    }
    return values;
  }

  void run(Transfer transfer, std::vector<double>& from, std::vector<double>& to) const {
    transfer.run(reinterpret_cast<std::byte*>(from.data()), reinterpret_cast<std::byte*>(to.data()),
                 layout.padded.components);
  }

  ProcessGrid grid;
  SubdomainLayout layout;
  std::unique_ptr<Subdomain> subdomain;
  TransferBuffers buffers;
  SendLists lists;
};

// In chain version 1 even these small lattices have tiles, and so can be cut along x.
template <class Check>
void for_each_halo_case(const Check& check) {
  for (const auto& [size, grid] : {std::pair{"[40,50,35]", "1x1x1"},
                                   {"[40,50,35]", "2x2x2"},
                                   {"[70,50,35]", "3x1x2"},
                                   {"[300,130]", "2x3"},
                                   {"[40001]", "5"},
                                   {"[17,14,13,11]", "2x1x2x3"}}) {
    for (const char* lambda : {"lambda=0", "lambda=1"}) {
      for (const bool everywhere : {false, true}) {
        BOOST_TEST_CONTEXT(size << " " << grid << " " << lambda << " " << everywhere) {
          check(small_point({std::string("size=") + size, lambda, "components=2",
                             "precision=float64", "chain_version=1"}),
                Split{parse_split(grid).ranks, everywhere});
        }
      }
    }
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(parallel)

BOOST_AUTO_TEST_CASE(an_exchange_fills_exactly_the_ghosts_that_the_stencil_reaches) {
  for_each_halo_case([](const Point& point, const Split& split) {
    std::vector<int> right(split.count());
    run_as_threads(static_cast<int>(split.count()), [&](Communicator& communicator) {
      HaloFixture own(point, split, communicator);
      const auto up_to = [&](int depth) {
        return own.array_of([&](int64_t site, int64_t component) {
          const int64_t index = component * point.lattice().volume + own.layout.site_in_whole(site);
          return own.depth_of(site) <= depth ? static_cast<double>(index) : -1;
        });
      };
      std::vector<double> field = up_to(0);
      own.run(Transfer(own.buffers, own.lists), field, field);
      right[communicator.rank] = static_cast<int>(field == up_to(point.shape.stencil().reach()));
    });
    BOOST_TEST(std::count(right.begin(), right.end(), 1) == split.count());
  });
}

// Whole numbers make both products exact.
BOOST_AUTO_TEST_CASE(the_reverse_exchange_is_the_adjoint_of_the_forward_one) {
  for_each_halo_case([](const Point& point, const Split& split) {
    std::vector<double> forward(split.count());
    std::vector<double> reverse(split.count());
    run_as_threads(static_cast<int>(split.count()), [&](Communicator& communicator) {
      HaloFixture own(point, split, communicator);
      std::mt19937 random(communicator.rank);
      const auto noise = [&](int64_t, int64_t) { return static_cast<double>(1 + random() % 1000); };
      std::vector<double> u = own.array_of(noise);
      std::vector<double> v = own.array_of(noise);
      std::vector<double> forward_u(u.size());
      std::vector<double> reverse_v(u.size());
      own.run(Transfer(own.buffers, own.lists), u, forward_u);
      own.run(Transfer::reversed(own.buffers, own.lists, PatchCopy::add), v, reverse_v);
      forward[communicator.rank] = std::inner_product(v.begin(), v.end(), forward_u.begin(), 0.0);
      reverse[communicator.rank] = std::inner_product(u.begin(), u.end(), reverse_v.begin(), 0.0);
    });
    const double product = std::accumulate(forward.begin(), forward.end(), 0.0);
    BOOST_TEST(product == std::accumulate(reverse.begin(), reverse.end(), 0.0));
    BOOST_TEST((product > 0) == (split.count() > 1 || split.ghosts_everywhere));
  });
}

BOOST_AUTO_TEST_CASE(a_split_lattice_has_the_fields_and_sums_of_a_whole_one) {
  const auto cpu = cpu_backend(1);
  for (const SplitCase& each : split_cases(false)) {
    BOOST_TEST(difference_when_split(each, *cpu, *cpu) == "", each.point.settings);
  }
}

BOOST_AUTO_TEST_CASE(the_chosen_grid_cuts_x_last_and_may_be_odd) {
  const auto chosen = [](const char* size, int ranks) {
    const std::optional<Split> split = best_split(small_point({size}).shape, ranks);
    return split ? split_text(split->ranks, 3) : "none";
  };
  BOOST_TEST(chosen("size=[1024,1024,1024]", 2) == "1x1x2");
  BOOST_TEST(chosen("size=[4096,4096,4096]", 8) == "1x2x4");
  BOOST_TEST(chosen("size=[4096,64,64]", 7) == "7x1x1");
  BOOST_TEST(chosen("size=[64,64,64]", 7) == "1x1x7");
  BOOST_TEST(chosen("size=[64,64,64]", 37) == "none");
}

BOOST_AUTO_TEST_SUITE_END()
