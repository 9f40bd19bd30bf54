"""cupy.cuda.compiler."""

from pygpu._base.errors import CompileError as CompileException
from pygpu._peers.cupy.mirrors import finish as _finish

_finish(__name__)
