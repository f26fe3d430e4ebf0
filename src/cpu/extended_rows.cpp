#include "cpu/vector_warp.hpp"

namespace phisweep::cpu {

template <class Real>
uint64_t sweep_extended_rows(const RowVisit<Real>& visit) {
  if constexpr (sizeof(Real) == 4) {
    if (RowModel(visit.shape).uniform) return sweep_rows<row_warp_lanes, true, true>(visit);
  }
  return sweep_rows<row_warp_lanes, false, true>(visit);
}

template uint64_t sweep_extended_rows(const RowVisit<float>&);
template uint64_t sweep_extended_rows(const RowVisit<double>&);

}  // namespace phisweep::cpu
