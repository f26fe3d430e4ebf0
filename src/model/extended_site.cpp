#include "phisweep/detail/model/extended_site.hpp"

namespace phisweep {

template struct ExtendedModel<float>;
template struct ExtendedModel<double>;
template struct ExtendedModel<double, float>;

}  // namespace phisweep
