"""The model with couplings as dense matrices, written apart from the program."""

import numpy as np


class Dense:
    """Arrays have the axes (..., y, x); psi = phi_1 + i phi_2."""

    def __init__(self, size, mass2, lambda_=0.0, stiffness=1.0, temperature=1.0):
        self.shape, self.volume = tuple(size[::-1]), int(np.prod(size))
        self.x = [np.indices(self.shape)[-1 - axis] - side // 2 for axis, side in enumerate(size)]
        self.r2 = sum(x**2 for x in self.x)
        self.mass2 = np.full(self.shape, float(mass2))
        self.field = np.zeros(self.shape)
        self.links = np.zeros((len(size), *self.shape))
        self.lambda_, self.stiffness, self.temperature = lambda_, stiffness, temperature

    def add_flux(self, quanta):
        lx, ly = self.shape[-1], self.shape[-2]
        b = 2 * np.pi * quanta / (lx * ly)
        self.links[1] += b * self.x[0]
        self.links[0][..., -1] -= b * lx * self.x[1][..., -1]

    def add_rotation(self, omega):
        x, y = self.x[:2]
        self.links[:2] += omega / (2 * self.stiffness) * np.array([-y, x])
        self.mass2 -= omega**2 * (x**2 + y**2) / (4 * self.stiffness)

    def derivatives(self):
        sites = np.arange(self.volume).reshape(self.shape)
        for axis, angles in enumerate(self.links):
            matrix = -np.eye(self.volume, dtype=complex)
            matrix[sites.ravel(), np.roll(sites, -1, -1 - axis).ravel()] += np.exp(
                -1j * angles.ravel()
            )
            yield matrix

    def minus_laplacian(self):
        return sum(matrix.conj().T @ matrix for matrix in self.derivatives())

    def quadratic_form(self):
        k = self.minus_laplacian()
        return self.stiffness * k + self.lambda_ * k @ k + np.diag(self.mass2.ravel())

    def mean(self):
        return np.linalg.solve(self.quadratic_form(), self.field.ravel())

    def second_moments(self, components):
        """<psi(x) psi*(y)> at gamma = 0, summed over the field's psis."""
        covariance = components * self.temperature * np.linalg.inv(self.quadratic_form())
        return covariance + np.outer(self.mean(), self.mean().conj())

    def columns(self, components):
        moments, k = self.second_moments(components), self.minus_laplacian()
        operators = {"phi2": np.eye(self.volume), "gradient2": k, "laplacian2": k @ k}
        return {
            name: np.trace(each @ moments).real / self.volume for name, each in operators.items()
        }

    def energy(self, psi, gamma):
        psi = psi.ravel()
        quadratic = (psi.conj() @ self.quadratic_form() @ psi).real / 2
        return quadratic + gamma / 24 * (abs(psi) ** 4).sum() - self.field.ravel() @ psi.real


def as_psi(fields):
    """From (replica, N, ...)."""
    return fields[:, 0] + (1j * fields[:, 1] if fields.shape[1] > 1 else 0j)
