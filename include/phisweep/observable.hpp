// An observable turns samples into series columns, and their means into derived values.
#pragma once

#include <map>
#include <string_view>

#include "phisweep/linearised.hpp"
#include "phisweep/summary.hpp"

namespace phisweep {

struct Column {
  std::string name;
  int64_t length = 0;  // 0 for a single number
  // False if its autocorrelation says nothing about the other results: see docs/results.md.
  bool can_be_slow = true;
  bool has_mean = true;  // false if its mean over the rows is no result, as that of the time is not

  [[nodiscard]] int64_t width() const { return std::max<int64_t>(length, 1); }
};

// One chain, at the step of one row.
struct Sample {
  uint64_t step = 0;
  const double* sums = nullptr;    // as in SumsLayout
  const Tables* tables = nullptr;  // null without couplings
  // The rest is set only for an observable that reads_field(), and the two spans only if it also
  // needs_whole_field(). Lattice describes the order of the values.
  std::function<void(int64_t first, std::span<double> values)> read_values{};
  std::span<const double> field{};
  std::span<const double> velocity{};  // of the wave equation
  std::function<std::vector<double>(const Observable& archiver, uint64_t number)> kept_field{};
  // On a ramp: how far along it is, from 0 to 1, and the work that it has done on the chain.
  double ramp_share = 0, work = 0;
};

// All that a finished point has measured, and a way to store more.
struct FinishedChains {
  const Series& series;
  uint64_t kept;  // fields of each replica, in the observable's own archive
  std::function<std::vector<double>(uint64_t number, int replica)> kept_field;
  std::function<std::vector<double>(int replica)> last_field;  // only with save_field
  // As NAME.npy, in the point's folder.
  std::function<void(const std::string& name, const std::vector<int64_t>& shape,
                     std::span<const double> values)>
      save;
  // The same for a structured array, with the values as [record][field].
  std::function<void(const std::string& name, const std::vector<std::string>& fields,
                     std::span<const double> values)>
      save_records{};
};

// Lets an observable set one chain's references, the values that its sums compare the field with.
struct References {
  uint64_t first_kept, end_kept;  // the fields in its archive that the chain does not have yet
  std::function<std::vector<double>(uint64_t number)> kept_field;
  std::function<void(int64_t first, std::span<const double> values)> write;
};

// The series' averages, for derived values to be written in.
class Averages {
 public:
  virtual ~Averages() = default;
  [[nodiscard]] virtual Linearised mean(std::string_view column, int64_t index = 0) const = 0;
  [[nodiscard]] virtual Linearised variance(std::string_view column) const = 0;
};

struct Derived {
  std::string name;
  std::vector<Linearised> values;  // NaN where there is none
  bool is_array = false;
  std::string if_missing{};  // the remark, where a value is NaN
};

// Several threads may use one at a time.
class Observable {
 public:
  virtual ~Observable() = default;

  // Asks for sums beyond those that are always made.
  virtual void request(SumsLayout& /*layout*/) const {}
  // Called before a chain's first row, and again whenever the observable has kept a field.
  virtual void set_references(const SumsLayout& /*layout*/, const References& /*chain*/) const {}
  // Asks for the field itself, which is then copied to the host for each row.
  [[nodiscard]] virtual bool reads_field() const { return false; }
  // Whether it must hold all of a field at once, which no rank of a split lattice can.
  [[nodiscard]] virtual bool needs_whole_field() const { return reads_field(); }
  // Asks for fields to be stored in a .npy file of this name. fields_kept() is how many there are
  // after so many rows, so a field is stored at each row where that number rises.
  [[nodiscard]] virtual std::string archive_name() const { return ""; }
  [[nodiscard]] virtual uint64_t fields_kept(const MeasurementSchedule& /*schedule*/,
                                             uint64_t /*rows*/) const {
    return 0;
  }

  [[nodiscard]] virtual std::vector<Column> columns(const Point& point) const = 0;
  // Appends the columns' values to a row.
  virtual void record(const Point& point, const Sample& sample, std::vector<double>& row) const = 0;

  [[nodiscard]] virtual std::vector<Derived> derive(const Point& /*point*/,
                                                    const Averages& /*averages*/) const {
    return {};
  }
  // Once the point has finished: results that need whole series or stored fields, not only
  // averages.
  [[nodiscard]] virtual std::vector<Result> digest(const Point& /*point*/,
                                                   const FinishedChains& /*chains*/) const {
    return {};
  }
  // Reasons to doubt the results, which become warnings. Write each as "code: reason".
  [[nodiscard]] virtual std::vector<std::string> caveats(const Point& /*point*/,
                                                         const Summary& /*summary*/) const {
    return {};
  }
  // What else a reader of the summary should know.
  [[nodiscard]] virtual std::vector<std::string> remarks(const Point& /*point*/,
                                                         const Summary& /*summary*/) const {
    return {};
  }
};

using ObservablePointer = std::shared_ptr<const Observable>;

// Lets run files that are loaded afterwards name an observable of your own. `defaults` lists its
// options; `make` gets their values, and may throw InputError.
using ObservableOptions = std::map<std::string, double>;
void add_observable(const std::string& type, const ObservableOptions& defaults,
                    const std::function<ObservablePointer(const ObservableOptions&)>& make);

inline std::string on_axis(std::string_view name, int axis) {
  return std::string(name) + '_' + axis_names[axis];
}

}  // namespace phisweep
