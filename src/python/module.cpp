// phisweep._native, which analysis/phisweep/simulation.py wraps. It is no public interface.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "driver/simulation_runs.hpp"
#include "observables/series_row.hpp"
#include "python/shared_simulation.hpp"
#include "storage/update_json.hpp"

namespace phisweep::python {
namespace {

using Texts = std::vector<std::string>;
using Held = std::unique_ptr<Simulation>;
// Names and lengths, as in Column.
using NamedLengths = std::vector<std::pair<std::string, int64_t>>;

void raise_as(const char* name, const std::string& message) {
  const nb::object text =
      nb::steal(PyUnicode_DecodeUTF8(message.data(), std::ssize(message), "replace"));
  PyErr_SetObject(nb::module_::import_("phisweep.errors").attr(name).ptr(), text.ptr());
}

void translate(const std::exception_ptr& error, void* /*payload*/) {
  try {
    std::rethrow_exception(error);
  } catch (const InputError& mistake) {
    raise_as("InputError", mistake.what());
  } catch (const std::runtime_error& failure) {
    raise_as("PhisweepError", failure.what());
  }
}

// `text` is a run file's content, or None for the file at `path`. Paths in a text start from
// `path`.
void open(SharedSimulation& self, const std::optional<std::string>& text,
          const std::filesystem::path& path, const Texts& overrides, nb::handle progress) {
  self.change(progress, [&](Held& held, const Poll& poll) {
    const Run run = text ? parse_run(*text, path, overrides) : load_run(path, overrides);
    held = std::make_unique<Simulation>(run, *self.device().backend, poll);
  });
}

void restore(SharedSimulation& self, const std::string& header, const nb::bytes& states) {
  const std::span bytes(static_cast<const std::byte*>(states.data()), states.size());
  self.change(nb::none(), [&](Held& held, const Poll&) {
    held = std::make_unique<Simulation>(header, bytes, *self.device().backend);
  });
}

nb::tuple save(SharedSimulation& self) {
  const auto [header, states] = self.read(std::mem_fn(&Simulation::save));
  return nb::make_tuple(header, nb::bytes(states.data(), states.size()));
}

// As JSON: all that stays as it is until the couplings are set.
std::string describe(const Simulation& simulation) {
  const Point& point = simulation.point();
  Json columns = Json::object();
  for (const Column& column : measured_columns(point)) columns[column.name] = column.length;
  Json facts = {{"settings", Json::parse(point.settings)},
                {"update", to_json(simulation.update())},
                {"columns", columns}};
  if (point.particles > 0) facts["tuned_mass2"] = point.action.mass2;
  return facts.dump();
}

nb::dict tables(SharedSimulation& self) {
  const auto [values, lattice] = self.read([](const Simulation& simulation) {
    return std::pair(simulation.tables() != nullptr ? *simulation.tables() : Tables{},
                     simulation.point().lattice());
  });
  nb::dict arrays;
  const auto add = [&](const char* name, const std::vector<double>& table, const auto& shape) {
    if (!table.empty()) arrays[name] = to_numpy(table, {shape.begin(), shape.end()});
  };
  add("mass2", values.mass2, site_shape(lattice));
  add("field", values.field, site_shape(lattice));
  add("links", values.links, site_shape(lattice, {lattice.dimensions}));
  return arrays;
}

Fields fields(SharedSimulation& self, bool as_sample) {
  return self.read([&](Simulation& simulation) {
    const Point& point = simulation.point();
    return Fields{as_sample ? simulation.sample_of_fields() : simulation.copy_of_fields(),
                  shape_of_fields(point), point.shape.precision, self.device()};
  });
}

void set_fields(SharedSimulation& self, const nb::ndarray<nb::ro>& array) {
  self.change(nb::none(), [&](Held& held, const Poll&) {
    std::shared_ptr<void> upload;
    held->set_fields(on_device(array, held->point(), self.device(), upload));
  });
}

auto flat_array(std::vector<double> values) {
  const size_t size = values.size();
  return to_numpy(std::move(values), {size});
}

auto measure(SharedSimulation& self) {
  return flat_array(self.read([](Simulation& simulation) {
    std::vector<double> values;
    const auto keep = [&](std::span<const double> row) { values.assign(row.begin(), row.end()); };
    simulation.take_rows(simulation.point(), 1, 0, keep, [] {});
    return values;
  }));
}

auto run(SharedSimulation& self, std::optional<uint64_t> measurements, nb::handle after_row,
         nb::handle progress) {
  std::function<void()> call_python;
  if (!after_row.is_none()) {
    call_python = [&] {
      const nb::gil_scoped_acquire gil;
      after_row();
    };
  }
  return flat_array(self.change(progress, [&](Held& held, const Poll& poll) {
    return measure_series(*held, measurements, call_python, poll);
  }));
}

std::vector<Column> as_columns(const NamedLengths& all) {
  std::vector<Column> columns;
  for (const auto& [name, length] : all) columns.push_back({name, length});
  return columns;
}

nb::dict summary_of(SharedSimulation& self,
                    const nb::ndarray<const double, nb::c_contig, nb::device::cpu>& rows,
                    const NamedLengths& more) {
  const Summary summary = self.read([&](const Simulation& simulation) {
    return summarise_rows(simulation, {rows.data(), rows.size()}, as_columns(more));
  });
  nb::dict results;
  for (const Result& result : summary.results) {
    std::vector<double> parts;
    for (const auto part : {&Estimate::mean, &Estimate::error, &Estimate::tau}) {
      for (const Estimate& estimate : result.values) parts.push_back(estimate.*part);
    }
    std::vector<size_t> shape{3};
    if (result.is_array) shape.push_back(result.values.size());
    results[result.name.c_str()] = to_numpy(std::move(parts), shape);
  }
  nb::dict all;
  all["results"] = results;
  all["warnings"] = summary.warnings;
  all["remarks"] = summary.remarks;
  return all;
}

void bind_fields(nb::module_& module) {
  nb::class_<Fields>(module, "Fields")
      .def_ro("shape", &Fields::shape)
      .def_prop_ro("itemsize", [](const Fields& self) { return bytes_of(self.precision); })
      .def_prop_ro("on_gpu", [](const Fields& self) { return self.device.is_gpu; })
      .def_prop_ro(
          "address",
          [](const Fields& self) { return reinterpret_cast<uintptr_t>(self.memory.get()); })
      .def("to_numpy", &Fields::to_numpy, nb::rv_policy::reference)
      .def("to_dlpack", &Fields::to_dlpack, nb::rv_policy::reference)
      .def("first", &Fields::first)
      .def("on_host", &Fields::on_host)
      .def("copy", &Fields::copy);
}

void bind_simulation(nb::module_& module) {
  using Self = SharedSimulation;
  const auto object = [](const char* name) { return nb::arg(name).none(); };
  nb::class_<Self>(module, "Simulation")
      .def(nb::init<const std::string&, int>())
      .def("open", open, object("text"), nb::arg("path"), nb::arg("overrides"), object("progress"))
      .def("restore", restore)
      .def("save", save)
      .def("take_warnings", &Self::take_warnings)
      .def_prop_ro("on_gpu", [](const Self& self) { return self.device().is_gpu; })
      .def_prop_ro("device_name", [](const Self& self) { return self.device().backend->name(); })
      .def_prop_ro("steps", &Self::steps)
      .def("describe", [](Self& self) { return self.read(describe); })
      .def("tables", tables)
      .def("fields", fields, nb::arg("as_sample") = false)
      .def("set_fields", set_fields)
      .def("measure", measure)
      .def("run", run, object("measurements"), object("after_row"), object("progress"))
      .def("summarise", summary_of)
      .def("require_new_columns",
           [](Self& self, const NamedLengths& more) {
             self.read([&](Simulation& own) { with_columns(own.point(), as_columns(more)); });
           })
      .def("require_samples",
           [](Self& self) { self.read([](Simulation& own) { require_samples(own.point()); }); })
      .def("step", &Self::step, nb::arg("steps"), object("progress"))
      .def("thermalise",
           [](Self& self, nb::handle progress) {
             self.change(progress, [](Held& held, const Poll& poll) { held->thermalise(poll); });
           })
      .def("spacing",
           [](Self& self, nb::handle progress) {
             return self.change(progress, [](Held& held, const Poll& poll) {
               return independent_spacing(*held, poll);
             });
           })
      .def("change", [](Self& self, const Texts& overrides, bool retune) {
        self.change(nb::none(),
                    [&](Held& held, const Poll& poll) { held->change(overrides, retune, poll); });
      });
}

}  // namespace
}  // namespace phisweep::python

NB_MODULE(_native, module) {
  using namespace phisweep::python;
  nb::register_exception_translator(translate);
  // A simulation in a global or a reference cycle is no leak that a user could mend.
  nb::set_leak_warnings(false);
  bind_fields(module);
  bind_simulation(module);
  // OpenMP's threads do not survive a fork, and a child would wait for them for ever.
  module.def("release_threads", [] { omp_pause_resource_all(omp_pause_soft); });
}
