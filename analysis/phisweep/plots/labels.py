"""The symbols of keys, columns and results. Any other text is shown as it is."""

import re

from matplotlib.text import Text

FONT, MATHS_FONT = "STIXGeneral", "stix"  # They come with Matplotlib, and match Times.
FONT_POINTS, SMALL_FONT_POINTS = 9, 7.5
LONGEST = 70  # letters

_KEYS = {
    "mass2": "$m_0^2$",
    "gamma": r"$\gamma$",
    "lambda": r"$\lambda$",
    "kappa": r"$\kappa$",
    "beta": r"$\beta$",
    "field": "field $h$",
    "temperature": "$T$",
    "size": "$L$",
    "components": "$N$",
    **{f"stiffness.{number}": f"stiffness along ${axis}$" for number, axis in enumerate("xyzw")},
}
# As formulas, so that a mean can put them in brackets.
_COLUMNS = {
    "phi": r"\phi",
    "phi2": r"\phi^2",
    "phi4": r"\phi^4",
    "phi6": r"\phi^6",
    "gradient2": r"(\nabla\phi)^2",
    "laplacian2": r"(\nabla^2\phi)^2",
    "m": "m",
    "abs_m": r"|\,m\,|",
    "m2": "m^2",
    "m4": "m^4",
    "energy": "H/V",
    "modulation2": r"|\,m_k|^2",
    "modulation_k": r"|\,k\,|",
}
_RESULTS = {
    "xi": r"$\xi$",
    "xi_over_L": r"$\xi/L$",
    "binder": "Binder ratio $U_4$",
    "susceptibility": r"$\chi$",
    "connected_susceptibility": r"connected $\chi$",
    "heat_capacity": "heat capacity",
    "modulation_binder": "Binder ratio of $m_k$",
    "modulation_susceptibility": r"$\chi_k$",
    "modulation_alignment": "alignment",
    "tau of m2": r"$\tau$ of $m^2$",
    "helicity": r"helicity modulus $\Upsilon$",
    "condensate_fraction": "condensate fraction",
    "vortex_density": "vortex density",
    "angular_momentum": "angular momentum",
    "total_energy": "total energy",
    "chemical_potential": "chemical potential",
    **{f"link_{axis}": f"$A_{axis}$" for axis in "xyzw"},
    "round_trips": "round trips",
}
_SYMBOLS = _KEYS | {name: f"${formula}$" for name, formula in _COLUMNS.items()} | _RESULTS
_MEANS = {name: rf"$\langle {formula}\rangle$" for name, formula in _COLUMNS.items()}
_NAMES = {symbol: name for table in (_SYMBOLS, _MEANS) for name, symbol in table.items()}


def label(name: object) -> str:
    """Typesets a name, or the keys in "gamma = 6, lambda = 1". A dollar sign starts no maths."""
    text = re.sub(r"\d+\.\d{8,}", lambda number: f"{float(number[0]):.6g}", str(name))
    if text in _SYMBOLS:
        return _SYMBOLS[text]
    text = (text if len(text) <= LONGEST else text[: LONGEST - 3] + "...").replace("$", r"\$")
    if not re.fullmatch(r"([\w.]+ = [\w.+-]+(, |$))+", text):
        return text
    return re.sub(r"([\w.]+) = ", lambda key: f"{_KEYS.get(key[1], key[1])} = ", text)


def mean_label(name: str) -> str:
    return _MEANS.get(name) or label(name)


def plain(text: str) -> str:
    """A label as a table shows it: the name that it was made from, or its formula without TeX."""
    if text in _NAMES or not re.search(r"(?<!\\)\$", text):
        return _NAMES.get(text) or text.replace(r"\$", "$").replace("\N{MINUS SIGN}", "-")
    text = re.sub(r"\$[^$]+\$(?= =)", lambda symbol: _NAMES.get(symbol[0], symbol[0]), text)
    text = text.replace(r"\langle", "<").replace(r"\rangle", ">").replace("\N{MINUS SIGN}", "-")
    return re.sub(r"\\,|[$\\{}]", "", text)


def _with_minus(text: str) -> str:
    return re.sub(r"(?<= )-(?=\d)", "\N{MINUS SIGN}", text)


def typeset(text: Text, points: float = FONT_POINTS) -> None:
    """Gives a text the figures' font, and its symbol if it is a bare name."""
    text.set_text(_SYMBOLS.get(text.get_text(), _with_minus(text.get_text())))
    text.set_fontfamily(FONT)
    text.set_math_fontfamily(MATHS_FONT)
    text.set_fontsize(min(float(text.get_fontsize()), points))
