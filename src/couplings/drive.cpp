#include "couplings/drive.hpp"

namespace phisweep {
namespace {

using ValueAt = std::function<double(int64_t site, double time)>;

// Multiples of an irrational number, modulo 1, cover 0 to 1 evenly and match no period.
double scattered(int number, double irrational) { return std::fmod((number + 1) * irrational, 1); }

int64_t scattered_site(int number, int64_t sites) {
  return static_cast<int64_t>(scattered(number, std::numbers::phi) * static_cast<double>(sites));
}

double time_of(int probe, int probes, double duration) {
  return duration * (probe + scattered(probe, std::numbers::sqrt2)) / probes;
}

// How often a site's value turns round, which shows the frequency of a square wave too. Changes
// below `noise` do not count.
int count_turns(const ValueAt& value_at, int64_t site, double duration, double noise) {
  constexpr int probes = 1 << 13;
  int turns = 0;
  double last = value_at(site, 0);
  double direction = 0;
  for (int probe = 0; probe < probes; ++probe) {
    const double change = value_at(site, time_of(probe, probes, duration)) - last;
    if (!(std::abs(change) > noise)) continue;
    turns += static_cast<int>(change * direction < 0);
    direction = change;
    last += change;
  }
  return turns;
}

}  // namespace

// For a smooth formula f, the frequency is the size of f'' over that of f'.
Drive survey_drive(const ValueAt& value_at, Table table, int64_t sites, double duration) {
  constexpr int probes = 1 << 15;
  const double gap = duration * 0x1p-22;
  double slope2 = 0;
  double bend2 = 0;
  double swing = 0;
  double size = 0;
  for (int probe = 0; probe < probes; ++probe) {
    const int64_t site = scattered_site(probe, sites);
    const double time = time_of(probe, probes, duration - 2 * gap) + gap;
    const double value = value_at(site, time);
    const double before = value - value_at(site, time - gap);
    const double after = value_at(site, time + gap) - value;
    if (!std::isfinite(before + after)) continue;  // The run itself will refuse it.
    swing = std::max(swing, std::abs(value - value_at(site, 0)));
    size = std::max(size, std::abs(value));
    const double bend = std::abs(after - before);
    if (bend > std::abs(before + after) / 4) continue;  // a jump or a kink, which no step resolves
    slope2 += after * after;
    if (bend > 1e-14 * std::abs(value)) bend2 += bend * bend;
  }
  Drive drive;
  if (swing <= 1e-12 * size) return drive;
  drive.frequency = slope2 > 0 ? std::sqrt(bend2 / slope2) / gap : 0;
  for (int probe = 0; probe < 4; ++probe) {
    const int turns = count_turns(value_at, scattered_site(probe, sites), duration, 1e-3 * swing);
    drive.frequency = std::max(drive.frequency, std::numbers::pi * turns / duration);
  }
  if (table == Table::mass2) drive.mass2_swing = swing;
  if (table == Table::field) drive.field_swing = swing;
  return drive;
}

}  // namespace phisweep
