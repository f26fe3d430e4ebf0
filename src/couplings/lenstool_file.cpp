// The names and conversions are those of Lenstool and Lenstool-HPC; none of their code is used.
#include "couplings/lenstool_file.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string.hpp>
#include <boost/math/quadrature/gauss.hpp>
#include <charconv>
#include <map>
#include <numbers>
#include <optional>
#include <sstream>

#include "base/section.hpp"

namespace phisweep {
namespace {

constexpr double speed_of_light = 299792.458;  // in km/s
constexpr double pi_over_c2 = 7.20997e-6;      // in arcseconds over (km/s)^2, as Lenstool rounds it

struct Line {
  size_t number;
  Names words;  // at least one, in lower case

  [[noreturn]] void fail(const std::string& problem) const {
    throw InputError(fmt::format("line {}: {:.60}: {}", number, words[0], problem));
  }

  [[nodiscard]] double value() const {
    if (words.size() != 2) fail("expected one number after it; a comment begins with #");
    const std::string_view text = std::string_view(words[1]).substr(words[1][0] == '+' ? 1 : 0);
    double found = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), found);
    if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(found))
      fail(fmt::format("expected a number such as 0.5, but found {:.60}", words[1]));
    return found;
  }
};

// A heading, and the lines up to its "end".
struct Block {
  Line head;
  std::vector<Line> lines{};

  [[nodiscard]] bool is(std::string_view start) const { return head.words[0].starts_with(start); }
};

bool begins_potential(const Line& line) { return line.words[0].starts_with("potenti"); }

std::vector<Line> lines_of(std::string_view bytes) {
  std::string text = as_utf8(bytes);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  boost::replace_all(text, "\r\n", "\n");
  Names rows;
  boost::split(rows, text, boost::is_any_of("\r\n"));
  std::vector<Line> lines;
  for (size_t row = 0; row < rows.size(); ++row) {
    std::istringstream words(lower_case(rows[row].substr(0, rows[row].find('#'))));
    Line line{row + 1, {std::istream_iterator<std::string>(words), {}}};
    if (!line.words.empty()) lines.push_back(std::move(line));
  }
  return lines;
}

std::vector<Block> blocks_of(const std::vector<Line>& lines) {
  std::vector<Block> blocks;
  for (auto line = lines.begin(); line != lines.end(); ++line) {
    if (line->words[0].starts_with("fini")) {
      const auto late = std::find_if(line, lines.end(), begins_potential);
      if (late == lines.end()) break;
      late->fail(fmt::format("comes after the {} of line {}; move it up, or remove it",
                             line->words[0], line->number));
    }
    if (line->words[0] == "end") continue;
    Block& block = blocks.emplace_back(Block{*line});
    for (++line; line != lines.end() && line->words[0] != "end" && !begins_potential(*line); ++line)
      block.lines.push_back(*line);
    if (line == lines.end() || line->words[0] != "end")
      block.head.fail(R"(begins a section that has no "end")");
  }
  return blocks;
}

// A block's lines by their keys.
class Entries {
 public:
  // Each key comes with its other spellings, as "x_centre x_center".
  Entries(const Block& block, const Names& keys) : head_(block.head) {
    std::map<std::string, std::string> key_of;
    Names known;
    for (const std::string& spellings : keys) {
      Names words;
      boost::split(words, spellings, boost::is_space());
      for (const std::string& word : words) key_of[word] = words[0];
      known.push_back(words[0]);
    }
    for (const Line& line : block.lines) {
      const auto key = key_of.find(line.words[0]);
      if (key == key_of.end()) line.fail("unknown key." + suggest(line.words[0], known));
      if (!lines_.emplace(key->second, line).second) line.fail("is given twice; remove one");
    }
  }

  [[nodiscard]] bool has(const std::string& key) const { return lines_.contains(key); }
  [[nodiscard]] const Line& operator[](const std::string& key) const {
    if (!has(key)) head_.fail("has no " + key);
    return lines_.at(key);
  }
  [[nodiscard]] double value_or(const std::string& key, double fallback) const {
    return has(key) ? lines_.at(key).value() : fallback;
  }

 private:
  Line head_;
  std::map<std::string, Line> lines_;
};

// From the angular-diameter distance, with dark energy of w = wX + wa z/(1 + z).
double kpc_per_arcsecond(const Block& cosmology, double z) {
  const Entries given(cosmology,
                      {"model", "h0", "omegam omega", "omegax lambda", "omegak", "wx", "wa"});
  if (given.value_or("model", 1) != 1) given["model"].fail("only model 1 is known");
  const double matter = given["omegam"].value();
  const double dark = given.value_or("omegax", 1 - matter);
  const double curvature = 1 - matter - dark;
  if (std::abs(given.value_or("omegak", curvature) - curvature) > 1e-3)
    given["omegak"].fail("must be 1 - omegaM - omegaX");
  const double w = given.value_or("wx", -1);
  const double wa = given.value_or("wa", 0);
  const auto hubble_time = [&](double growth) {  // at 1 + z = growth, in units of today's
    const double dilution =
        std::pow(growth, 3 * (1 + w + wa)) * std::exp(3 * wa * (1 / growth - 1));
    return 1 / std::sqrt((matter * growth + curvature) * growth * growth + dark * dilution);
  };
  double distance = boost::math::quadrature::gauss<double, 30>::integrate(hubble_time, 1.0, 1 + z);
  if (const double root = std::sqrt(std::abs(curvature)); root > 1e-8)
    distance = (curvature > 0 ? std::sinh(root * distance) : std::sin(root * distance)) / root;
  const double kpc = 1000 * speed_of_light / given["h0"].value() * distance / (1 + z);
  if (!(kpc > 0 && std::isfinite(kpc))) cosmology.head.fail("gives no distance for z_lens");
  return kpc * std::numbers::pi / (180 * 3600);
}

class PotentialReader {
 public:
  PotentialReader(const Block* cosmology, Names& notes) : cosmology_(cosmology), notes_(notes) {}

  Json halo_of(const Block& block) {
    const int profile = profile_of(block);
    const Entries given(
        block, {"profil profile", "x_centre x_center", "y_centre y_center",
                "ellipticite ellipticity ellipticitymass", "ellip_pot",
                "angle_pos ellipticity_angle", "core_radius rcore", "core_radius_kpc",
                "cut_radius rcut", "cut_radius_kpc", "v_disp", "z_lens", "mag", "identity name"});
    require_one_plane(given);
    const bool isothermal = profile < 8;
    const double epot = potential_ellipticity(given, isothermal);
    const double speed = given["v_disp"].value();
    Json halo = {{"profile", isothermal ? "sis" : "piemd"},
                 {"centre", {given.value_or("x_centre", 0), given.value_or("y_centre", 0)}},
                 {"b0", (isothermal ? 4 : 6) * pi_over_c2 * speed * speed},
                 {"epot", std::abs(epot)},
                 {"angle", given.value_or("angle_pos", 0) + (epot < 0 ? 90 : 0)}};
    const double core = radius(given, "core_radius").value_or(0);
    const std::optional<double> cut = radius(given, "cut_radius");
    if (!isothermal) halo["rcore"] = core;
    if (profile == 81 && cut) {
      if (*cut <= core) block.head.fail("its cut radius must be above its core radius");
      halo["profile"] = "dpie";
      halo["rcut"] = *cut;
    }
    if (isothermal && core > 0) note_unused("core", profile);
    if (profile != 81 && cut > 0) note_unused("cut", profile);
    return halo;
  }

 private:
  // It is read first, since other profiles have other keys.
  static int profile_of(const Block& block) {
    for (const Line& line : block.lines) {
      if (!line.words[0].starts_with("profil")) continue;
      for (const int known : {1, 5, 8, 81}) {
        if (line.value() == known) return known;
      }
      line.fail(fmt::format("is {:.20}, but only 1 or 5 (sis), 8 (piemd) and 81 (dpie) are known",
                            line.words[1]));
    }
    block.head.fail("has no profil");
  }

  // That of the mass is (a^2 - b^2)/(a^2 + b^2).
  static double potential_ellipticity(const Entries& given, bool isothermal) {
    for (const char* key : {"ellipticite", "ellip_pot"}) {
      if (std::abs(given.value_or(key, 0)) >= 1) given[key].fail("must be below 1 in size");
    }
    const double of_mass = given.value_or("ellipticite", 0);
    if (of_mass == 0) return given.value_or("ellip_pot", 0);
    const double epot = of_mass / (isothermal ? 3 : 1 + std::sqrt(1 - of_mass * of_mass));
    if (std::abs(given.value_or("ellip_pot", epot) - epot) > 1e-3)
      given["ellip_pot"].fail("contradicts the ellipticity; remove one of the two");
    return epot;
  }

  void require_one_plane(const Entries& given) {
    if (!given.has("z_lens")) return;
    const Line& z = given["z_lens"];
    if (!plane_) plane_ = z;
    if (std::abs(z.value() - plane_->value()) <= 0.01) return;
    z.fail(fmt::format(
        "is {}, and {} on line {}; halos add up only in one plane, so give each plane its own file",
        z.value(), plane_->value(), plane_->number));
  }

  // In arcseconds. Lenstool writes each radius in kpc too.
  [[nodiscard]] std::optional<double> radius(const Entries& given, const std::string& key) const {
    const std::string in_kpc = key + "_kpc";
    for (const std::string& each : {key, in_kpc}) {
      if (given.value_or(each, 0) < 0) given[each].fail("must be 0 or more");
    }
    const auto direct = given.has(key) ? std::optional(given[key].value()) : std::nullopt;
    const double kpc = given.value_or(in_kpc, 0);
    if (kpc == 0) return given.has(in_kpc) ? direct.value_or(0) : direct;
    if (cosmology_ == nullptr) {
      if (direct > 0) return direct;
      given[in_kpc].fail("needs a cosmologie section; add one, or give " + key + " in arcseconds");
    }
    const double converted = kpc / kpc_per_arcsecond(*cosmology_, given["z_lens"].value());
    if (direct.value_or(0) == 0) return converted;
    if (std::abs(direct.value_or(0) - converted) <= 0.02 * converted + 1e-3) return direct;
    given[in_kpc].fail(fmt::format("is {:.4g} arcseconds, but {} is {}; remove one of the two",
                                   converted, key, given[key].value()));
  }

  void note_unused(const char* kind, int profile) {
    const std::string note =
        fmt::format("profile {} has no {} radius, so those given have no effect", profile, kind);
    if (std::ranges::count(notes_, note) == 0) notes_.push_back(note);
  }

  const Block* cosmology_;
  Names& notes_;
  std::optional<Line> plane_;  // the first z_lens
};

// Other sections steer Lenstool's own fits and maps. Refuses those that would add mass.
void require_no_mass(const Block& block) {
  for (const Line& line : block.lines) {
    if (block.is("potfile") && line.words[0] == "filein" && line.words.size() > 1 &&
        line.words[1] != "0") {
      line.fail(
          "names a catalogue of galaxies whose masses Lenstool has yet to fit; use the best.par "
          "that its run writes, which lists every halo");
    }
    if (line.words[0] == "v_disp" && !block.is("limit"))
      block.head.fail(R"(holds a v_disp, but a halo's section begins with "potentiel")");
  }
}

}  // namespace

Json lenstool_halos(std::string_view bytes, Names& notes) {
  const std::vector<Block> blocks = blocks_of(lines_of(bytes));
  const Block* cosmology = nullptr;
  const Line* count = nullptr;
  for (const Block& block : blocks) {
    if (block.is("cosmolog")) cosmology = &block;
    for (const Line& line : block.lines) {
      if (line.words[0] == "nlentille" || line.words[0] == "nlens") count = &line;
    }
  }
  PotentialReader reader(cosmology, notes);
  Json halos = Json::array();
  for (const Block& block : blocks) {
    begins_potential(block.head) ? halos.push_back(reader.halo_of(block)) : require_no_mass(block);
  }
  if (halos.empty()) throw InputError(R"(has no "potentiel" section)");
  if (count != nullptr && count->value() != static_cast<double>(halos.size())) {
    notes.push_back(fmt::format("{} is {}, but there are {} potentials, and all are used",
                                count->words[0], count->value(), halos.size()));
  }
  return halos;
}

}  // namespace phisweep
