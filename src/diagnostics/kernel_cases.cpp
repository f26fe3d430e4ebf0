// The run files on which selftest compares back ends.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/json_text.hpp"
#include "diagnostics/selftest.hpp"

namespace phisweep {

std::vector<std::string> kernel_cases(bool thorough) {
  constexpr std::array sizes{"2",           "7",         "40001",     "3,2",      "16,16",
                             "64,64",       "300,130",   "256,256",   "2,2,2",    "8,8,8",
                             "5,6,7",       "12,12,12",  "32,32,32",  "64,32,32", "37,35,33",
                             "3,200,70",    "130,2,130", "4,4,4,6",   "3,2,5,3",  "16,16,16,16",
                             "17,14,13,11", "64,16,8,8", "128,32,16", "9,7,11",   "70,6,5"};
  constexpr std::array components{1, 2, 1, 3, 1, 4, 1, 16, 5};
  std::vector<std::string> cases;
  for (size_t shape = 0; shape < sizes.size(); ++shape) {
    for (size_t kind = 0; kind < 8; ++kind) {
      for (const int version : {1, 2}) {
        if (!thorough && kind != (shape + (version == 1 ? 0 : 3)) % 8) continue;
        cases.push_back(fmt::format(
            R"({{"lattice": {{"size": [{}], "components": {}}}, "precision": "{}", "rng": "{}",
          "action": {{"mass2": -0.5, "gamma": 6, "lambda": {}, "field": 0.1}}, "replicas": 2,
          "update": {{"hits": 3, "local_sweeps": 2, "step": 0.6, "overrelaxation": 1, "cluster": {}}},
          "observables": [{{"type": "correlation", "max_distance": 150}}], "chain_version": {}}})",
            sizes[shape], kind < 2 ? 1 : components[(shape + kind) % components.size()],
            (kind & 2) == 0 ? "float32" : "float64", (kind & 4) == 0 ? "hybrid_taus" : "philox",
            (kind & 1) == 0 ? 0.5 : 0, (shape + kind / 2 + kind) % 3, version));
      }
    }
  }
  return cases;
}

std::vector<std::string> coupled_kernel_cases(bool thorough) {
  constexpr std::array sizes{"7",       "16,16",    "5,6,7",     "3,4,3,5",  "256,128",
                             "300,130", "64,32,32", "128,32,16", "37,35,33", "17,14,13,11"};
  const std::string mass2 = R"({"type": "disorder", "target": "mass2", "width": 0.5})";
  const std::string field = R"({"type": "disorder", "target": "field", "width": 0.3})";
  const std::string links = R"({"type": "disorder", "target": "link_x", "width": 1})";
  const std::string twist = R"({"type": "twist", "angle": "pi"})";
  // The couplings, N, and the number of cluster updates.
  const std::vector<std::tuple<std::string, int, int>> kinds{
      {mass2, 1, 1},
      {links, 2, 0},
      {field, 1, 1},
      {twist, 1, 0},
      {mass2 + ',' + field, 3, 1},
      {links + ',' + mass2 + ',' + field, 2, 0},
      {field, 2, 0},
      {twist + ',' + mass2, 3, 0}};
  std::vector<std::string> cases;
  for (size_t shape = 0; shape < sizes.size(); ++shape) {
    for (size_t kind = 0; kind < 3 * kinds.size(); ++kind) {
      if (!thorough && kind != (5 * shape + 1) % (3 * kinds.size())) continue;
      const auto& [couplings, components, clusters] = kinds[kind % kinds.size()];
      const size_t variant = kind / kinds.size();
      const std::string and_flux = shape == 0 || couplings.find("link_x") == std::string::npos
                                       ? ""
                                       : R"(, {"type": "flux", "quanta": 2})";
      for (const int version : {1, 2}) {
        cases.push_back(fmt::format(
            R"({{"lattice": {{"size": [{}], "components": {}}}, "precision": "{}", "rng": "{}",
          "action": {{"mass2": -0.5, "gamma": 6, "lambda": {}, "field": 0.1, "temperature": 1.3}},
          "update": {{"hits": 2, "local_sweeps": 2, "step": 0.6, "overrelaxation": 1, "cluster": {}}},
          "replicas": 2, "couplings": [{}{}], "chain_version": {}}})",
            sizes[shape], components, variant == 2 && shape % 2 == 0 ? "float64" : "float32",
            variant == 2 ? "philox" : "hybrid_taus",
            variant == 1 || (variant == 2 && kind % 3 == 0) ? 0 : 0.5, clusters, couplings,
            and_flux, version));
      }
    }
  }
  for (const char* motion : {R"("relax": {"norm": 30})", R"("evolve": {"duration": 1})",
                             R"("evolve": {"duration": 1, "equation": "wave"})"}) {
    cases.push_back(
        fmt::format(R"({{"lattice": {{"size": [9, 8, 7], "components": 2}}, "start": "hot",
        "action": {{"mass2": -0.5, "gamma": 6, "lambda": 0.5}}, "couplings": [{}, {}], {}}})",
                    links, mass2, motion));
  }
  return cases;
}

std::vector<std::string> extended_kernel_cases(bool thorough) {
  const std::vector<std::vector<int>> sizes{
      {7},        {16001},      {16, 16},     {131, 260},    {9, 7, 2},    {12, 11, 10},
      {70, 6, 5}, {48, 32, 24}, {37, 35, 33}, {130, 2, 130}, {8, 5, 4, 6}, {17, 14, 13, 11}};
  constexpr std::array boundaries{R"({"dirichlet": [0.7, -0.4]})", R"("periodic")", R"("neumann")",
                                  R"("antiperiodic")", R"("dirichlet")"};
  const auto updates = [](int clusters) {
    return fmt::format(
        R"("update": {{"hits": 2, "step": 0.6, "overrelaxation": 1, "cluster": {}}})", clusters);
  };
  struct Kind {
    int components;
    bool bounded;
    std::string terms, rest;
  };
  const std::string table =
      R"(, "couplings": [{"type": "disorder", "target": "field", "width": 1}])";
  const std::string correlation =
      R"(, "observables": [{"type": "correlation", "max_distance": 150}])";
  const std::vector<Kind> kinds{
      {1, false, R"("sextic": 40)", updates(1)},
      {1, true, R"("field": 0.1)", updates(1) + correlation},
      {1, false, R"("field": 0.1)", R"("dynamics": {"model": "A"})"},
      {1, true, R"("sextic": 9, "stiffness": [{}])", updates(0)},
      {2, true, R"("anisotropy": 3, "monomials": [{{"powers": [1, 2], "coefficient": 0.2}}])",
       updates(1) + R"(, "observables": ["profile", "modes"])"},
      {2, false, R"("field": 0)", R"("dynamics": {"model": "B"})" + table},
      {3, true, R"("sextic": 20)", updates(0) + table + correlation},
      {1, true, R"("sextic": 20)", R"("dynamics": {"model": "B"})"},
      {2, false, R"("field": 0)", R"("dynamics": {"model": "damped"})"}};
  std::vector<std::string> cases;
  for (size_t shape = 0; shape < sizes.size(); ++shape) {
    for (size_t number = 0; number < 4 * kinds.size(); ++number) {
      if (!thorough && (number + 2 * shape) % 17 != 0) continue;
      const auto& [components, bounded, terms, rest] = kinds[number % kinds.size()];
      const size_t variant = number / kinds.size();
      std::vector<std::string> ends;
      std::vector<double> stiffnesses;
      for (size_t axis = 0; axis < sizes[shape].size(); ++axis) {
        ends.emplace_back(
            boundaries[bounded ? (shape + number + 2 * axis) % boundaries.size() : 1]);
        stiffnesses.push_back(1.5 - 0.25 * static_cast<double>(axis));
      }
      cases.push_back(fmt::format(
          R"({{"lattice": {{"size": [{}], "components": {}, "boundary": [{}]}}, "precision": "{}",
          "action": {{"mass2": -0.5, "gamma": 6, "lambda": {}, {}}}, "rng": "{}", "replicas": 2, {}}})",
          fmt::join(sizes[shape], ","), components, fmt::join(ends, ","),
          variant == 3 ? "float64" : "float32", variant % 2 == shape % 2 ? 0.5 : 0,
          fmt::format(fmt::runtime(terms), fmt::join(stiffnesses, ",")),
          variant == 2 ? "philox" : "hybrid_taus", rest));
    }
  }
  return cases;
}

std::vector<std::string> weighted_kernel_cases(bool thorough) {
  std::vector<std::string> cases;
  int number = 0;
  for (const auto& texts :
       {kernel_cases(false), coupled_kernel_cases(false), extended_kernel_cases(false)}) {
    for (const std::string& text : texts) {
      Json run = Json::parse(text);
      if (!run.contains("update") || run.value("chain_version", chain_version) == 1) continue;
      run["multicanonical"] = {{"variable", "m"}, {"from", -1}, {"to", 1}};
      if (thorough || number++ % 4 == 0) cases.push_back(run.dump());
    }
  }
  return cases;
}

std::vector<std::string> modulated_kernel_cases() {
  std::vector<std::string> cases;
  for (const char* size : {"31", "18,12", "12,12,12", "45,9,37", "6,5,4,7"}) {
    cases.push_back(fmt::format(
        R"({{"lattice": {{"size": [{}], "components": {}}}, "precision": "{}", "replicas": 2,
        "action": {{"mass2": -2, "gamma": 24, "lambda": 1, "stiffness": -2}}, "start": "hot",
        "update": {{"hits": 2, "step": 0.6, "overrelaxation": 1}}}})",
        size, 1 + cases.size() % 3, cases.size() % 2 == 0 ? "float32" : "float64"));
  }
  return cases;
}

}  // namespace phisweep
