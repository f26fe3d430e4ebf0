# Sourced by the scripts that install packages and build.

cores=$(OMP_NUM_THREADS= nproc) # That variable is meant for a run, but nproc would obey it.

build_packages=(g++ cmake ninja-build libboost-program-options-dev nlohmann-json3-dev libfmt-dev
  librandom123-dev libxxhash-dev libfftw3-dev libmuparser-dev libopenmpi-dev openmpi-bin
  python3-dev python3-venv)

has_apt() { command -v apt-get >/dev/null; }

as_root() { if [[ $EUID -eq 0 ]]; then "$@"; else sudo "$@"; fi; }

install_missing() {
  local package missing=()
  if ! has_apt; then
    echo "There is no apt-get here; assuming that these are installed: $*" >&2
    return
  fi
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *"ok installed"* ]] ||
      missing+=("$package")
  done
  [[ ${#missing[@]} -gt 0 ]] || return 0
  echo "Installing with apt-get: ${missing[*]}" >&2
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    "${missing[@]}" >&2
}

# Whether apt-get would install the package at this version or later.
offers_version() {
  local candidate
  candidate=$(LC_ALL=C apt-cache policy "$1" | awk '/Candidate: [0-9]/ {print $2}')
  [[ -n $candidate ]] && dpkg --compare-versions "$candidate" ge "$2"
}

make_venv() { [[ -e build/venv/bin/pip ]] || python3 -m venv build/venv; }

pip_install() { build/venv/bin/pip install --quiet --disable-pip-version-check --no-compile "$@" >&2; }

# CMake looks for it, so it cannot wait for the other libraries.
install_nanobind() { make_venv && pip_install "$(grep -om1 'nanobind[<>=][^"]*' pyproject.toml)"; }

# Puts the Python package into build/venv, with its libraries and any of its extras ("test,lint").
install_python() {
  local extra extras stamps=()
  IFS=, read -ra extras <<<"${1:-plain}"
  for extra in "${extras[@]}"; do
    if [[ pyproject.toml -nt build/venv/installed-$extra ]]; then stamps+=("build/venv/installed-$extra"); fi
  done
  [[ ${#stamps[@]} -gt 0 ]] || return 0
  make_venv
  echo "Installing the Python package and its libraries with pip, into build/venv" >&2
  # pip would write its own `phisweep` through the link that is made below.
  rm -f build/venv/bin/phisweep
  SKBUILD_WHEEL_CMAKE=false SKBUILD_WHEEL_PY_API=py3 pip_install --editable ".${1:+[$1]}"
  # Of all that pip installed, only what a report imports is worth compiling now.
  env -u PYTHONDONTWRITEBYTECODE build/venv/bin/python -c \
    'import phisweep.report_page, matplotlib.backends.backend_pdf, xarray'
  ln -sf ../../phisweep build/venv/bin/phisweep
  touch "${stamps[@]}"
}
