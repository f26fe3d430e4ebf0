#include "python/arrays.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "chain/tasks.hpp"
#include "phisweep/errors.hpp"

namespace phisweep::python {
namespace {

nb::capsule owner_of(std::shared_ptr<void> memory) {
  return {new std::shared_ptr<void>(std::move(memory)),
          [](void* held) noexcept { delete static_cast<std::shared_ptr<void>*>(held); }};
}

int64_t bytes_in(const Fields& fields) {
  return std::accumulate(fields.shape.begin(), fields.shape.end(),
                         int64_t{bytes_of(fields.precision)}, std::multiplies());
}

template <class Framework>
nb::ndarray<Framework> as_array(const Fields& fields) {
  return {fields.memory.get(),
          fields.shape.size(),
          fields.shape.data(),
          owner_of(fields.memory),
          nullptr,
          fields.precision == Precision::float32 ? nb::dtype<float>() : nb::dtype<double>(),
          fields.device.is_gpu ? nb::device::cuda::value : nb::device::cpu::value};
}

Fields copied(const Fields& from, Device to) {
  Fields fields{nullptr, from.shape, from.precision, std::move(to)};
  from.device.backend->attach_thread();
  fields.device.backend->perform({Allocate{bytes_in(from), &fields.memory}});
  from.device.backend->perform({Copy{fields.memory.get(), from.memory.get(), bytes_in(from)}});
  return fields;
}

// The array's stride along each axis of the fields. An axis that it lacks repeats it.
std::vector<int64_t> strides_along(const nb::ndarray<nb::ro>& array, const Point& point) {
  const std::vector<size_t> wanted = shape_of_fields(point);
  std::vector<size_t> shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  std::vector<int64_t> strides(array.stride_ptr(), array.stride_ptr() + array.ndim());
  if (shape.empty()) return std::vector<int64_t>(wanted.size());
  const std::string given = fmt::format("{}", fmt::join(shape, ", "));
  const auto add_axis = [&](size_t place) {
    shape.insert(shape.begin() + static_cast<int64_t>(place), 1);
    strides.insert(strides.begin() + static_cast<int64_t>(place), 0);
  };
  if (shape.size() + 2 == wanted.size()) add_axis(0);
  if (shape.size() + 1 == wanted.size()) add_axis(wanted[1] == 1 ? 1 : 0);
  if (shape[0] == 1) {
    shape[0] = wanted[0];
    strides[0] = 0;
  }
  if (shape == wanted) return strides;
  throw InputError(fmt::format(
      "field: has the shape ({}); give one for each replica as ({}), or one for all as ({}). The "
      "last axis is x",
      given, fmt::join(wanted, ", "), fmt::join(wanted.begin() + 1, wanted.end(), ", ")));
}

}  // namespace

nb::ndarray<nb::numpy> Fields::to_numpy() const { return as_array<nb::numpy>(*this); }

nb::ndarray<nb::array_api> Fields::to_dlpack() const { return as_array<nb::array_api>(*this); }

Fields Fields::first(size_t replicas) const {
  Fields fewer = *this;
  fewer.shape[0] = std::min(shape[0], replicas);
  return fewer;
}

Fields Fields::on_host() const { return device.is_gpu ? copied(*this, {cpu_backend(1)}) : *this; }

Fields Fields::copy() const { return copied(*this, device); }

std::vector<size_t> shape_of_fields(const Point& point) {
  const std::vector<int64_t> shape =
      site_shape(point.lattice(), {point.replicas, point.lattice().components});
  return {shape.begin(), shape.end()};
}

nb::ndarray<nb::numpy, double> to_numpy(std::vector<double> values,
                                        const std::vector<size_t>& shape) {
  const auto held = std::make_shared<std::vector<double>>(std::move(values));
  return {held->data(), shape.size(), shape.data(), owner_of(held)};
}

StridedFields on_device(const nb::ndarray<nb::ro>& array, const Point& point, const Device& device,
                        std::shared_ptr<void>& upload) {
  const bool is_double = array.dtype() == nb::dtype<double>();
  if (!is_double && array.dtype() != nb::dtype<float>())
    throw InputError("field: must be of float32 or float64");
  const std::vector<int64_t> strides = strides_along(array, point);
  StridedFields fields{array.data(),
                       is_double ? Precision::float64 : Precision::float32,
                       strides[0],
                       strides[1],
                       {}};
  std::reverse_copy(strides.begin() + 2, strides.end(), fields.axis_strides.begin());

  const bool is_on_host = array.device_type() == nb::device::cpu::value;
  if (!is_on_host && !(device.is_gpu && array.device_id() == 0))
    throw InputError("field: is on another device than the simulation; move it there first");
  if (is_on_host && device.is_gpu) {  // The package has made it contiguous.
    const auto bytes = static_cast<int64_t>(array.nbytes());
    device.backend->perform({Allocate{bytes, &upload}});
    device.backend->perform({Copy{upload.get(), array.data(), bytes}});
    fields.data = upload.get();
  }
  return fields;
}

}  // namespace phisweep::python
