// A coupling makes H vary from site to site. Its module reads its options, and returns the terms
// that it adds to the tables of mass2, of the external field, or of the link angles.
#pragma once

#include "base/section.hpp"
#include "phisweep/detail/model/couplings.hpp"

namespace phisweep {

// What a coupling may depend on.
struct CouplingContext {
  Lattice lattice;
  double spacing;
  double stiffness, lambda;         // as the run file gives them
  bool has_time;                    // whether formulas may use t
  std::filesystem::path directory;  // that relative paths start from
  Names* notes;                     // takes what the run file says to no effect

  using Position = std::array<double, max_dimensions>;
  [[nodiscard]] Position position(int64_t site) const { return centred(lattice, site, spacing); }
};

// The table that a term adds to, and for link angles their axis.
struct Target {
  Table table;
  int axis = 0;
};

// `values` fills `out` for consecutive sites, and may be called on any thread.
struct Term {
  Target target;
  std::function<void(int64_t first_site, double time, std::span<double> out)> values;
};

struct Coupling {
  std::vector<Term> terms;
  bool real_links = false;  // its angles are multiples of pi, so they suit any N
  std::function<Drive(double duration)> drive{};  // set if it depends on the time
  bool rotates = false;
  Json halos{};  // listed, even if the run file names a file of them
};

// Reads the key "target", which may name links only if `links` is true.
Target read_target(const Section& section, const CouplingContext& context, bool links = true);

// A term that is constant in time, from value_at(site).
template <class ValueAt>
Term term_of(Target target, const ValueAt& value_at) {
  return {target, [=](int64_t first, double, std::span<double> out) {
            for (double& value : out) value = value_at(first++);
          }};
}

// `options` follows the schema's definition that is named after the coupling.
Coupling make_disorder(const Section& options, const CouplingContext& context);
Coupling make_expression(const Section& options, const CouplingContext& context);
Coupling make_file(const Section& options, const CouplingContext& context);
Coupling make_flux(const Section& options, const CouplingContext& context);
Coupling make_lens(const Section& options, const CouplingContext& context);
Coupling make_rotation(const Section& options, const CouplingContext& context);
Coupling make_twist(const Section& options, const CouplingContext& context);

}  // namespace phisweep
