// The command line.
#include <fmt/format.h>

#include <boost/program_options.hpp>
#include <iostream>

#include "base/host.hpp"
#include "base/section.hpp"
#include "cli/commands.hpp"
#include "parallel/messages.hpp"

namespace phisweep::cli {
namespace {

namespace po = boost::program_options;

struct Command {
  std::string name;
  std::string target;  // empty if it takes none
  std::string purpose;
  Names options;
  ExitStatus (*action)(const Arguments&);

  [[nodiscard]] bool takes(const std::string& option) const {
    return std::count(options.begin(), options.end(), option) > 0;
  }
};

std::vector<Command> commands() {
  const Names running{
      "out", "device", "threads", "split", "set", "quiet", "checkpoint-seconds", "time-limit"};
  const Names checking{"device", "threads", "split", "set", "json"};
  const Names lensing{"out", "device", "threads"};
  const Names testing{"device", "threads"};
  return {
      {"run", "RUN.json", "run it, or resume it", running, run},
      {"relax", "RUN.json", "find its ground state", running, run},
      {"evolve", "RUN.json", "follow its start in real time", running, run},
      {"lens", "FILE.json", "evaluate lens halos at points, or as maps", lensing, lens},
      {"check", "RUN.json", "show its points, memory, disk and kernels; run nothing", checking,
       check},
      {"status", "DIR", "show the progress and the results so far", {}, status},
      {"bench", "", "measure this machine's speed", {"device", "threads", "json", "only"}, bench},
      {"selftest", "", "check this machine against itself and exact results", testing, selftest}};
}

po::options_description options_of(const Command& command, Arguments& into) {
  po::options_description all;
  auto add = all.add_options();
  add("out", po::value(&into.out)->value_name("DIR"), "the results folder (results/RUN)");
  add("device", po::value(&into.device)->value_name("NAME"), "auto, cpu or gpu (auto)");
  add("threads", po::value(&into.threads)->value_name("N"), "CPU threads (all)");
  add("split", po::value(&into.split)->value_name("GRID"),
      "under mpirun, cut each lattice over the ranks, as 2x2x1");
  add("set", po::value(&into.overrides)->value_name("PATH=VALUE"),
      "change a value of the run file; may be repeated");
  add("quiet", po::bool_switch(&into.quiet), "show no progress");
  add("checkpoint-seconds", po::value(&into.checkpoint_seconds)->value_name("S"),
      "the time between checkpoints (300)");
  add("time-limit", po::value(&into.time_limit)->value_name("S"),
      "stop after this many seconds, ready to resume");
  add("json", po::bool_switch(&into.json), "print JSON");
  add("only", po::value(&into.only)->value_name("TEXT"), "only the rows whose name holds this");

  po::options_description chosen("Options", 100);
  for (const auto& option : all.options()) {
    if (command.takes(option->long_name())) chosen.add(option);
  }
  chosen.add_options()("help,h", "show this");
  return chosen;
}

std::string usage() {
  std::string text =
      "Monte Carlo for the O(N) phi^4 lattice field with a (Laplacian phi)^2 term.\n\n";
  for (const Command& command : commands()) {
    text +=
        fmt::format("  phisweep {:<16} {}\n", command.name + ' ' + command.target, command.purpose);
  }
  return text + "\nphisweep COMMAND --help lists a command's options.\n";
}

void validate(const Arguments& arguments) {
  if (arguments.device != "auto" && arguments.device != "cpu" && arguments.device != "gpu") {
    throw InputError(fmt::format("--device: \"{}\" is not known.{}", arguments.device,
                                 suggest(arguments.device, {"auto", "cpu", "gpu"})));
  }
  if (arguments.threads < 0 || arguments.threads > 4096) {
    throw InputError("--threads: expected a number from 1 to 4096, or 0 for all");
  }
  if (!(arguments.checkpoint_seconds >= 0))
    throw InputError("--checkpoint-seconds: must be 0 or more");
  if (!(arguments.time_limit >= 0)) throw InputError("--time-limit: must be 0 or more");
}

ExitStatus perform(const Command& command, const Names& words) {
  Arguments arguments;
  arguments.command = command.name;
  const po::options_description visible = options_of(command, arguments);
  po::options_description all;
  all.add(visible).add_options()("target", po::value(&arguments.target));
  po::positional_options_description positional;
  if (!command.target.empty()) positional.add("target", 1);
  po::variables_map given;
  try {
    // Abbreviations would stop working whenever an option is added.
    const int style =
        po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
    po::store(po::command_line_parser(words).options(all).positional(positional).style(style).run(),
              given);
    po::notify(given);
  } catch (const po::error& error) {
    throw InputError(fmt::format("{}; see phisweep {} --help", error.what(), command.name));
  }
  const bool help = given.count("help") > 0;
  // Under mpirun, what cannot use several ranks is left to rank 0.
  if (launched().rank != 0 && (help || !command.takes("split"))) return success;
  if (help) {
    std::cout << fmt::format("phisweep {} {}: {}\n\n", command.name, command.target,
                             command.purpose)
              << visible;
    return success;
  }
  if (!command.target.empty() && arguments.target.empty()) {
    throw InputError(
        fmt::format("{1} is missing; use phisweep {0} {1}", command.name, command.target));
  }
  validate(arguments);
  return command.action(arguments);
}

ExitStatus dispatch(const Names& words) {
  if (words.empty()) {
    fmt::print(stderr, "{}", usage());
    return bad_input;
  }
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help" || words[0] == "--version") {
    fmt::print("{}", words[0] == "--version" ? "phisweep " + version() + '\n' : usage());
    return success;
  }
  Names names;
  for (const Command& command : commands()) {
    if (command.name == words[0]) return perform(command, {words.begin() + 1, words.end()});
    names.push_back(command.name);
  }
  throw InputError(fmt::format("\"{}\" is not a command.{}", words[0], suggest(words[0], names)));
}

}  // namespace
}  // namespace phisweep::cli

int main(int argc, char** argv) {
  namespace cli = phisweep::cli;
  try {
    return cli::dispatch({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    // All ranks have the same error. The others exit with 0, or the launcher might kill rank 0
    // before it has printed the message.
    if (phisweep::launched().rank != 0) return cli::success;
    std::fprintf(stderr, "error: %s\n", phisweep::describe(error).c_str());
    return dynamic_cast<const phisweep::InputError*>(&error) != nullptr ? cli::bad_input
                                                                        : cli::failure;
  }
}
