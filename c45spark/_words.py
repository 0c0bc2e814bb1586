"""Figures in words, and names."""

import math
from collections.abc import Container


def amount(weight: float) -> str:
    return f"{weight:.2g}" if 1e-9 < weight < 0.05 else f"{max(weight, 0):.1f}"


def rows_text(weight: float) -> str:
    is_whole = weight >= 100 or math.isclose(weight, round(weight), abs_tol=1e-6)
    return f"{abs(weight):,.0f}" if is_whole else f"{weight:.3g}"


def percent(share: float) -> str:
    """It says 0% or 100% only where that is exact. Near them, it shows two digits of the gap."""
    gap = min(share, 1 - share)
    if not 0 < gap < 0.001:
        return f"{share:.1%}"
    if gap < 1e-8:
        return "<0.000001%" if share < 0.5 else ">99.999999%"
    decimals = 1 - math.floor(math.log10(100 * gap))
    return f"{100 * share:.{decimals}f}".rstrip("0") + "%"


def counted(count: int, noun: str, plural: str = "") -> str:
    plural = plural or f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def free_name(name: str, taken: Container[object]) -> str:
    """With as many underscores after it as that takes."""
    while name in taken:
        name += "_"
    return name
