"""pygpu.special under SciPy's name."""

from pygpu.scipy._support import finish as _finish
from pygpu.special import *  # noqa: F403

_finish(__name__)
