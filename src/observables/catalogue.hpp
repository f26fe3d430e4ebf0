// The built-in observables, and what their modules share.
#pragma once

#include "couplings/axis_key.hpp"
#include "phisweep/observable.hpp"

namespace phisweep {

// The observables that the point has without asking, then those in the run file's list. The point
// must have its lattice and its schedule already. `with_modulation` adds that to a list that lacks
// it.
std::vector<ObservablePointer> read_observables(const Value& list, const Point& point,
                                                bool with_modulation);

// The columns that every series has: the terms of H, the magnetisation and the lowest modes.
ObservablePointer make_standard();
// Totals over the lattice, for a point with `particles`, `relax` or `evolve`. Null for any other.
ObservablePointer make_totals(const Point& point);
// For a point with `dynamics` or a `ramp`. Null for any other.
ObservablePointer make_clock(const Point& point);

// `options` follows the schema's definition that is named after the observable.
ObservablePointer make_angular_momentum(const Section& options, const Point& point);
ObservablePointer make_condensate_fraction(const Section& options, const Point& point);
ObservablePointer make_correlation(const Section& options, const Point& point);
ObservablePointer make_dynamic_structure_factor(const Section& options, const Point& point);
ObservablePointer make_helicity(const Section& options, const Point& point);
ObservablePointer make_histogram(const Section& options, const Point& point);
ObservablePointer make_lensing(const Section& options, const Point& point);
ObservablePointer make_maps(const Section& options, const Point& point);
ObservablePointer make_modes(const Section& options, const Point& point);
ObservablePointer make_modulation(const Section& options, const Point& point);
ObservablePointer make_profile(const Section& options, const Point& point);
ObservablePointer make_snapshots(const Section& options, const Point& point);
ObservablePointer make_structure_factor(const Section& options, const Point& point);
ObservablePointer make_two_time(const Section& options, const Point& point);
ObservablePointer make_vortices(const Section& options, const Point& point);

bool has_modulation(const Point& point);
// Why a point that favours modulation does not measure it unasked, for a remark. Null if it does.
const char* why_modulation_is_left_out(const Lattice& lattice);

// A mode number for each axis.
Coordinates read_wave(const Value& list, const Lattice& lattice);

void require_complex_field(const Section& options, const Point& point, int least_dimensions);

// What record() reads: only the back end's sums, the field in parts, or the whole field at once.
enum class Reads { sums, field_in_parts, whole_field };

// An observable whose columns are known when it is made.
class FixedColumns : public Observable {
 public:
  FixedColumns(Reads reads, std::vector<Column> columns)
      : reads_(reads), columns_(std::move(columns)) {}

  [[nodiscard]] bool reads_field() const final { return reads_ != Reads::sums; }
  [[nodiscard]] bool needs_whole_field() const override { return reads_ == Reads::whole_field; }
  [[nodiscard]] std::vector<Column> columns(const Point& /*point*/) const final { return columns_; }

 private:
  Reads reads_;
  std::vector<Column> columns_;
};

}  // namespace phisweep
