#include "cli/progress_bar.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <utility>

#include "cli/text.hpp"

namespace phisweep::cli {
namespace {

constexpr const char* clear_line = "\r\033[K";

int terminal_columns() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressBar::ProgressBar(bool quiet) : quiet_(quiet), terminal_(::isatty(STDERR_FILENO) == 1) {}

void ProgressBar::show(const Progress& progress) {
  const double now = clock_.seconds();
  const bool last = progress.points_done == progress.points_total;
  const bool rate_known = progress.updates_per_second > 0;
  if (quiet_ || (now < next_seconds_ && !last) || (!rate_known && !progress.tuning)) return;
  std::string line = progress_text(progress);
  if (!terminal_) {
    next_seconds_ = now + std::clamp(now / 4, 2.0, 600.0);
    return say(line);
  }
  next_seconds_ = now + 0.1;
  // A line that wraps could not be redrawn.
  const int columns = terminal_columns() - 1;
  constexpr int beside_bar = 58;
  if (const int width = std::min(40, columns - beside_bar); width >= 8 && !progress.tuning) {
    const int filled = std::min(width, static_cast<int>(progress.fraction() * width));
    line = fmt::format("[{:<{}}] {}", std::string(filled, '#'), width, line);
  }
  fmt::print(stderr, "{}{:.{}}", clear_line, line, columns);
  drawn_ = true;
}

void ProgressBar::say(const std::string& line) {
  close();
  fmt::print(stderr, "{}\n", line);
}

void ProgressBar::close() {
  if (std::exchange(drawn_, false)) std::fputs(clear_line, stderr);
}

}  // namespace phisweep::cli
