#pragma once

#include "base/section.hpp"
#include "phisweep/observable.hpp"

namespace phisweep {

// The standard columns, then those of a run file's `observables`. The point has its lattice and its
// timetable.
std::vector<ObservablePointer> read_observables(const Value& list, const Point& point);

// `options` follows the schema's definition that is named after the observable.
ObservablePointer make_angular_momentum(const Section& options, const Point& point);
ObservablePointer make_condensate_fraction(const Section& options, const Point& point);
ObservablePointer make_correlation(const Section& options, const Point& point);
ObservablePointer make_dynamic_structure_factor(const Section& options, const Point& point);
ObservablePointer make_helicity(const Section& options, const Point& point);
ObservablePointer make_lensing(const Section& options, const Point& point);
ObservablePointer make_maps(const Section& options, const Point& point);
ObservablePointer make_snapshots(const Section& options, const Point& point);
ObservablePointer make_structure_factor(const Section& options, const Point& point);
ObservablePointer make_two_time(const Section& options, const Point& point);
ObservablePointer make_vortices(const Section& options, const Point& point);

void require_complex_field(const Section& options, const Point& point, int least_dimensions);

}  // namespace phisweep
