"""Each group's rate of an outcome, where a row's group is known only as probabilities.

`moments[y]` sums, over the rows whose outcome is y, the products of any four of the probabilities.
"""

from typing import NamedTuple

import numpy as np

from .intervals import Estimate, share


class Rates(NamedTuple):
    value: np.ndarray
    covariance: np.ndarray

    @property
    def complement(self) -> Rates:
        return Rates(1 - self.value, self.covariance)

    @property
    def estimate(self) -> Estimate:
        return Estimate.normal(self.value, np.sqrt(np.diag(self.covariance).clip(0)))

    def error_of(self, reference: int, times: np.ndarray | float = 1) -> np.ndarray:
        """Return the standard error of each rate less a multiple of the reference's."""
        own, shared = np.diag(self.covariance), self.covariance[reference]
        return np.sqrt((own - 2 * times * shared + times**2 * own[reference]).clip(0))

    def difference(self, reference: int) -> Estimate:
        return Estimate.normal(self.value - self.value[reference], self.error_of(reference))

    def ratio(self, reference: int) -> Estimate:
        """Its interval is by the delta method."""
        base = self.value[reference] if self.value[reference] > 0 else np.nan
        ratios = self.value / base
        return Estimate.normal(ratios, self.error_of(reference, ratios) / base)


def sizes(moments: np.ndarray) -> np.ndarray:
    """Return each group's expected number of rows."""
    return moments.sum(axis=(0, 2, 3, 4))


def by_regression(moments: np.ndarray) -> Rates:
    """Regress the outcome on the probabilities, with no intercept and White's covariance."""
    products, is_present = moments.sum(axis=(3, 4)), sizes(moments) > 0
    gram = products.sum(axis=0)
    inverse = np.linalg.pinv(gram, hermitian=True)
    rates = inverse @ products[1].sum(axis=1)
    # A row's probabilities add up to 1, so its residual is their sum with these as weights.
    residuals = np.array([[0], [1]]) - rates
    spread = np.einsum("yijkl,yk,yl->ij", moments, residuals, residuals)
    is_known = is_present & np.isclose(np.diag(inverse @ gram), 1)
    return Rates(np.where(is_known, rates, np.nan), inverse @ spread @ inverse)


def by_weighting(moments: np.ndarray) -> Rates:
    """Count each row in each group by its probability."""
    products, rows = moments.sum(axis=(3, 4)), sizes(moments)
    rates = share(products[1].sum(axis=1), rows)
    residuals = share(np.array([[0], [1]]) - rates, rows)
    return Rates(rates, np.einsum("yij,yi,yj->ij", products, residuals, residuals))
