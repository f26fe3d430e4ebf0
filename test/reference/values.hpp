// Results of other programs, as mean and standard error. correlation_x_R is correlation_x at r = R.
#pragma once

#include <string>
#include <vector>

namespace reference {

struct Expected {
  std::string name;
  double mean, error;
};

struct Case {
  std::string name;
  std::string run_file;
  std::vector<Expected> expected;
};

// From an independent float64 Fourier-accelerated HMC, with errors over independent chains.
inline const std::vector<Case> interacting{
    {"critical_3d",
     R"({"lattice": {"size": [8, 8, 8], "components": 1},
          "action": {"stiffness": 1, "mass2": -0.79, "gamma": 24, "lambda": 1}})",
     {{"energy", 0.47781329, 2.2e-05},
      {"phi2", 0.093367354, 2.8e-05},
      {"abs_m", 0.181307, 9.8e-05},
      {"m2", 0.040700735, 3.3e-05},
      {"correlation_x_1", 0.065924433, 2.9e-05},
      {"correlation_x_2", 0.050138716, 3.1e-05},
      {"binder", 1.6123546, 0.00093}}},
    {"o2_3d",
     R"({"lattice": {"size": [8, 8, 8], "components": 2},
          "action": {"stiffness": 1, "mass2": -0.7, "gamma": 12, "lambda": 0.5}})",
     {{"energy", 0.95522224, 2.9e-05},
      {"phi2", 0.21970417, 3.1e-05},
      {"abs_m", 0.22341461, 8.8e-05},
      {"m2", 0.057193559, 3.8e-05},
      {"correlation_x_1", 0.12792745, 3.3e-05},
      {"correlation_x_2", 0.081493916, 3.5e-05},
      {"binder", 1.4477704, 0.00057}}},
    {"o3_2d",
     R"({"lattice": {"size": [16, 16], "components": 3},
          "action": {"stiffness": 1, "mass2": -1.0, "gamma": 6, "lambda": 0.25}})",
     {{"energy", 1.2416059, 4.4e-05},
      {"phi2", 0.8347322, 3e-05},
      {"abs_m", 0.22231641, 7.4e-05},
      {"m2", 0.05746043, 3.7e-05},
      {"correlation_x_1", 0.46860941, 3.2e-05},
      {"correlation_x_2", 0.24641782, 3.7e-05},
      {"binder", 1.5838082, 0.00059}}},
    {"o4_4d",
     R"({"lattice": {"size": [4, 4, 4, 6], "components": 4},
          "action": {"stiffness": 1, "mass2": -0.3, "gamma": 6, "lambda": 0.1}})",
     {{"energy", 1.9433652, 5.3e-05},
      {"phi2", 0.3923339, 2.1e-05},
      {"abs_m", 0.18430572, 5.2e-05},
      {"m2", 0.03797386, 2e-05},
      {"correlation_x_1", 0.1172611, 2.1e-05},
      {"correlation_x_2", 0.063831138, 2.3e-05},
      {"binder", 1.4318594, 0.00047}}},
    {"odd_sides",
     R"({"lattice": {"size": [5, 6, 7], "components": 1},
          "action": {"stiffness": 1, "mass2": -0.3, "gamma": 10, "lambda": 0.3}})",
     {{"energy", 0.48419911, 2.9e-05},
      {"phi2", 0.1152181, 1.7e-05},
      {"abs_m", 0.11581437, 5.5e-05},
      {"m2", 0.020248591, 1.7e-05},
      {"correlation_x_1", 0.054035481, 1.7e-05},
      {"correlation_x_2", 0.030653217, 1.8e-05},
      {"binder", 2.6160157, 0.0017}}},
    {"moat",
     R"({"lattice": {"size": [12, 12, 12], "components": 1},
          "action": {"stiffness": -1, "mass2": 0.5, "gamma": 6, "lambda": 1}})",
     {{"energy", 0.49234254, 1.4e-05},
      {"phi2", 0.10280064, 6.4e-06},
      {"abs_m", 0.021541769, 1.2e-05},
      {"m2", 0.00072874654, 7.9e-07},
      {"correlation_x_1", 0.058540345, 5.6e-06},
      {"correlation_x_2", 0.024314343, 4.8e-06},
      {"binder", 2.9937447, 0.0034}}},
    {"tiled_3d",
     R"({"lattice": {"size": [64, 32, 32], "components": 1},
          "action": {"stiffness": 1, "mass2": 0.25, "gamma": 6, "lambda": 0.5}})",
     {{"energy", 0.49559928, 2e-05},
      {"phi2", 0.077235939, 5.5e-06},
      {"abs_m", 0.0045442357, 1.9e-05},
      {"m2", 3.244234e-05, 2.7e-07},
      {"correlation_x_1", 0.033082225, 4.5e-06},
      {"correlation_x_2", 0.012443515, 4e-06},
      {"binder", 3.0307234, 0.027}}},
};

// tan_*: Tan, Aarts, Habibi, Lucini and Wang, arXiv:2607.08505, as given in
// phi4-critical-configs/README.md of github.com/DM-QFT/DM-for-phi4 (CC BY 4.0), with `binder`
// converted from their 1 - <m4>/(3 <m2>^2). free_*: exact mode sums, also in github.com/ujhpc/phi4.
inline const std::vector<Case> published{
    {"tan_2d_16",
     R"({"lattice": {"size": [16, 16], "components": 1},
          "action": {"kappa": 0.2705, "quartic": 0.022}})",
     {{"energy", 0.38758, 0.00049},
      {"abs_m", 0.8149, 0.0026},
      {"connected_susceptibility", 22.99, 0.3},
      {"binder", 1.3428, 0.0054},
      {"phi2", 1.5215, 0.0029}}},
    {"tan_2d_128",
     R"({"lattice": {"size": [128, 128], "components": 1},
          "action": {"kappa": 0.2705, "quartic": 0.022}})",
     {{"energy", 0.398604, 9e-05},
      {"abs_m", 0.4446, 0.0023},
      // They give 771.6(6.9), three errors above this value from a long run of chain version 1.
      {"connected_susceptibility", 749.2, 2.8},
      {"binder", 1.5555, 0.0081},
      {"phi2", 1.41936, 0.00061}}},
    {"tan_3d_16",
     R"({"lattice": {"size": [16, 16, 16], "components": 1},
          "action": {"kappa": 0.1923, "quartic": 0.9}})",
     {{"energy", -0.12466, 0.00049},
      {"abs_m", 0.2119, 0.0024},
      {"connected_susceptibility", 43.38, 0.92},
      {"binder", 1.5957, 0.0195},
      {"phi2", 0.62329, 0.00034}}},
    {"tan_3d_128",
     R"({"lattice": {"size": [128, 128, 128], "components": 1},
          "action": {"kappa": 0.1923, "quartic": 0.9}})",
     {{"energy", -0.116003, 3.8e-05},
      {"abs_m", 0.09725, 0.00087},
      {"connected_susceptibility", 2372, 73},
      {"binder", 1.3026, 0.0105},
      {"phi2", 0.617684, 2.6e-05}}},
    {"free_3d",
     R"({"lattice": {"size": [32, 32, 32], "components": 1},
          "action": {"mass2": 0.25, "gamma": 0, "lambda": 2}})",
     {{"phi2", 0.038411234, 0}}},
    {"free_2d",
     R"({"lattice": {"size": [128, 128], "components": 1},
          "action": {"mass2": 0.25, "gamma": 0, "lambda": 2}})",
     {{"phi2", 0.137382828806, 0}}},
};

}  // namespace reference
