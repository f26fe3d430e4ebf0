// How an observable gets its sums: from the back end where that can make them, and otherwise from a
// copy of the field on the host.
#pragma once

#include "chain/reductions.hpp"
#include "observables/catalogue.hpp"
#include "observables/slabs.hpp"

namespace phisweep {

// Chain version 1 keeps the host's order of additions. Each sum also takes 128 bytes for each
// frame, so very many of them would outgrow the field, as would very many references.
inline constexpr int64_t max_extra_sums = 1 << 16;
inline bool back_end_can_sum(const Shape& shape, int64_t count, int64_t references = 0) {
  return shape.chain_version >= 2 && shape.lattice().volume <= max_reduced_volume &&
         count <= max_extra_sums && references <= 1 << 27;
}

// A split lattice is gathered on one rank for the back end's sums, which a huge one must not need.
inline constexpr int64_t max_gathered_bytes = 1 << 30;

// For an observable that the host cannot measure in the back end's place.
inline void require_back_end_sums(const Section& options, const Lattice& lattice, int64_t count) {
  if (lattice.volume > max_reduced_volume) options.fail("needs a lattice of at most 2^30 sites");
  if (count > max_extra_sums) options.fail("would have more than 65,536 values in a row");
}

template <class Kind>
void request_sums(SumsLayout& layout, int count, const SumOptions& options = {},
                  int64_t references = 0) {
  layout.extras[kind_of<Kind>] = {layout.extra_count, count, options, layout.references};
  layout.references += static_cast<int>(references);
  layout.extra_count += count;
}

template <class Kind>
std::span<const double> requested_sums(const Point& point, const Sample& sample) {
  const SumsLayout& layout = point.shape.sums;
  return {sample.sums + layout.extra(kind_of<Kind>),
          static_cast<size_t>(layout.extras[kind_of<Kind>].count)};
}

// A site of a field that the host has read, as chain/site_functions.hpp describes it.
template <int Dimensions>
struct HostSite : LinkedField::Site {
  static constexpr int dimensions = Dimensions;
  static constexpr bool may_have_links = true;

  std::span<double> phases;  // of the field's window; NaN until one is needed

  [[nodiscard]] double angle(const Coordinates& offset, int axis) const {
    return field.angle(at(offset), axis);
  }
  [[nodiscard]] double phase(const Coordinates& offset) const {
    const int64_t place = field.place_of(at(offset));
    if (std::isnan(phases[place])) phases[place] = std::arg(field.in_place(place));
    return phases[place];
  }
};

// An observable whose columns follow from the sums of one site function of psi.
template <class Function>
class SiteObservable : public FixedColumns {
 public:
  SiteObservable(const Point& point, std::vector<Column> columns, const SumOptions& options = {})
      : FixedColumns(is_for_back_end(point.shape) ? Reads::sums : Reads::field_in_parts,
                     std::move(columns)),
        options_(options) {}

  void request(SumsLayout& layout) const final {
    if (!reads_field())
      request_sums<Function>(layout, Function::count(layout.lattice.dimensions), options_);
  }

  void record(const Point& point, const Sample& sample, std::vector<double>& row) const final {
    if (reads_field()) return append(point, sums_on_host(point, sample), row);
    append(point, requested_sums<Function>(point, sample), row);
  }

 private:
  // Appends the columns' values to a row.
  virtual void append(const Point& point, std::span<const double> sums,
                      std::vector<double>& row) const = 0;

  static bool is_for_back_end(const Shape& shape) {
    return back_end_can_sum(shape, Function::count(max_dimensions)) &&
           (shape.equation != Equation::sampling || shape.field_bytes() <= max_gathered_bytes);
  }

  [[nodiscard]] std::vector<double> sums_on_host(const Point& point, const Sample& sample) const {
    std::vector<double> sums(Function::count(point.lattice().dimensions));
    const auto add_slab = [&](const LinkedField& psi, int64_t first, int64_t end) {
      std::vector<double> phases(psi.window().sites, std::numeric_limits<double>::quiet_NaN());
      with_dimensions(point.lattice(), [&]<int Dimensions>(
                                           std::integral_constant<int, Dimensions>) {
        for (int64_t site = first; site < end; ++site)
          Function::add(HostSite<Dimensions>{psi.site(site), phases}, point.action, options_, sums);
      });
    };
    for_each_slab(point, sample, Function::follows_links ? Links::followed : Links::ignored,
                  add_slab);
    return sums;
  }

  SumOptions options_;
};

}  // namespace phisweep
