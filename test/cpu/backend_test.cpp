// The CPU back end against plain loops, and against itself.
#include <complex>

#include "diagnostics/selftest.hpp"
#include "observables/series_row.hpp"
#include "phisweep/detail/chain/regions.hpp"
#include "support.hpp"

using namespace phisweep;
using namespace support;

namespace {

std::unique_ptr<Ensemble> ensemble_with(const Point& point, const Chain& chain,
                                        const reference::Field& phi) {
  auto ensemble = cpu_backend()->create(point.shape, {&chain, 1});
  ensemble->write_field(0, 0, std::as_bytes(std::span(phi.values)));
  return ensemble;
}

// One cell at a time, straight in the field, with no buffer or vector.
void plain_step(const Point& point, const Chain& chain, std::vector<double>& field) {
  const Lattice& lattice = point.lattice();
  const SweepOrder order(lattice, point.shape.stencil(), Precision::float64);
  const ChainConstants<double> constants(chain, lattice);
  const auto sweep = [&](const Pass& pass, int tile, int component) {
    const TileInField<double> region{
        point.shape.stencil(), constants.couplings, lattice,
        order.tiles()[tile],   component,           &field[component * lattice.volume]};
    std::vector<HybridTaus<1>> streams;
    streams.reserve(region.cells());
    for (int cell = 0; cell < region.cells(); ++cell) {
      streams.emplace_back(StreamOrigin{
          chain.key, counter_at(uint64_t{max_cells} * tile + cell, pass, component), 1});
    }
    for (int round = 0; round < region.rounds() * constants.sweeps_in(pass, false); ++round) {
      for (int cell = 0; cell < region.cells(); ++cell) {
        CellGroup<TileInField<double>, 1>(region, cell, 1).update(region, round, [&](auto& site) {
          return pass.purpose == Purpose::metropolis ? constants.metropolis()(site, streams[cell])
                                                     : constants.reflection()(site, streams[cell]);
        });
      }
    }
  };
  for_each_phase(order, chain.update, 0, [&](const Pass& pass, int phase) {
    for (int tile = order.first_tile(phase); tile < order.first_tile(phase + 1); ++tile) {
      for (int component = 0; component < lattice.components; ++component)
        sweep(pass, tile, component);
    }
  });
}

std::vector<double> plain_row(const Point& point, const reference::Field& phi) {
  const double volume = phi.volume();
  const reference::Couplings couplings = couplings_of(point.action);
  const reference::Terms terms = reference::terms(phi);
  std::vector<double> row{reference::hamiltonian(couplings, phi) / volume, terms.phi2 / volume,
                          terms.phi4 / volume, terms.gradient2 / volume, terms.laplacian2 / volume};
  const auto wave = [&](int component, int axis, int number) {
    std::complex<double> sum;
    for (int site = 0; site < phi.volume(); ++site) {
      const double turns =
          1.0 * number * reference::coordinate(phi.sides, site, axis) / phi.sides[axis];
      sum += phi.at(site, component) * std::polar(1.0, 2 * std::numbers::pi * turns);
    }
    return sum;
  };
  double m2 = 0;
  for (int component = 0; component < phi.components; ++component) {
    m2 += std::pow(row.emplace_back(wave(component, 0, 0).real() / volume), 2);
  }
  // phi . dH/dphi is the derivative of H(s phi) at s = 1; five points give it exactly for a
  // quartic.
  const auto scaled = [&](double factor) {
    reference::Field copy = phi;
    for (double& value : copy.values) value *= factor;
    return reference::hamiltonian(couplings, copy);
  };
  const double slope = (8 * (scaled(1.5) - scaled(0.5)) - (scaled(2) - scaled(0))) / 6;
  row.insert(row.end(), {std::sqrt(m2), m2, m2 * m2,
                         slope / (volume * phi.components * point.action.temperature)});
  for (int axis = 0; axis < phi.dimensions(); ++axis) {
    double power = 0;
    for (int c = 0; c < phi.components; ++c) power += std::norm(wave(c, axis, 1)) / volume;
    row.push_back(power);
  }

  std::vector<double> slice_columns;
  for (int axis = 0; axis < phi.dimensions(); ++axis) {
    const int side = phi.sides[axis];
    std::vector<std::vector<double>> means(phi.components, std::vector<double>(side));
    for (int index = 0; index < std::ssize(phi.values); ++index) {
      means[index / phi.volume()][reference::coordinate(phi.sides, index % phi.volume(), axis)] +=
          phi.values[index] * side / volume;
    }
    for (int r = 0; r <= side / 2; ++r) {
      double sites = 0;
      double slices = 0;
      for (int c = 0; c < phi.components; ++c) {
        for (int site = 0; site < phi.volume(); ++site) {
          sites += phi.at(site, c) * phi.at(reference::moved(phi.sides, site, axis, r), c) / volume;
        }
        for (int x = 0; x < side; ++x) slices += means[c][x] * means[c][(x + r) % side] / side;
      }
      row.push_back(sites);
      slice_columns.push_back(volume / side * slices);
    }
  }
  row.insert(row.end(), slice_columns.begin(), slice_columns.end());
  return row;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(cpu)

BOOST_AUTO_TEST_CASE(buffered_vector_sweeps_equal_plain_ones) {
  std::mt19937 random(1);
  for (const std::vector<int>& sides : std::vector<std::vector<int>>{
           {9001}, {150, 70}, {37, 18, 19}, {32, 32, 16}, {3, 2, 2000}, {17, 9, 10, 7}}) {
    for (const char* lambda : {"lambda=0", "lambda=0.5"}) {
      const Point point = small_point(
          {size_setting(sides), "components=2", "precision=float64", lambda, "chain_version=1"});
      const Chain chain{point.action, {3, 2, 0.7, 2}, {11, 12}};
      reference::Field phi = random_field(point.lattice(), random);
      const auto ensemble = ensemble_with(point, chain, phi);
      ensemble->sample(0, 1, 1);
      std::vector<double> found(phi.values.size());
      ensemble->read_field(0, 0, std::as_writable_bytes(std::span(found)));
      plain_step(point, chain, phi.values);
      BOOST_TEST((found == phi.values), size_setting(sides) << ' ' << lambda);
    }
  }
}

BOOST_AUTO_TEST_CASE(every_column_equals_its_definition) {
  std::mt19937 random(2);
  for (const std::vector<int>& sides : std::vector<std::vector<int>>{
           {2}, {601}, {3, 2}, {290, 37}, {5, 6, 7}, {33, 20, 18}, {4, 2, 3, 5}, {10, 11, 9, 8}}) {
    const Point point =
        small_point({size_setting(sides), "components=3", "precision=float64", "lambda=0.4",
                     "field=0.3", "stiffness=-0.8", "temperature=1.5",
                     R"(observables=["correlation", {"type": "modulation", "enabled": false}])"});
    const reference::Field phi = random_field(point.lattice(), random);
    const Samples samples =
        ensemble_with(point, {point.action, {.step = 1}, {}}, phi)->sample(0, 1, 0);
    std::vector<double> row;
    record_row(point, point.update, {}, {0, samples.sums.data()}, row);
    const std::vector<double> expected = plain_row(point, phi);
    BOOST_TEST_REQUIRE(row.size() == expected.size() + 2);
    BOOST_TEST_REQUIRE(std::ssize(row) == row_width(series_columns(point)));
    for (size_t place = 0; place < expected.size(); ++place) {
      BOOST_TEST(
          std::abs(row[place + 2] - expected[place]) < 1e-11 * (1 + std::abs(expected[place])),
          size_setting(sides) << " place " << place);
    }
  }
}

BOOST_AUTO_TEST_CASE(threads_change_no_bit) {
  for (const std::string& text : kernel_cases(false)) {
    BOOST_TEST(difference_between(point_of(text), *cpu_backend(3), *cpu_backend(1)) == "", text);
  }
}

BOOST_AUTO_TEST_CASE(a_hot_start_is_gaussian) {
  const Point point = small_point({"size=[500,500]", "components=2"});
  const Chain chain{point.action, {.step = 1}, {1, 2}};
  const auto ensemble = cpu_backend()->create(point.shape, {&chain, 1});
  ensemble->fill(0, {.deviation = 2});
  const std::vector<double> sums = ensemble->sample(0, 1, 0).sums;
  // |phi|^2/4 is chi-squared with two degrees of freedom, and neighbours are independent.
  expect_near({sums[SumsLayout::phi2] / 250000, 8.0 / 500}, 8, 0, "phi2");
  expect_near({sums[SumsLayout::phi4] / 250000, 16 * std::sqrt(320) / 500}, 128, 0, "phi4");
  expect_near({sums[SumsLayout::gradient2] / 250000, 16 * std::sqrt(5) / 500}, 32, 0, "gradient2");
}

BOOST_AUTO_TEST_SUITE_END()
