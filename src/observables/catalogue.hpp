#pragma once

#include "config/section.hpp"
#include "phisweep/observable.hpp"

namespace phisweep {

// The standard columns, then those of a run file's `observables`. The point has its lattice and its
// timetable.
std::vector<ObservablePointer> read_observables(const Value& list, const Point& point);

// `options` is an object that holds "type" and the observable's own keys.
ObservablePointer make_correlation(const Value& options, const Point& point);
ObservablePointer make_snapshots(const Value& options, const Point& point);
ObservablePointer make_structure_factor(const Value& options, const Point& point);
ObservablePointer make_two_time(const Value& options, const Point& point);

}  // namespace phisweep
