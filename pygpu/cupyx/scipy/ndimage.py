"""cupyx.scipy.ndimage. CuPy's keywords that choose a method are accepted and ignored."""

from pygpu._peers.cupy import mirrors as _mirrors
from pygpu._peers.cupy import scipys as _scipys
from pygpu.scipy import ndimage as _ndimage

affine_transform, map_coordinates, rotate, shift, zoom = (
    _mirrors.translating(getattr(_ndimage, name), {"texture_memory": None, "float64_coords": None})
    for name in ("affine_transform", "map_coordinates", "rotate", "shift", "zoom")
)
value_indices = _mirrors.translating(_ndimage.value_indices, {"adaptive_index_dtype": None})
center_of_mass = _mirrors.mirror(_scipys.center_of_mass)
distance_transform_edt = _mirrors.mirror(_scipys.distance_transform_edt)
_mirrors.mirror_module(__name__, "pygpu.scipy.ndimage")
