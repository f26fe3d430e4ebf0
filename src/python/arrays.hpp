// Arrays that pass between Python and a back end.
#pragma once

#include <nanobind/ndarray.h>

#include "chain/gather_fields.hpp"
#include "phisweep/point.hpp"

namespace phisweep::python {

namespace nb = nanobind;

struct Device {
  std::shared_ptr<const Backend> backend;
  bool is_gpu = false;
};

// Fields in a device's memory, which they keep alive.
struct Fields {
  std::shared_ptr<void> memory;
  std::vector<size_t> shape;
  Precision precision;
  Device device;

  // These share the memory. NumPy needs it on the host.
  [[nodiscard]] nb::ndarray<nb::numpy> to_numpy() const;
  [[nodiscard]] nb::ndarray<nb::array_api> to_dlpack() const;
  [[nodiscard]] Fields first(size_t replicas) const;

  [[nodiscard]] Fields copy() const;
  // A copy only if they are on a GPU.
  [[nodiscard]] Fields on_host() const;
};

std::vector<size_t> shape_of_fields(const Point& point);

nb::ndarray<nb::numpy, double> to_numpy(std::vector<double> values,
                                        const std::vector<size_t>& shape);

// A user's array, as the device reads it. `upload` may hold a copy, and must outlive the result.
StridedFields on_device(const nb::ndarray<nb::ro>& array, const Point& point, const Device& device,
                        std::shared_ptr<void>& upload);

}  // namespace phisweep::python
