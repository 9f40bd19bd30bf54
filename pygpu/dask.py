"""GPUArray as the chunks of Dask arrays. Importing this module registers it with Dask."""

from pygpu._base.naming import publish
from pygpu._peers.dask import Backend, local_cluster

__all__ = ["Backend", "local_cluster"]

publish(__name__)
