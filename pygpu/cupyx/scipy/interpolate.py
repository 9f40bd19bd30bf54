"""cupyx.scipy.interpolate."""

from pygpu._peers.cupy.mirrors import mirror_module as _mirror_module
from pygpu._peers.cupy.scipys import mirror_attributes as _mirror_attributes
from pygpu.scipy import interpolate as _interpolate

_mirror_attributes(_interpolate.BSpline, "t", "c")
_mirror_attributes(_interpolate.PPoly, "c", "x")
_mirror_attributes(_interpolate.RegularGridInterpolator, "grid", "values")
_mirror_attributes(_interpolate.interp1d, "x", "y")
_mirror_module(__name__, "pygpu.scipy.interpolate")
