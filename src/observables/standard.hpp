#pragma once

#include "phisweep/observable.hpp"

namespace phisweep {

// The columns that every series has: the terms of H, the magnetisation and the lowest modes.
std::shared_ptr<const Observable> standard_observable();

// H/V.
double energy(const Action& action, const SumsLayout& layout, const double* sums);

// The site mean of phi . dH/dphi over N and the temperature. Its expectation is exactly 1.
double virial(const Action& action, const SumsLayout& layout, const double* sums);

}  // namespace phisweep
