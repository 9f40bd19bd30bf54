"""Special functions of real arguments, under SciPy's names. They fuse like any other ufunc."""

from pygpu._base.naming import publish as _publish
from pygpu.special._exponentials import log_softmax, logsumexp, softmax, softplus
from pygpu.special._formulas import (
    binom, boxcox, boxcox1p, chdtr, chdtrc, cosm1, gdtr, gdtrc, huber, inv_boxcox, inv_boxcox1p,
    loggamma, multigammaln, pdtr, pdtrc, poch, polygamma, pseudo_huber, sinc, zeta,
)  # fmt: skip
from pygpu.special._ufuncs import define as _define

beta = _define("beta", 2)
betaln = _define("betaln", 2)
cbrt = _define("cbrt")
entr = _define("entr")
erf = _define("erf")
erfc = _define("erfc")
erfcinv = _define("erfcinv")
erfcx = _define("erfcx")
erfinv = _define("erfinv")
exp2 = _define("exp2", loops="fdFD")
exp10 = _define("exp10")
expit = _define("expit")
expm1 = _define("expm1", loops="fdFD")
exprel = _define("exprel")
fresnel = _define("fresnel", results=("fresnel_s", "fresnel_c"))
gamma = _define("gamma")
gammainc = _define("gammainc", 2)
gammaincc = _define("gammaincc", 2)
gammaln = _define("gammaln")
gammasgn = _define("gammasgn")
i0 = _define("i0")
i0e = _define("i0e")
i1 = _define("i1")
i1e = _define("i1e")
iv = _define("iv", 2)
ive = _define("ive", 2)
j0 = _define("j0")
j1 = _define("j1")
jv = jn = _define("jv", 2)
k0 = _define("k0")
k0e = _define("k0e")
k1 = _define("k1")
k1e = _define("k1e")
kl_div = _define("kl_div", 2)
kv = _define("kv", 2)
kve = _define("kve", 2)
log1p = _define("log1p", loops="fdFD")
log_expit = _define("log_expit")
log_ndtr = _define("log_ndtr")
logit = _define("logit")
ndtr = _define("ndtr")
ndtri = _define("ndtri")
psi = digamma = _define("psi")
rel_entr = _define("rel_entr", 2)
rgamma = _define("rgamma")
xlog1py = _define("xlog1py", 2)
xlogy = _define("xlogy", 2)
y0 = _define("y0")
y1 = _define("y1")


__all__ = [
    "beta", "betaln", "binom", "boxcox", "boxcox1p", "cbrt", "chdtr", "chdtrc", "cosm1", "digamma",
    "entr", "erf", "erfc", "erfcinv", "erfcx", "erfinv", "exp2", "exp10", "expit", "expm1",
    "exprel", "fresnel", "gamma", "gammainc", "gammaincc", "gammaln", "gammasgn", "gdtr", "gdtrc",
    "huber", "i0", "i0e", "i1", "i1e", "inv_boxcox", "inv_boxcox1p", "iv", "ive", "j0", "j1", "jn",
    "jv", "k0", "k0e", "k1", "k1e", "kl_div", "kv", "kve", "log1p", "log_expit", "log_ndtr",
    "log_softmax", "loggamma", "logit", "logsumexp", "multigammaln", "ndtr", "ndtri", "pdtr",
    "pdtrc", "poch", "polygamma", "pseudo_huber", "psi", "rel_entr", "rgamma", "sinc", "softmax",
    "softplus", "xlog1py", "xlogy", "y0", "y1", "zeta",
]  # fmt: skip
_publish(__name__)
