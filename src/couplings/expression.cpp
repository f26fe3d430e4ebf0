// A coupling whose values are a formula in the coordinates.
#include <fmt/format.h>
#include <muParser.h>

#include <boost/algorithm/string.hpp>
#include <set>

#include "couplings/drive.hpp"

namespace phisweep {
namespace {

using Constants = std::map<std::string, double>;

// A parsed formula. Each thread needs its own.
class Formula {
 public:
  Formula(const std::string& text, const Constants& constants, const CouplingContext& context) {
    // muparser's optimiser reorders arithmetic, differently from version to version.
    parser_.EnableOptimizer(false);
    parser_.ClearConst();
    parser_.DefineConst("pi", std::numbers::pi);
    for (const char* name : {"log", "ln"}) {
      parser_.DefineFun(name,
                        static_cast<mu::fun_type1>([](double value) { return std::log(value); }));
    }
    for (int axis = 0; axis < context.lattice.dimensions; ++axis) {
      parser_.DefineVar(std::string(1, axis_names[axis]), &position_[axis]);
      parser_.DefineConst(std::string("l") + axis_names[axis],
                          context.lattice.side[axis] * context.spacing);
    }
    parser_.DefineVar("r", &radius_);
    if (context.has_time) parser_.DefineVar("t", &time_);
    for (const auto& [name, value] : constants) parser_.DefineConst(name, value);
    parser_.SetExpr(text);
  }

  double at(const CouplingContext::Position& position, double time) {
    position_ = position;
    time_ = time;
    radius_ = 0;
    for (const double x : position) radius_ += x * x;
    radius_ = std::sqrt(radius_);
    return parser_.Eval();
  }

  [[nodiscard]] const mu::Parser& parser() const { return parser_; }

 private:
  mu::Parser parser_;
  CouplingContext::Position position_{};
  double radius_ = 0, time_ = 0;
};

Constants read_constants(const Value& value, int dimensions) {
  if (!value.json().is_object()) value.expected(R"(numbers by name, as {"omega": 0.1})");
  Names taken{"pi", "r", "t"};
  for (int axis = 0; axis < dimensions; ++axis)
    taken.insert(taken.end(), {std::string{axis_names[axis]}, std::string{'l', axis_names[axis]}});
  Constants constants;
  for (const auto& [name, json] : value.json().items()) {
    const Value constant(json, value.path() + '.' + name);
    if (std::ranges::count(taken, name) > 0)
      constant.fail("that name has a meaning in formulas already; choose another");
    constants[name] = constant.number();
  }
  return constants;
}

// muparser would take such a sign for an assignment.
bool has_lone_equals_sign(const std::string& text) {
  for (size_t at = text.find('='); at != std::string::npos; at = text.find('=', at + 1)) {
    const bool second =
        at > 0 && std::string_view("<>=!").find(text[at - 1]) != std::string_view::npos;
    if (!second && text.compare(at, 2, "==") != 0) return true;
  }
  return false;
}

// muparser would read a < x < b as (a < x) < b, which compares 0 or 1 with b.
bool has_chained_comparison(const std::string& text) {
  std::vector<int> comparisons{0};  // in the present operand, at each depth of brackets
  for (size_t at = 0; at < text.size(); ++at) {
    const auto is_among = [&](std::string_view signs) {
      return signs.find(text[at]) != std::string_view::npos;
    };
    if (text[at] == '(') comparisons.push_back(0);
    if (text[at] == ')' && comparisons.size() > 1) comparisons.pop_back();
    if (is_among("&|?:,")) comparisons.back() = 0;
    if (!is_among("<>=!")) continue;
    if (++comparisons.back() > 1) return true;
    if (text.compare(at + 1, 1, "=") == 0) ++at;
  }
  return false;
}

// The runs of letters, digits and underscores.
std::set<std::string> words_of(const std::string& text) {
  std::set<std::string> words;
  boost::split(words, text, !(boost::is_alnum() || boost::is_any_of("_")));
  return words;
}

// Refuses a formula that cannot be evaluated, and returns whether it depends on the time.
bool check_formula(const Value& value, const std::string& text, const Constants& constants,
                   const CouplingContext& context) {
  if (has_lone_equals_sign(text)) value.fail(R"(holds "="; to compare, write "==")");
  if (has_chained_comparison(text))
    value.fail("compares the result of a comparison; write a < x < b as a < x && x < b");
  if (words_of(text).contains("rnd") && !constants.contains("rnd"))
    value.fail(R"(rnd() follows no seed; for noise, add a coupling of "type": "disorder")");
  try {
    Formula formula(text, constants, context);
    formula.at({}, 0);
    if (formula.parser().GetNumResults() != 1)
      value.fail("holds a comma outside a function; write decimals with a point");
    return formula.parser().GetUsedVar().contains("t");
  } catch (const mu::ParserError& error) {
    const auto place = std::clamp<size_t>(error.GetPos(), 0, text.size());
    const bool unknown = error.GetCode() == mu::ecUNASSIGNABLE_TOKEN;
    value.fail(
        fmt::format("{}\n  {}\n  {:>{}}{}", error.GetMsg(), text, '^', place + 1,
                    unknown ? "\nA formula may use the lattice's coordinates among x, y, z and w, "
                              "their lengths Lx, ..., r, pi, its \"constants\", and in evolve t"
                            : ""));
  }
}

}  // namespace

Coupling make_expression(const Section& options, const CouplingContext& context) {
  const Target target = read_target(options, context);
  const Constants constants = read_constants(options["constants"], context.lattice.dimensions);
  const Value value = options["value"];
  const std::string text =
      value.json().is_number() ? value.json().dump() : lower_case(value.text());
  const bool depends_on_time = check_formula(value, text, constants, context);
  const std::set<std::string> words = words_of(text);
  for (const auto& [name, number] : constants) {
    if (words.contains(name)) continue;
    context.notes->push_back(fmt::format(
        "{}.constants.{:.80} has no effect, as the formula does not use it", options.path(), name));
  }
  // A link's angle is the vector potential times its length.
  const double scale = target.table == Table::links ? context.spacing : 1;
  const auto values = [=](int64_t site, double time, std::span<double> out) {
    Formula formula(text, constants, context);
    for (double& each : out) each = scale * formula.at(context.position(site++), time);
  };
  if (!depends_on_time) return {.terms = {{target, values}}};
  const auto drive = [=](double duration) {
    Formula formula(text, constants, context);
    const auto at = [&](int64_t site, double time) {
      return formula.at(context.position(site), time);
    };
    return survey_drive(at, target.table, context.lattice.volume, duration);
  };
  return {.terms = {{target, values}}, .drive = drive};
}

}  // namespace phisweep
