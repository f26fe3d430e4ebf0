#pragma once

#include "phisweep/observable.hpp"

namespace phisweep {

// What connected results take off <m2>: |<m>|^2 if a field fixes m's direction, or else <|m|>^2.
Linearised squared_order(const Point& point, const Averages& averages);

// A result's first value; all NaN if the summary lacks it.
Estimate first_of(const Summary& summary, std::string_view name);

// The terms of H/V.
struct Energies {
  double linear, kinetic, potential, bending;
  double quartic;  // with all further terms of the potential

  Energies(const Action& action, const SumsLayout& layout, const double* sums);

  [[nodiscard]] double quadratic() const { return kinetic + potential + bending; }
  [[nodiscard]] double total() const { return linear + quadratic() + quartic; }
  // The site mean of phi . dH/dphi.
  [[nodiscard]] double virial() const {
    return linear + 2 * quadratic() + 4 * quartic + further_virial_;
  }

 private:
  double further_virial_ = 0;  // from terms of another degree than 4, and from walls
};

// The sum over the lattice of one of the four standard terms, with any links and boundaries.
double sum_of_term(const SumsLayout& layout, const double* sums, int term);

// The site mean of phi . dH/dphi over N and the temperature. In equilibrium its mean is exactly 1.
double virial(const Action& action, const SumsLayout& layout, const double* sums);

}  // namespace phisweep
