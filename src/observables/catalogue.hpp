#pragma once

#include "config/section.hpp"
#include "phisweep/observable.hpp"

namespace phisweep {

using ObservablePointer = std::shared_ptr<const Observable>;

// The standard columns, then those of a run file's `observables`.
std::vector<ObservablePointer> read_observables(const Value& list, const Lattice& lattice);

// `options` is an object that holds "type" and the observable's own keys.
ObservablePointer make_correlation(const Value& options, const Lattice& lattice);

}  // namespace phisweep
