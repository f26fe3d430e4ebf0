// phisweep lens: the gravitational lensing by dark-matter halos, at listed points or on a grid.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/npy.hpp"
#include "chain/tasks.hpp"
#include "cli/devices.hpp"
#include "couplings/halos.hpp"

namespace phisweep::cli {
namespace {

constexpr int64_t max_grid_points = int64_t{1} << 30;

constexpr const char* lens_schema = R"({"properties": {
  "halos": {"$ref": "#/definitions/lens/properties/halos"},
  "checksum": {},
  "points": {"items": {"$ref": "#/definitions/position"}, "examples": [[[1, 0], [0.5, 2]]]},
  "grid": {"properties": {
    "size": {"minItems": 2, "maxItems": 2, "items": {"minimum": 1, "maximum": 1073741824}, "examples": [[512, 512]]},
    "spacing": {"exclusiveMinimum": 0, "default": 1},
    "centre": {"$ref": "#/definitions/position"}}}}})";

std::array<double, 2> read_pair(const Value& value) {
  const std::vector<Value> pair = value.list();
  return {pair[0].number(), pair[1].number()};
}

LensGrid read_grid(const Section& section) {
  const Value size = section["size"];
  const std::vector<Value> sides = size.list();
  const double spacing = section["spacing"].number();
  LensGrid grid{{}, read_pair(section["centre"]), {spacing, spacing}};
  for (int axis = 0; axis < 2; ++axis) {
    grid.size[axis] = sides[axis].small_count();
    grid.origin[axis] -= spacing * std::floor(grid.size[axis] / 2.0);
  }
  if (grid.points() > max_grid_points) size.fail("has more than 2^30 points");
  return grid;
}

void print_points(const std::vector<Halo>& halos, const Value& points) {
  Names lines;
  for (const Value& point : points.list()) {
    const auto [x, y] = read_pair(point);
    const auto values = lensing_at(halos, x, y);
    Json entry = {{"x", x}, {"y", y}};
    for (int quantity = 0; quantity < Lensing::count; ++quantity)
      entry[Lensing::names[quantity]] = values[quantity];
    if (!std::isfinite(values[Lensing::kappa])) {
      fmt::print(stderr,
                 "warning: ({}, {}) is the centre of an sis or another halo without a core, where "
                 "all but psi is null\n",
                 x, y);
    }
    lines.push_back(entry.dump());
  }
  fmt::print("[{}]\n", fmt::join(lines, ",\n "));
}

void write_maps(const std::vector<Halo>& halos, const LensGrid& grid, const Arguments& arguments) {
  const auto backend = lone_device(arguments).backend;
  std::vector<double> maps(Lensing::count * grid.points());
  backend->perform({LensMaps{halos, grid, maps}});
  const std::span kappa = std::span(maps).subspan(Lensing::kappa * grid.points(), grid.points());
  if (!std::ranges::all_of(kappa, [](double value) { return std::isfinite(value); })) {
    fmt::print(
        stderr,
        "warning: a pixel is the centre of a halo without a core, where all but psi is NaN\n");
  }
  const fs::path folder = results_folder(arguments);
  fs::create_directories(folder);
  for (int quantity = 0; quantity < Lensing::count; ++quantity) {
    const fs::path path = folder / fmt::format("{}.npy", Lensing::names[quantity]);
    save_array(path, {grid.size[1], grid.size[0]},
               std::span(maps).subspan(quantity * grid.points(), grid.points()));
    fmt::print("{}\n", path.string());
  }
}

}  // namespace

ExitStatus lens(const Arguments& arguments) {
  std::vector<Halo> halos;
  LensGrid grid{};
  try {
    Json json = parse_json(read_run_text(arguments.target));
    const KeyRule rule = rule_from(Json::parse(lens_schema));
    const Section file({json, ""}, rule);
    const HaloList list = read_halos(file, fs::path(arguments.target).parent_path());
    for (const std::string& note : list.notes) fmt::print(stderr, "note: {}\n", note);
    halos = list.halos;
    if (file.has("points") == file.has("grid"))
      throw InputError(R"(give either "points" or "grid")");
    if (file.has("points")) {
      print_points(halos, file["points"]);
      return success;
    }
    grid = read_grid(file.section("grid"));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", arguments.target, error.what()));
  }
  write_maps(halos, grid, arguments);
  return success;
}

}  // namespace phisweep::cli
