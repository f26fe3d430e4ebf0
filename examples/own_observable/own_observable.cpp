// Adds an observable to phisweep: the share of sites at which the first component is above a level.
#include <iostream>
#include <phisweep/observable.hpp>
#include <phisweep/run.hpp>

namespace {

using namespace phisweep;

class Excursions final : public Observable {
 public:
  explicit Excursions(double level) : level_(level) {}

  [[nodiscard]] bool reads_field() const override { return true; }

  [[nodiscard]] std::vector<Column> columns(const Point& /*point*/) const override {
    return {{"above"}};
  }

  void record(const Point& point, const Sample& sample, std::vector<double>& row) const override {
    const auto first = sample.field.first(point.lattice().volume);
    const auto count =
        std::count_if(first.begin(), first.end(), [&](double phi) { return phi > level_; });
    row.push_back(static_cast<double>(count) / static_cast<double>(first.size()));
  }

  // The error of a derived value follows from its formula.
  [[nodiscard]] std::vector<Derived> derive(const Point& /*point*/,
                                            const Averages& averages) const override {
    const Linearised above = averages.mean("above");
    return {{"odds", {above / (1 - above)}}};
  }

 private:
  double level_;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw InputError("usage: own_observable RUN.json FOLDER");
  add_observable("excursions", {{"level", 0}}, [](const ObservableOptions& options) {
    return std::make_shared<Excursions>(options.at("level"));
  });
  std::unique_ptr<Backend> backend = find_gpu().backend;
  if (!backend) backend = cpu_backend();
  RunOptions options;
  options.folder = argv[2];
  execute(load_run(argv[1]), *backend, options);
  for (const Status::Entry& point : read_status(options.folder).points) {
    if (const Result* odds = point.summary.find("odds")) {
      std::cout << point.id << ": odds " << odds->values[0].mean << " +- " << odds->values[0].error
                << '\n';
    }
  }
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
