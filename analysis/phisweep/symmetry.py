"""Which components of m a field, a wall or an odd monomial gives a preferred sign."""

from collections.abc import Iterable

import numpy as np

from .aliases import Json
from .boundaries import Boundary


def fixed_components(
    action: Json, boundaries: Iterable[Boundary], components: int, has_table: bool = False
) -> list[int]:
    """Those whose sign no reflection of components can turn while H stays the same.

    Each source has a mask of the components in which it is odd, and so does any product of sources.
    A component is fixed if some product is odd in it alone. `has_table` is for one of the field.
    """
    masks = [1] if has_table or action["field"] != 0 else []
    for boundary in boundaries:
        masks += [1 << int(a) for a in np.flatnonzero(boundary.values(components).any(axis=0))]
    for each in action.get("monomials", []):
        if each["coefficient"] != 0:
            masks.append(sum(power % 2 << a for a, power in enumerate(each["powers"])))
    products = {0}
    for mask in masks:
        if mask not in products:
            products |= {mask ^ product for product in products}
    return [a for a in range(components) if 1 << a in products]
