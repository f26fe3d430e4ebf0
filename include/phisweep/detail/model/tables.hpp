// What couplings add to the uniform model. Kernels know nothing else of them:
//
//   H = sum_x [ stiffness/2 |D phi|^2 + lambda/2 |D^2 phi|^2 + (mass2 + mass2(x))/2 |phi|^2
//               + gamma/24 |phi|^4 - (field + field(x)) phi_1 ]
//   D psi(x) = exp(-i A(x)) psi(x + e) - psi(x),  psi = phi_1 + i phi_2
//
// With N other than 2 the phases can only be +1 or -1, and they multiply each component.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include "phisweep/detail/base/portable_math.hpp"
#include "phisweep/detail/model/potential.hpp"

namespace phisweep {

enum class Table { mass2, field, links };

constexpr int64_t size_of(Table table, const Lattice& lattice) {
  return lattice.volume * (table == Table::links ? lattice.dimensions : 1);
}

struct TableKinds {
  bool mass2 = false, field = false, links = false;

  [[nodiscard]] constexpr bool any() const { return mass2 || field || links; }
  [[nodiscard]] constexpr int values_per_site(const Lattice& lattice) const {
    return (mass2 ? 1 : 0) + (field ? 1 : 0) + (links ? 2 * lattice.dimensions : 0);
  }
  [[nodiscard]] std::vector<Table> listed() const {
    std::vector<Table> tables;
    if (mass2) tables.push_back(Table::mass2);
    if (field) tables.push_back(Table::field);
    if (links) tables.push_back(Table::links);
    return tables;
  }
  bool operator==(const TableKinds&) const = default;
};

// Each is empty, or has a value for every site. The links are angles A, as [axis][site].
struct Tables {
  std::vector<double> mass2, field, links;
  std::string folder{};  // for a split lattice all three are empty, and their files are here

  const std::vector<double>& operator[](Table table) const {
    return *std::array{&mass2, &field, &links}[static_cast<int>(table)];
  }
  std::vector<double>& operator[](Table table) {
    return *std::array{&mass2, &field, &links}[static_cast<int>(table)];
  }
};

template <class Real>
struct alignas(2 * sizeof(Real)) Complex {
  Real re, im;

  [[nodiscard]] constexpr Complex conjugate() const { return {re, -im}; }
  [[nodiscard]] PHISWEEP_INLINE Real norm() const { return fma(re, re, im * im); }
  constexpr Complex operator+(const Complex& other) const { return {re + other.re, im + other.im}; }
  constexpr Complex operator*(Real factor) const { return {re * factor, im * factor}; }
  // This, plus one times other.
  [[nodiscard]] PHISWEEP_INLINE Complex plus(const Complex& one, const Complex& other) const {
    return {fma(one.re, other.re, fma(-one.im, other.im, re)),
            fma(one.re, other.im, fma(one.im, other.re, im))};
  }
  [[nodiscard]] PHISWEEP_INLINE Complex plus(Real one, const Complex& other) const {
    return {fma(one, other.re, re), fma(one, other.im, im)};
  }
  PHISWEEP_INLINE Complex operator*(const Complex& other) const {
    return Complex{}.plus(*this, other);
  }
};

// exp(-i angle).
PHISWEEP_INLINE Complex<double> turn_back(double angle) {
  const portable::Phase phase = portable::phase(angle * (-0.5 * std::numbers::inv_pi));
  return {phase.cos, phase.sin};
}

// Tables where a kernel can read them, in the field's precision. What is absent is null.
template <class Real>
struct TableView {
  const Real* mass2 = nullptr;
  const Real* field = nullptr;
  const Complex<Real>* links = nullptr;     // exp(-i A)
  Real per_energy = 0;                      // converts to the units of SiteCouplings
  const ExtraTerms<Real>* terms = nullptr;  // of an extended model

  [[nodiscard]] TableView with(const ExtraTerms<Real>* extra) const {
    return {mass2, field, links, per_energy, extra};
  }

  // A site's `a` and `b` of SiteCouplings, from those of the uniform model and a table's value.
  template <class Number>
  [[nodiscard]] PHISWEEP_INLINE Number a_with(Number a, Real value) const {
    return fma(Number{per_energy / 2}, Number{value}, a);
  }
  template <class Number>
  [[nodiscard]] PHISWEEP_INLINE Number b_with(Number b, Real value) const {
    return fma(Number{per_energy}, Number{value}, b);
  }
  template <class Number>
  [[nodiscard]] PHISWEEP_INLINE Number a_at(int64_t site, Number a) const {
    return mass2 != nullptr ? a_with(a, mass2[site]) : a;
  }
  template <class Number>
  [[nodiscard]] PHISWEEP_INLINE Number b_at(int64_t site, int component, Number b) const {
    return field != nullptr && component == 0 ? b_with(b, field[site]) : b;
  }
};

template <class T>
struct HostArray : std::vector<T> {
  explicit HostArray(std::span<const T> values) : std::vector<T>(values.begin(), values.end()) {}
};

// Converts the tables of an ensemble's chains to the field's precision, in a device's Arrays.
// Chains that share tables share the copy.
template <class Real, template <class> class Array = HostArray>
class TableCopies {
 public:
  TableView<Real> view(const std::shared_ptr<const Tables>& tables, const Action& action) {
    if (!tables) return {};
    const Copy& copy = copies_.try_emplace(tables, *tables).first->second;
    return {tables->mass2.empty() ? nullptr : copy.mass2.data(),
            tables->field.empty() ? nullptr : copy.field.data(),
            tables->links.empty() ? nullptr : copy.links.data(),
            static_cast<Real>(1 / action.energy_unit())};
  }

  void drop_unused() {
    std::erase_if(copies_, [](const auto& entry) { return entry.first.use_count() == 1; });
  }

 private:
  struct Copy {
    Array<Real> mass2, field;
    Array<Complex<Real>> links;

    explicit Copy(const Tables& tables)
        : mass2(std::vector<Real>(tables.mass2.begin(), tables.mass2.end())),
          field(std::vector<Real>(tables.field.begin(), tables.field.end())),
          links(phases_of(tables.links)) {}
  };

  static std::vector<Complex<Real>> phases_of(const std::vector<double>& angles) {
    std::vector<Complex<Real>> phases;
    phases.reserve(angles.size());
    for (const double angle : angles) {
      const Complex<double> phase = turn_back(angle);
      phases.push_back({static_cast<Real>(phase.re), static_cast<Real>(phase.im)});
    }
    return phases;
  }

  std::map<std::shared_ptr<const Tables>, Copy> copies_;
};

}  // namespace phisweep
