// A coupling module reads its options, and says what it adds to which table.
#pragma once

#include "base/section.hpp"
#include "phisweep/detail/model/couplings.hpp"

namespace phisweep {

// What a coupling may depend on.
struct CouplingContext {
  Lattice lattice;
  double spacing;
  double stiffness, lambda;  // as the run file gives them
  bool has_time;
  std::filesystem::path directory;

  using Position = std::array<double, max_dimensions>;
  [[nodiscard]] Position position(int64_t site) const { return centred(lattice, site, spacing); }
};

// The mass2, the field, or the link angles along an axis.
struct Target {
  Table table;
  int axis = 0;
};

// values(first, out) writes the values of consecutive sites at a time, and may run on any thread.
struct Term {
  Target target;
  std::function<void(int64_t first_site, double time, std::span<double> out)> values;
};

struct Coupling {
  std::vector<Term> terms;
  bool real_links = false;  // its angles are multiples of pi, so they suit any N
  bool depends_on_time = false;
  bool rotates = false;
};

// Links are left out where `links` is false.
Target read_target(const Section& section, const CouplingContext& context, bool links = true);

// A term from value_at(site).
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
