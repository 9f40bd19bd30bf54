"""cupyx.scipy.ndimage. CuPy's keywords that choose a method are accepted and ignored."""

from pygpu._peers.cupy import callbacks as _callbacks
from pygpu._peers.cupy import images as _images
from pygpu._peers.cupy import mirrors as _mirrors
from pygpu._peers.cupy import scipys as _scipys
from pygpu.scipy import ndimage as _ndimage

_OWN = "center_of_mass", "distance_transform_edt", "generic_filter", "generic_filter1d"
_CALLING_BACK = "generic_gradient_magnitude", "generic_laplace", "labeled_comprehension"
_IGNORED = dict.fromkeys(("texture_memory", "float64_coords", "adaptive_index_dtype"))


def _mirror(name: str) -> object:
    function = _images.taking_halves(getattr(_images if name in _OWN else _ndimage, name))
    if name in _CALLING_BACK:
        function = _callbacks.calling_back(function, "derivative", "derivative2", "func")
    if name in ("histogram", "value_indices"):
        function = _scipys.with_containers(function)
    return _mirrors.translating(function, _IGNORED)


globals().update({_name: _mirror(_name) for _name in vars(_ndimage)["__all__"]})
_mirrors.finish(__name__)
