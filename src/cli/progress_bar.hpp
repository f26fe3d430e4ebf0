// On a terminal, one line of stderr that is redrawn; elsewhere, plain lines at growing intervals.
#pragma once

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/stopwatch.hpp"
#include "cli/text.hpp"

namespace phisweep::cli {

class ProgressBar {
 public:
  explicit ProgressBar(bool quiet) : quiet_(quiet) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { close(); }

  void show(const Progress& progress) {
    const double now = clock_.seconds();
    const bool last = progress.points_done == progress.points_total;
    const bool rate_known = progress.updates_per_second > 0;
    if (quiet_ || (now < next_seconds_ && !last) || (!rate_known && !progress.tuning)) return;
    std::string line = progress_text(progress);
    next_seconds_ = now + (terminal_ ? 0.1 : std::clamp(now / 4, 2.0, 600.0));
    if (!terminal_) return say(line);
    const int columns = terminal_columns() - 1;  // A line that wraps could not be redrawn.
    constexpr int beside_bar = 58;
    if (const int width = std::min(40, columns - beside_bar); width >= 8 && !progress.tuning) {
      const int filled = std::min(width, static_cast<int>(progress.fraction() * width));
      line = fmt::format("[{:<{}}] {}", std::string(filled, '#'), width, line);
    }
    fmt::print(stderr, "{}{:.{}}", clear_line, line, columns);
    drawn_ = true;
  }

  // Prints a line of its own, even when quiet.
  void say(const std::string& line) {
    close();
    fmt::print(stderr, "{}\n", line);
  }

  void close() {
    if (drawn_) std::fputs(clear_line, stderr);
    drawn_ = false;
  }

 private:
  static int terminal_columns() {
    winsize size{};
    return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
  }

  static constexpr const char* clear_line = "\r\033[K";
  bool quiet_;
  bool terminal_ = ::isatty(STDERR_FILENO) == 1;
  bool drawn_ = false;
  Stopwatch clock_;
  double next_seconds_ = 0;
};

}  // namespace phisweep::cli
