// Makes the constants of an ensemble's chains, and holds all that they point to in a device's
// Arrays.
#pragma once

#include "chain/row_terms.hpp"

namespace phisweep {

template <class Real, template <class> class Array, template <class> class TableArray = Array>
class ChainStore {
 public:
  // They are valid until the next call.
  std::vector<ChainConstants<Real>> constants_for(const Shape& shape,
                                                  std::span<const Chain> chains) {
    std::vector<ChainConstants<Real>> constants = constants_of(chains, shape.lattice(), tables_);
    if (shape.extended) extend(shape, chains, constants);
    return constants;
  }

 private:
  // Consecutive chains with one action, as a point's replicas are, share their terms.
  void extend(const Shape& shape, std::span<const Chain> chains,
              std::vector<ChainConstants<Real>>& constants) {
    const bool by_rows = RowOrder::applies_to(shape);
    std::vector<ExtraTerms<Real>> terms;
    std::vector<RowWeights<Real>> rows;
    std::vector<GroupTerms<Real>> groups;
    std::vector<size_t> numbers;
    for (size_t chain = 0; chain < chains.size(); ++chain) {
      const Action& action = chains[chain].action;
      if (chain == 0 || action != chains[chain - 1].action) {
        terms.emplace_back(action, shape.lattice());
        if (by_rows) {
          const RowTermTables<Real> own(shape, constants[chain].couplings, terms.back());
          rows.insert(rows.end(), own.rows.begin(), own.rows.end());
          groups.insert(groups.end(), own.groups.begin(), own.groups.end());
        }
      }
      numbers.push_back(terms.size() - 1);
    }
    upload(terms_, terms);
    upload(rows_, rows);
    upload(groups_, groups);
    for (size_t chain = 0; chain < chains.size(); ++chain) {
      const size_t number = numbers[chain];
      constants[chain].tables.terms = terms_.data() + number;
      RowTerms<Real>& own = constants[chain].row_terms;
      own.sextic = terms[number].potential.weights[sextic_term];
      own.well = own.well.with_sextic(own.sextic, terms[number].typical);
      own.isotropic = chains[chain].action.is_isotropic();
      own.rows = rows_.data() + number * (rows.size() / terms.size());
      own.groups = groups_.data() + number * (groups.size() / terms.size());
    }
  }

  template <class T>
  static void upload(Array<T>& array, const std::vector<T>& values) {
    array.zero(values.size());
    array.write(0, values);
  }

  TableCopies<Real, TableArray> tables_;
  Array<ExtraTerms<Real>> terms_;
  Array<RowWeights<Real>> rows_;
  Array<GroupTerms<Real>> groups_;
};

}  // namespace phisweep
