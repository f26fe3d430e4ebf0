"""H of an extended model from its definition, with a layer of ghosts. It shares no program code."""

import numpy as np


class Model:
    """Fields have the axes (N, ..., y, x)."""

    def __init__(self, lattice, action):
        self.size, self.n = lattice["size"], lattice.get("components", 1)
        self.shape = (self.n, *self.size[::-1])
        self.volume = int(np.prod(self.size))
        self.boundaries = self.per_axis(lattice.get("boundary", "periodic"))
        self.stiffness = self.per_axis(action.get("stiffness", 1))
        self.action = action

    def per_axis(self, value):
        return value if isinstance(value, list) else [value] * len(self.size)

    def has_walls(self, axis):
        return self.boundaries[axis] not in ("periodic", "antiperiodic")

    def padded(self, phi, axis):
        """With that axis last, and a ghost at each end."""
        line, boundary = np.moveaxis(phi, -1 - axis, -1), self.boundaries[axis]
        first, last = line[..., :1], line[..., -1:]
        if isinstance(boundary, dict):
            walls = [np.pad(np.ravel(end), (0, self.n))[: self.n] for end in boundary["dirichlet"]]
            low, high = (0 * first + wall.reshape(-1, *[1] * len(self.size)) for wall in walls)
        else:
            low, high = {
                "periodic": (last, first),
                "antiperiodic": (-last, -first),
                "neumann": (first, last),
                "dirichlet": (0 * first, 0 * last),
            }[boundary]
        return np.concatenate([low, line, high], -1)

    def densities(self, phi):
        """The columns at each site, which has the link ahead of it and that to a low wall."""
        length2 = (phi**2).sum(0)
        columns = {"phi2": length2, "phi4": length2**2, "phi6": length2**3}
        columns["component4"] = (phi**4).sum(0)
        laplacian = 0
        for axis in range(len(self.size)):
            steps = np.diff(self.padded(phi, axis))
            laplacian = laplacian + np.moveaxis(np.diff(steps), -1, -1 - axis)
            links = (steps**2).sum(0)
            links[..., 1] += links[..., 0] * self.has_walls(axis)
            columns[f"gradient2_{'xyzw'[axis]}"] = np.moveaxis(links[..., 1:], -1, -1 - axis)
        gradients = [columns[f"gradient2_{name}"] for name in "xyzw"[: len(self.size)]]
        columns |= {"gradient2": sum(gradients), "laplacian2": (laplacian**2).sum(0)}
        monomials = self.action.get("monomials", [])
        products = [
            np.prod([c**p for c, p in zip(phi, m["powers"], strict=True)], 0) for m in monomials
        ]
        coupling = dict.fromkeys(("lambda", "sextic", "anisotropy", "field"), 0) | self.action
        columns["energy"] = (
            sum(s / 2 * gradient for s, gradient in zip(self.stiffness, gradients, strict=True))
            + coupling["lambda"] / 2 * columns["laplacian2"]
            + coupling["mass2"] / 2 * length2
            + coupling["gamma"] / 24 * columns["phi4"]
            + coupling["sextic"] / 720 * columns["phi6"]
            + coupling["anisotropy"] / 24 * columns["component4"]
            + sum(m["coefficient"] * p for m, p in zip(monomials, products, strict=True))
            - coupling["field"] * phi[0]
        )
        return columns | {"monomial": np.array(products)}

    def energy(self, phi):
        return self.densities(phi)["energy"].sum()

    def slope(self, phi):
        """dH/dphi, exact to rounding since H is a polynomial."""
        steps = 1e-20j * np.eye(phi.size).reshape(-1, *self.shape)
        return np.array([1e20 * self.energy(phi + step).imag for step in steps]).reshape(self.shape)

    def gaussian(self):
        """The mean and the covariance of a free field, with its values in one row."""
        at_zero = self.slope(np.zeros(self.shape)).ravel()
        units = np.eye(at_zero.size).reshape(-1, *self.shape)
        inverse = np.linalg.inv([self.slope(unit).ravel() - at_zero for unit in units])
        return -inverse @ at_zero, self.action.get("temperature", 1) * inverse


def chain_moments(potential, sites, ends):
    """<phi> and <phi^2> of a line with unit stiffness and one component, by transfer matrices."""
    phi = np.linspace(-5, 5, 401)
    link = np.exp(-((phi[:, None] - phi) ** 2) / 2)
    weights = [np.exp(-potential(phi)) for _ in range(sites)]
    if isinstance(ends, list):
        weights[0] = weights[0] * np.exp(-((phi - ends[0]) ** 2) / 2)
        weights[-1] = weights[-1] * np.exp(-((phi - ends[1]) ** 2) / 2)
    closing = {"periodic": link, "antiperiodic": link[::-1]}.get(str(ends), np.ones_like(link))

    def total(site, inserted):
        product = np.eye(phi.size)
        for at, weight in enumerate(weights):
            product = product * (weight * inserted if at == site else weight)
            product = product @ (link if at + 1 < sites else closing)
        return np.trace(product)

    return [np.mean([total(site, phi**n) for site in range(sites)]) / total(0, 1) for n in (1, 2)]
