#pragma once

#include "base/section.hpp"
#include "phisweep/observable.hpp"

namespace phisweep {

// The standard columns, then those of a run file's `observables`. The point has its lattice and its
// timetable.
std::vector<ObservablePointer> read_observables(const Value& list, const Point& point);

// `options` is an object that holds "type" and the observable's own keys.
ObservablePointer make_angular_momentum(const Value& options, const Point& point);
ObservablePointer make_condensate_fraction(const Value& options, const Point& point);
ObservablePointer make_correlation(const Value& options, const Point& point);
ObservablePointer make_dynamic_structure_factor(const Value& options, const Point& point);
ObservablePointer make_helicity(const Value& options, const Point& point);
ObservablePointer make_lensing(const Value& options, const Point& point);
ObservablePointer make_maps(const Value& options, const Point& point);
ObservablePointer make_snapshots(const Value& options, const Point& point);
ObservablePointer make_structure_factor(const Value& options, const Point& point);
ObservablePointer make_two_time(const Value& options, const Point& point);
ObservablePointer make_vortices(const Value& options, const Point& point);

void require_no_options(const Value& options);
void require_complex_field(const Value& options, const Point& point, int least_dimensions);

}  // namespace phisweep
