"""cupyx.scipy.signal."""

from pygpu._peers.cupy import callbacks as _callbacks
from pygpu._peers.cupy import mirrors as _mirrors
from pygpu._peers.cupy import scipys as _scipys
from pygpu.scipy import signal as _signal

find_peaks = _mirrors.mirror(_scipys.with_containers(_signal.find_peaks))
firls = _scipys.by_position(_signal.firls, 3, "weight fs")
firwin = _scipys.by_position(_signal.firwin, 2, "width window pass_zero scale fs")
firwin2 = _scipys.by_position(_signal.firwin2, 3, "nfreqs window")
coherence, csd, periodogram, resample, spectrogram, stft, welch = (
    _mirrors.mirror(_callbacks.calling_back(getattr(_signal, name), "window", "detrend"))
    for name in ("coherence", "csd", "periodogram", "resample", "spectrogram", "stft", "welch")
)
_mirrors.mirror_module(__name__, "pygpu.scipy.signal")
