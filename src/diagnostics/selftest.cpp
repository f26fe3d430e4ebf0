#include "diagnostics/selftest.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "parallel/split_ensemble.hpp"
#include "phisweep/run.hpp"
#include "storage/stored_tables.hpp"

namespace phisweep {
namespace {

struct ShortRun {
  Samples samples;
  std::vector<std::byte> fields;

  [[nodiscard]] std::string difference_from(const ShortRun& other) const {
    if (fields != other.fields) return "the fields differ";
    const auto one = std::as_bytes(std::span(samples.sums));
    const auto two = std::as_bytes(std::span(other.samples.sums));
    if (!std::equal(one.begin(), one.end(), two.begin(), two.end())) return "the sums differ";
    return samples.accepted == other.samples.accepted ? "" : "the acceptances differ";
  }
};

// With a communicator, the lattice is split over its ranks.
ShortRun short_run(const Point& point, const Backend& backend, Communicator* ranks = nullptr,
                   const Split& split = {}) {
  std::vector<Chain> chains = chains_of(point, point.update);
  for (int replica = 0; replica < point.replicas; ++replica) {
    // Chains that share a launch may differ in their couplings and their mix.
    Chain& chain = chains[replica];
    chain.action.gamma += replica;
    chain.update.overrelaxation += replica % 2;
    chain.update.cluster *= replica % 2;
    chain.update.backward = point.shape.weighted && replica % 2 == 0;
  }
  const std::unique_ptr<Ensemble> ensemble =
      ranks == nullptr
          ? backend.create(point.shape, chains)
          : std::make_unique<SplitEnsemble>(point.shape, split, chains, backend, *ranks);
  const int64_t bytes = point.shape.field_bytes();
  std::vector<std::byte> fields(bytes * point.replicas);
  for (int replica = 0; replica < point.replicas; ++replica) {
    ensemble->fill(replica, point.start.fill(replica));
  }
  // The steps cross 2^32, where the random counter carries into its next word.
  constexpr uint64_t carry = uint64_t{1} << 32;
  const Samples unmeasured = ensemble->advance(carry - 2, 1);
  if (point.shape.weighted) ensemble->undo_steps(std::array{point.replicas - 1});
  Samples samples = ensemble->sample(carry - 1, 2, 1);
  samples.accepted.insert(samples.accepted.end(), unmeasured.accepted.begin(),
                          unmeasured.accepted.end());
  for (int replica = 0; replica < point.replicas; ++replica) {
    ensemble->read_field(replica, 0, std::span(fields).subspan(replica * bytes, bytes));
  }
  return {samples, fields};
}

// <phi(x) . phi(x + r e_x)> at gamma = 0, by summing over plane waves.
double free_correlation(const Point& point, int r) {
  const Lattice& lattice = point.lattice();
  double sum = 0;
  for (int64_t mode = 0; mode < lattice.volume; ++mode) {
    const Coordinates n = lattice.coordinates(mode);
    const auto angle = [&](int axis) {
      return 2 * std::numbers::pi * n[axis] / lattice.side[axis];
    };
    double k = 0;
    for (int axis = 0; axis < lattice.dimensions; ++axis) k += 2 - 2 * std::cos(angle(axis));
    sum += std::cos(angle(0) * r) / point.action.dispersion(k);
  }
  return sum * lattice.components / static_cast<double>(lattice.volume);
}

// The cases with and without couplings, each on a lattice that is not split.
std::vector<SplitCase> whole_cases(bool thorough, bool thorough_couplings) {
  std::vector<SplitCase> cases;
  for (const auto& texts : {kernel_cases(thorough), coupled_kernel_cases(thorough_couplings),
                            extended_kernel_cases(thorough), weighted_kernel_cases(thorough),
                            modulated_kernel_cases()}) {
    for (const std::string& text : texts) cases.push_back({parse_run(text).points[0], {}});
  }
  return cases;
}

Check agreement(const std::vector<SplitCase>& cases, const Backend& reference,
                const Backend& backend, const std::string& name) {
  for (const SplitCase& each : cases) {
    const std::string difference = each.split == Split{}
                                       ? difference_between(each.point, reference, backend)
                                       : difference_when_split(each, reference, backend);
    if (!difference.empty()) return {name, false, difference + " in " + each.point.settings};
  }
  return {name, true, fmt::format("{} cases, bit for bit", cases.size())};
}

Check exact_result(const std::string& lattice, double gamma, const std::string& update,
                   const Backend& backend) {
  const Point point = parse_run(fmt::format(R"({{"lattice": {},
    "action": {{"mass2": 1, "gamma": {}, "lambda": 0.3}}, "replicas": 4,
    "update": {{"{}": 1}}, "observables": ["correlation"],
    "schedule": {{"thermalisation": 200, "measurements": 500}}}})",
                                            lattice, gamma, update))
                          .points[0];
  const Summary summary = simulate(point, backend);
  const auto errors_off = [](const Estimate& estimate, double exact) {
    return std::abs(estimate.mean - exact) / estimate.error;
  };
  double worst = errors_off(summary.find("virial")->values[0], 1);
  const std::vector<Estimate>& correlation = summary.find("correlation_x")->values;
  for (int r = 0; gamma == 0 && r < static_cast<int>(correlation.size()); ++r) {
    worst = std::max(worst, errors_off(correlation[r], free_correlation(point, r)));
  }
  return {fmt::format("{}, {}, with {}, on {}", gamma == 0 ? "free-field G(r)" : "virial = 1",
                      fmt::join(point.lattice().sides(), "x"), update, backend.name()),
          worst < 4, fmt::format("within {:.1f} errors", worst)};
}

}  // namespace

std::string difference_between(const Point& point, const Backend& one, const Backend& other) {
  return short_run(point, one).difference_from(short_run(point, other));
}

std::string difference_when_split(const SplitCase& each, const Backend& whole, const Backend& split,
                                  const CommunicatorWrapper& through) {
  const TemporaryFolder folder;
  std::vector points{each.point};
  keep_tables_in(folder.path(), points);
  Point& point = points[0];
  const ShortRun expected = short_run(point, whole);
  if (point.couplings) point.couplings = left_on_disk(folder.path(), *point.couplings);
  std::string difference;
  run_as_threads(static_cast<int>(each.split.count()), [&](Communicator& threads) {
    const std::unique_ptr<Communicator> wrapped = through ? through(threads) : nullptr;
    const ShortRun found = short_run(point, split, wrapped ? wrapped.get() : &threads, each.split);
    if (threads.rank == 0) difference = expected.difference_from(found);
  });
  return difference;
}

std::vector<SplitCase> split_cases(bool thorough) {
  constexpr std::array<Coordinates, 7> grids{{{2, 2, 2, 1},
                                              {1, 1, 1, 1},
                                              {3, 1, 2, 2},
                                              {1, 3, 1, 3},
                                              {2, 1, 1, 1},
                                              {1, 2, 3, 1},
                                              {5, 2, 1, 1}}};
  std::vector<SplitCase> cases;
  size_t number = 0;
  for (auto& [point, split] : whole_cases(thorough, true)) {
    if (!point.samples() || SweepOrder::is_whole(point.lattice(), point.shape.precision)) continue;
    if (point.couplings && !thorough && ++number % 9 != 0) continue;
    point.update.cluster = 0;
    const Coordinates& grid = grids[cases.size() % grids.size()];
    const Coordinates most = most_ranks(point.shape);
    for (int axis = 0; axis < max_dimensions; ++axis)
      split.ranks[axis] = std::min(grid[axis], most[axis]);
    split = granted_split(point.shape, split).value_or(Split{});
    split.ghosts_everywhere = split.count() == 1 || cases.size() % 5 == 0;
    cases.push_back({std::move(point), split});
  }
  return cases;
}

void selftest(const std::vector<const Backend*>& gpus, int threads,
              const std::function<void(const Check&)>& report) {
  const std::vector<SplitCase> cases = whole_cases(false, false);
  const auto cpu = cpu_backend(threads);
  for (const auto instructions : {InstructionSet::portable, InstructionSet::avx2}) {
    if (instructions > best_instruction_set()) continue;
    const auto other = cpu_backend(1, instructions);
    // Without fused multiply-adds in hardware, the large cases would take minutes.
    std::vector<SplitCase> affordable = cases;
    if (instructions == InstructionSet::portable)
      std::erase_if(affordable, [](auto& each) { return each.point.lattice().values() >= 70000; });
    report(agreement(affordable, *cpu, *other,
                     fmt::format("{} against {}", other->name(), cpu->name())));
  }
  for (const Backend* gpu : gpus) {
    report(agreement(cases, *cpu, *gpu,
                     fmt::format("{}, {} kernels, against the CPU", gpu->name(),
                                 gpu == gpus[0] ? "tuned" : "general")));
  }
  std::vector<const Backend*> backends{cpu.get()};
  if (!gpus.empty()) {
    report(agreement(split_cases(false), *cpu, *gpus[0],
                     gpus[0]->name() + ", with split lattices, against the CPU"));
    backends.push_back(gpus[0]);
  }
  for (const Backend* backend : backends) {
    report(exact_result(R"({"size": [8, 6, 5], "components": 2})", 0, "hmc", *backend));
    report(exact_result(R"({"size": [40, 32, 30]})", 0, "overrelaxation", *backend));
    report(exact_result(R"({"size": [24, 24], "components": 3})", 12, "cluster", *backend));
  }
}

}  // namespace phisweep
