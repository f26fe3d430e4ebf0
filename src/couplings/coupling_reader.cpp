#include "couplings/coupling_reader.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <omp.h>

#include "base/host.hpp"
#include "base/threads.hpp"

namespace phisweep {
namespace {

struct CouplingType {
  const char* type;
  Coupling (*make)(const Section& options, const CouplingContext& context);
};

constexpr std::array coupling_types{
    CouplingType{"disorder", make_disorder}, CouplingType{"expression", make_expression},
    CouplingType{"file", make_file},         CouplingType{"flux", make_flux},
    CouplingType{"lens", make_lens},         CouplingType{"rotation", make_rotation},
    CouplingType{"twist", make_twist},
};

constexpr int64_t sites_at_once = 1 << 15;
constexpr double largest_value = 1e12;

struct NamedTerm : Term {
  std::string path;  // in the run file, for messages
};

Coupling read_coupling(const Value& value, const CouplingContext& context) {
  Names types;
  for (const CouplingType& entry : coupling_types) types.emplace_back(entry.type);
  if (!value.json().is_object() || !value.json().contains("type")) {
    value.expected(fmt::format(R"(an object with a "type" among {})", fmt::join(types, ", ")));
  }
  const size_t type = Value(value.json()["type"], value.path() + ".type").choice(types);
  return coupling_types[type].make({value, rule_of(types[type])}, context);
}

// Adds a term to `sums`, which is the part of its table from index `first` on.
void add_term(const NamedTerm& term, const Lattice& lattice, int64_t first, double time,
              std::span<double> sums) {
  const int64_t first_site = first - term.target.axis * lattice.volume;
  const int64_t begin = std::clamp<int64_t>(first_site, 0, lattice.volume);
  const int64_t end = std::clamp(first_site + std::ssize(sums), begin, lattice.volume);
  try_in_parallel(omp_get_max_threads(), ceil_div(end - begin, sites_at_once), [&](size_t piece) {
    int64_t site = begin + static_cast<int64_t>(piece) * sites_at_once;
    std::vector<double> values(std::min(sites_at_once, end - site));
    term.values(site, time, values);
    for (const double value : values) {
      if (!(std::abs(value) < largest_value)) {
        const auto x = centred(lattice, site, 1);
        throw InputError(fmt::format(
            "{}: is {} at the site ({}) from the centre{}; it must be finite, and below 1e12 in "
            "size",
            term.path, value, fmt::join(x.begin(), x.begin() + lattice.dimensions, ", "),
            time > 0 ? fmt::format(", at t = {}", time) : ""));
      }
      sums[site++ - first_site] += value;
    }
  });
}

// Equal for equal tables: the keys are sorted, and a file is known by what it holds.
nlohmann::json content_of(const Value& value, const Coupling& coupling) {
  nlohmann::json sorted = value.json();
  sorted.erase("path");
  if (coupling.halos.is_null()) return sorted;
  sorted.erase("checksum");
  sorted["halos"] = coupling.halos;
  return sorted;
}

std::string identity_of(const nlohmann::json& sorted, const CouplingContext& context,
                        bool rotates) {
  return fmt::format("{};size={};spacing={}{}", sorted.dump(),
                     fmt::join(context.lattice.sides(), "x"), context.spacing,
                     rotates ? fmt::format(";stiffness={}", context.stiffness) : "");
}

// The drive of several formulas together. A scan's points mostly ask for the same duration.
auto joint_drive(std::vector<std::function<Drive(double)>> drives) {
  const auto known = std::make_shared<std::map<double, Drive>>();
  return [known, all = std::move(drives)](double duration) {
    const auto [entry, is_new] = known->try_emplace(duration);
    Drive& joint = entry->second;
    for (size_t number = 0; is_new && number < all.size(); ++number) {
      const Drive own = all[number](duration);
      joint = {std::max(joint.frequency, own.frequency), joint.mass2_swing + own.mass2_swing,
               joint.field_swing + own.field_swing};
    }
    return joint;
  };
}

// The largest difference between neighbours among consecutive values of a table, from index `first`
// on.
double steepest_of(std::span<const double> values, int64_t first, const Lattice& lattice) {
  double steepest = 0;
  int64_t stride = 1;
  for (const int side : lattice.sides()) {
    const int64_t period = stride * side;
    for (int64_t at = 0, place = first % period; at < std::ssize(values); ++at) {
      const int64_t behind = at - stride + (place < stride ? period : 0);
      if (behind >= 0 && behind < std::ssize(values))
        steepest = std::max(steepest, std::abs(values[at] - values[behind]));
      if (++place == period) place = 0;
    }
    stride = period;
  }
  return steepest;
}

// Computes every value once, to refuse bad ones before the run and to find their extremes.
void scan_tables(const Couplings::Reader& read, CouplingFacts& facts) {
  const Lattice& lattice = facts.lattice;
  if (facts.kinds.mass2)
    facts.most_mass2 = -(facts.least_mass2 = facts.least_edge_mass2 = INFINITY);
  const auto on_edge = [&](const Coordinates& x) {
    return x[0] == 0 || x[1] == 0 || x[0] + 1 == lattice.side[0] || x[1] + 1 == lattice.side[1];
  };
  for (const Table table : facts.kinds.listed()) {
    for (int64_t first = 0; first < size_of(table, lattice); first += 32 * sites_at_once) {
      std::vector<double> values(std::min(32 * sites_at_once, size_of(table, lattice) - first));
      read(table, first, 0, values);
      for (int64_t at = 0; table == Table::field && at < std::ssize(values); ++at)
        facts.most_field = std::max(facts.most_field, std::abs(values[at]));
      if (table == Table::mass2)
        facts.steepest_mass2 = std::max(facts.steepest_mass2, steepest_of(values, first, lattice));
      for (int64_t at = 0; table == Table::mass2 && at < std::ssize(values); ++at) {
        facts.least_mass2 = std::min(facts.least_mass2, values[at]);
        facts.most_mass2 = std::max(facts.most_mass2, values[at]);
        if (facts.rotates && on_edge(lattice.coordinates(first + at)))
          facts.least_edge_mass2 = std::min(facts.least_edge_mass2, values[at]);
      }
    }
  }
  facts.least_edge_mass2 = std::min(facts.least_edge_mass2, facts.most_mass2);
}

void require_host_memory(const Value& list, const Lattice& lattice, TableKinds kinds) {
  const double needed = 8.0 * kinds.values_per_site(lattice) * static_cast<double>(lattice.volume);
  if (needed < 1e8) return;
  const auto free = static_cast<double>(host_free_bytes());
  // Ranks may split the lattice.
  if (needed <= free * launched().ranks.value_or(INT32_MAX)) return;
  list.fail(
      fmt::format("their tables need {:.3g} GB of the host's memory, which has {:.3g} GB free; use "
                  "a smaller lattice",
                  needed / 1e9, free / 1e9));
}

}  // namespace

Target read_target(const Section& section, const CouplingContext& context, bool links) {
  Names targets{"mass2", "field"};
  for (int axis = 0; links && axis < context.lattice.dimensions; ++axis) {
    targets.push_back(std::string("link_") + axis_names[axis]);
  }
  const auto chosen = static_cast<int>(section["target"].choice(targets));
  return chosen < 2 ? Target{static_cast<Table>(chosen)} : Target{Table::links, chosen - 2};
}

std::shared_ptr<const Couplings> CouplingReader::read(const Value& list,
                                                      const CouplingContext& context) {
  const Lattice lattice = context.lattice;
  CouplingFacts facts;
  facts.lattice = lattice;
  std::vector<NamedTerm> terms;
  std::vector<std::function<Drive(double)>> drives;
  nlohmann::json contents;
  for (const Value& value : list.list()) {
    const Coupling coupling = read_coupling(value, context);
    contents.push_back(content_of(value, coupling));
    if (coupling.drive) drives.push_back(coupling.drive);
    facts.rotates |= coupling.rotates;
    for (const Term& term : coupling.terms) {
      terms.push_back({term, value.path()});
      facts.kinds.mass2 |= term.target.table == Table::mass2;
      facts.kinds.field |= term.target.table == Table::field;
      if (term.target.table != Table::links) continue;
      facts.kinds.links = true;
      if (lattice.components != 2 && !coupling.real_links) {
        value.fail(
            "links turn a complex field, so they need lattice.components = 2; only a twist of pi "
            "suits any N");
      }
      const std::vector<int> sides = lattice.sides();
      if (context.lambda != 0 && std::count(sides.begin(), sides.end(), 2) > 0) {
        value.fail("links with lambda need every side to be 3 or more");
      }
    }
  }
  if (terms.empty()) return nullptr;
  facts.depends_on_time = !drives.empty();
  if (facts.depends_on_time) facts.drive = joint_drive(std::move(drives));
  facts.identity = identity_of(contents, context, facts.rotates);
  std::shared_ptr<const Couplings>& couplings = known_[facts.identity];
  if (couplings) return couplings;

  require_host_memory(list, lattice, facts.kinds);
  const auto read = [terms, lattice](Table table, int64_t first, double time,
                                     std::span<double> values) {
    std::fill(values.begin(), values.end(), 0);
    for (const NamedTerm& term : terms) {
      if (term.target.table == table) add_term(term, lattice, first, time, values);
    }
  };
  scan_tables(read, facts);
  return couplings = std::make_shared<const Couplings>(facts, read);
}

}  // namespace phisweep
