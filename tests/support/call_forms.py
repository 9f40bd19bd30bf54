"""The calls that generated_calls.py tries, and the choices for each $slot in them."""
# ruff: noqa: E501

import numpy as np

inf, nan = np.inf, np.nan

ARRAYS = {
    "v": np.array([3, -1.5, 0, 2.5]),
    "w": np.array([nan, inf, -0.0, -inf]),
    "m": np.array([[1, -2, 0, 4], [2.5, 6, 7, -8], [1, -2, 0, 4]]),
    "q": np.arange(9.0).reshape(3, 3) - 2,
    "a": np.arange(24.0).reshape(2, 3, 4) % 7,
    "z": np.array(2.5),
    "s": np.array(4.0),  # becomes a scalar
    "g": np.arange(12.0).reshape(3, 4),
    "h": np.arange(12).reshape(4, 3),
    "e": np.empty(0),
    "o": np.empty((0, 4)),
    "i": np.array([2, 0, 1, 2]),
    "j": np.array([[1, 0, -1, 2], [0, 0, 1, 1], [2, 1, 0, -2]]),
    "n": np.array(1),
    "k": np.array([True, False, True, True]),
    "u": np.array([200, 0, 3, 255], "u1"),
    "f": np.array([0.1, 1e30, -2.5, 7], "f4"),
    "c": np.array([1 + 2j, -1j, 3, 0]),
    "b": np.array([-128, 127, 0, -1], "i1"),
    "d": np.array([2**64 - 1, 0, 2**63, 5], "u8"),
    "l": np.array([-(2**63), 2**63 - 1, 2**53 + 1, 5]),
    "p": np.array([0.1, 60000, -2.5, 7], "f2"),
    "r": np.array([1 + 2j, -1j, 3.5, 0], "c8"),
    "y": np.array([complex(inf, 1), complex(1, nan), complex(-inf, inf), 2j]),
}


def choices(text):
    return [choice.strip() for choice in text.split("|")]


SLOTS = {
    name: choices(text)
    for name, text in {
        "x": "$array | $array | $array | $vector | $vector | $number | $host",
        "array": "$vector | $vector | $matrix | $matrix | a | a.T | z | n | o",
        "vector": "v | v | v[::-1] | v[:3] | v[:1] | e | i | k | $unusual",
        "unusual": "w | u | f | c | y | b | d | l | p | r",
        "matrix": "m | m | m.T | m[:, ::2] | q | j | m[:1] | o",
        "target": "g | g.T | g[::-1, ::2] | g[0] | g[:, 1] | g[0, 0, ...] | g[:0] | h | h[:3] | h[:, 0]",
        "number": "0 | 2 | -1 | 1.5 | True | s | v[0] | i[0] | np.float64(2) | $odd_number",
        "odd_number": "300 | 1j | np.nan | np.inf | np.float32(0.5) | np.uint8(2)",
        "host": "[1, 2, 0, 2] | [[1.5, 2], [3, 4]] | [] | (0.5,) | np.arange(4.0) | range(3) | [v[0], 1]",
        "foreign": "None | 'a' | ['a', 'b'] | [None, 3] | {0, 2} | [[1], [1, 2]] | 2**70 | np.array([3, 0], object)",
        "values": "$number | $vector | $x",
        "index": "$int | i | i | j | n | k | [0, -1] | [] | [[1]] | [7] | i[:0] | -i | v | 1.0 | [1.0] | True | [i[0], 0]",
        "key": "$index | $slice | $slice | ... | () | (1,) | (0, 1) | None",
        "slice": "np.s_[:] | np.s_[1::2] | np.s_[::-3] | np.s_[2:2] | np.s_[-2:99]",
        "mask": "k | k | m > 0 | m.T > 0 | v > 9 | True | False | z > 0 | i | [1, 0, 0, 1] | e > 0 | k[:1]",
        "int": "0 | 1 | 1 | 2 | 3 | -1 | -2 | 5 | np.int64(2) | i[0] | n",
        "count": "$int | $int | $int | $int | 2.0 | 1.5 | None | True",
        "axis": "0 | 0 | 0 | 1 | -1 | -1 | None | 2 | -3 | n | (0,) | 1.0",
        "axes": "$axis | $listed | $listed | ()",
        "listed": "None | (0, 1) | (1, 0) | (-1, 0) | [0] | (0, 0) | (2, 0, 1)",
        "shape": "4 | -1 | (2, 2) | (4, 3) | (3, 4) | (2, -1) | () | 0 | [1, 4] | (2, 3, 4) | i[2:] | 2.0",
        "bool": "True | False",
        "flag": "True | False | None | 1",
        "order": "'C' | 'F' | 'A' | 'K' | None | 'f' | 'X'",
        "dtype": "$numeric | $numeric | $numeric | bool | v",
        "numeric": "None | None | float | int | complex | 'f4' | 'u1'",
        "casting": "'same_kind' | 'unsafe' | 'safe' | 'no'",
        "mode": "'raise' | 'wrap' | 'clip' | 'wrap' | 'clip' | None | 'other'",
        "out": "None | xp.zeros(4) | xp.zeros(4, int) | xp.zeros(()) | xp.zeros((3, 4)) | xp.zeros(4, complex) | np.zeros(4) | xp.zeros(4, 'f4')",
        "arrays": "[$x, $x] | ($vector, $vector) | [$matrix, $matrix] | [$x] | $array | [] | [v, $x, v]",
        "width": "1 | 0 | (2, 1) | 5 | ((1, 0), (0, 2)) | [1] | [[1], [2]] | i[:2] | n | -1 | 1.0 | True",
        "fill": "$number | (1, 2.5) | ((1, 2), (3, 4)) | v[:2]",
        "real": "0 | 1 | 5 | -3 | 2.5 | 0.1 | z | n | s | True | np.nan | np.float32(0.5)",
        "bound": "$real | $real | $real | $number",
        "limit": "$bound | $bound | $x",
        "norm": "None | None | 'ortho' | 'forward' | 'backward' | 'x'",
        "length": "None | None | 4 | 3 | 6 | 1 | 0 | i[0] | 2.0",
        "lengths": "None | None | (2, 3) | (4,) | (-1, 2) | 3 | ()",
        "signal": "v | v[:3] | v[:1] | m | m.T | a | i | k | c | f | z | [1, 2, 3]",
        "side": "'left' | 'right' | 'left' | 'right' | None",
        "rising": "xp.sort($vector) | xp.sort(v) | xp.sort(v)[::-1] | [0, 1, 1, 2] | $x",
        "subscripts": "'i,i' | 'i,j' | '...,...' | 'ij,j' | 'ij,kj->ik' | '...i,...i->...' | 'i...,...' | ',i' | 'ij,ij->j'",
        "subscript": "'i' | 'i->' | 'ii' | 'ii->i' | 'ij->ji' | '...' | '...i->...' | '' | 'i...->...i'",
        "span": "0:3 | 1:2:0.25 | 0:1:3j | 3:0:-1 | 2:2 | :i[0] | 0:1:1j | 0.5:3 | 0:1:0j | :z",
    }.items()
}

FORMS = """
xp.arange($real)
xp.arange($real, $real, $real or 1, $dtype)
xp.linspace($limit, $limit, $count, $bool, $bool)
xp.linspace($limit, $limit, 3, dtype=$dtype, axis=$axis)
xp.logspace($bound, $limit, $int, $bool, $limit)
xp.logspace($limit, 2, 3, dtype=$dtype, axis=$axis)
xp.geomspace($limit, $limit, $int, $bool)
xp.geomspace($limit, 7, 3, dtype=$dtype, axis=$axis)
xp.eye($count, $count, $int)
xp.eye(2, dtype=$dtype, order=$order)
xp.identity($count, $dtype)
xp.tri($int, $int, $int, $dtype)
xp.tril($x, $int)
xp.triu($x, $int)
xp.diag($x, $count)
xp.diagflat($x, $int)
xp.vander($x, $count, $bool)
xp.meshgrid($x, $x, copy=$bool, sparse=$bool)
xp.meshgrid($x, copy=$bool, indexing='ij')
xp.indices($shape, $numeric, $bool)
xp.fromfunction(lambda *p: sum(p), $shape, dtype=$numeric)
xp.mgrid[$span]
xp.mgrid[$span, $span]
xp.ogrid[$span, $span]
xp.ogrid[$span, 3:0]
xp.r_[$x, $x]
xp.r_[$span, $number]
xp.r_['0,2', $x, $x]
xp.r_['-1,3,0', $x, $span]
xp.c_[$x, $x]
xp.bartlett($real), xp.blackman($real), xp.hamming($real), xp.hanning($real)
xp.kaiser($int, $real)
xp.result_type($array, $number)
xp.can_cast($x, $dtype, $casting)
xp.common_type($x, $array)
xp.min_scalar_type($x)
xp.isscalar($x), xp.iscomplexobj($x), xp.isrealobj($x), xp.shape($x), xp.ndim($x)
xp.size($x, $axes)
xp.reshape($x, $shape, $order)
xp.ravel($x, $order)
xp.transpose($x, $axes)
xp.swapaxes($x, $axis, $axis)
xp.matrix_transpose($x)
xp.moveaxis($x, $axes, $axes)
xp.rollaxis($array, $axis, +$int)
xp.expand_dims($x, $axes)
xp.squeeze($x, $axes)
xp.broadcast_to($x, $shape)
xp.broadcast_arrays($x, $x)
t = xp.broadcast($x, $x); t.shape, t.size, t.ndim, t.numiter, list(t), t.index
xp.atleast_1d($x), xp.atleast_2d($x, $x), xp.atleast_3d($x)
xp.flip($x, $axes)
xp.fliplr($x)
xp.flipud($x)
xp.rot90($x, $int)
xp.rot90($x, $int, $axes)
xp.diagonal($x, $count)
xp.diagonal($x, $int, $axis, $axis)
xp.unstack($array, axis=$axis)
xp.array_split($array, $index, $axis)
xp.split($array, $index)
xp.hsplit($array, $int)
xp.vsplit($array, $index)
xp.dsplit($array, $int)
xp.shares_memory($x, $x), xp.may_share_memory($x, $x)
xp.lib.stride_tricks.sliding_window_view($x, $shape, $axes, writeable=$bool)
xp.lib.stride_tricks.sliding_window_view($x, $int)
xp.concatenate($arrays, $axis)
xp.concatenate($arrays, dtype=$dtype, casting=$casting)
xp.concatenate([m[0, :2], v[2:]], out=$out, casting='unsafe')
xp.concatenate([$unusual[:2], v[2:]], out=xp.zeros(4, $numeric), casting=$casting)
xp.stack($arrays, $axis)
xp.vstack($arrays, dtype=$dtype)
xp.hstack($arrays)
xp.dstack($arrays)
xp.column_stack($arrays)
xp.append($x, $x, $axis)
xp.block([$x, $x])
xp.block([[$x], [$x]])
xp.block($x)
xp.tile($x, $shape)
xp.repeat($x, $index, $axis)
xp.resize($x, $shape)
xp.roll($x, $int, $axes)
xp.roll($x, i[:2], $axis)
xp.delete($x, $key, $axis)
xp.insert($x, $key, $values, $axis)
xp.insert($vector, $index, $values)
xp.trim_zeros($array), xp.trim_zeros([0, 1, 0])
xp.trim_zeros($array, 'b', $axes)
xp.apply_along_axis(lambda line: line[::-1], $axis, $x)
xp.apply_along_axis(xp.sum, $axis, $x)
xp.apply_over_axes(xp.sum, $matrix, $axes)
xp.pad($x, $width)
xp.pad($matrix, $width, constant_values=$fill)
xp.pad($vector, $width, constant_values=$fill)
xp.pad($x, $width, 'edge')
xp.pad($x, $width, 'wrap')
xp.pad($x, $width, 'reflect')
xp.pad($x, $width, 'symmetric', reflect_type='odd')
xp.pad($vector, $width, 'linear_ramp', end_values=$fill)
xp.pad($matrix, 2, 'maximum', stat_length=$count)
xp.pad($vector, 2, 'mean', stat_length=$count)
xp.pad($array, 1, 'median')
xp.packbits($x, $axis)
xp.unpackbits(u.reshape(2, 2), $axis, $int)
xp.take($x, $index, $axis, mode=$mode)
xp.take(v, i, out=$out)
xp.take_along_axis($array, $index, $axis)
xp.put_along_axis($target, $index, $values, $axis)
xp.put_along_axis($matrix, j % 2, $values, $axis)
xp.put($target, $index, $values, $mode)
xp.putmask($target, $mask, $values)
xp.putmask($vector, k, $values)
xp.place($target, $mask, $values)
t = $vector.copy(); xp.place(t, k, $values); t
xp.copyto($target, $values, $casting)
xp.copyto($target, $values, where=$mask)
xp.fill_diagonal($target, $values, $bool)
$array.flat[$key]
$target.flat[$key] = $values; g, h
$target.flat = $values; g, h
list($array.flat), list(xp.ndenumerate($x))
$array.flat < $number, $vector.flat == $vector, $vector.flat >= v.flat
xp.choose($index, $arrays, mode=$mode)
xp.choose(i, [$values, $values, $number], $out)
xp.select([$mask, $mask], [$values, $values], $number)
xp.select([k], [$values])
xp.piecewise($x, [$mask], [$number, lambda t: t * 2])
xp.piecewise($x, $mask, [lambda t: t + 1])
t = $x; xp.piecewise(t, [xp.less(t, 1), xp.greater(t, 2)], [1, xp.square])
xp.ix_($index, $x)
xp.unravel_index($index, $shape, $order)
xp.ravel_multi_index(($index, $index), (3, 4), $mode, $order)
xp.ravel_multi_index($index, $shape)
xp.diag_indices($count, $int)
xp.diag_indices_from($array)
xp.mask_indices($int, xp.triu, $int)
xp.tril_indices($int, $int)
xp.triu_indices($int, $int, $int)
xp.tril_indices_from($array, $int), xp.triu_indices_from($matrix)
xp.real($array), xp.imag($array), xp.real(s)
xp.angle($x, $bool)
xp.clip($x, $limit, $limit)
xp.clip($x, None, $limit), xp.clip($x, $limit, None), xp.clip($x, None, None)
xp.clip($vector, $bound, $bound, $out)
$array.conj().copy(), $unusual.conjugate().copy()
xp.round($x, $count)
xp.round(v * 9.9, $int, $out)
xp.fix($x, $out)
xp.isclose($x, $x, equal_nan=$bool)
xp.isclose($vector, $x, $limit, $limit)
xp.nan_to_num($x), xp.nan_to_num($array, $flag)
xp.nan_to_num($unusual, $bool, $values, $number, $number)
xp.isposinf($x), xp.isneginf($x)
xp.isposinf($vector, $out)
xp.iscomplex($x), xp.isreal($x)
xp.real_if_close($x, $bound)
xp.sinc($x)
xp.i0($signal)
xp.unwrap($x, axis=$axis)
xp.unwrap($x, $count, period=$bound)
xp.unique($x, $bool, $bool, $bool, equal_nan=$bool)
xp.unique($x, $bool, $bool, $bool, $axis)
xp.unique_all($x), xp.unique_inverse($x)
xp.isin($x, $x, invert=$bool)
xp.isin($x, $foreign, invert=$bool)
xp.isin($foreign, $vector)
xp.isin($x, xp.tile($vector, 9))
xp.array_equal($x, $x, $bool), xp.array_equiv($x, $x)
xp.array_equal($x, $foreign), xp.array_equiv($foreign, $x)
xp.intersect1d($x, $x, False, $bool)
xp.union1d($x, $x)
xp.setdiff1d($x, $x)
xp.setxor1d($x, $x)
xp.sort($x, $axis)
xp.argsort($x, $axis, stable=True)
t = $array; t.sort($axis); t
xp.sort_complex($x)
xp.sort($x, descending=$flag), xp.argsort($x, stable=True, descending=$flag)
xp.partition($vector, [0, 1, 2], descending=$flag)
t = $vector; t[t.argpartition([0, 1, 2], descending=$flag)]
xp.top_k($x, $count, axis=$axis)[0]
xp.top_k(v, $int, mode='smallest'), xp.top_k(m[:2], $int, axis=$axis)
xp.minmax($x, $axes, keepdims=$bool)
xp.minmax($vector, initial=(1, $number), where=$mask)
xp.minmax($matrix, 0, ($out, $out))
xp.lexsort($arrays, $axis)
xp.partition($x, $index, $axis).shape
xp.argpartition($x, $index, $axis).shape
xp.searchsorted(xp.sort($vector), $x, $side)
xp.searchsorted(v, $x, sorter=xp.argsort(v))
xp.digitize($x, $rising, $bool)
xp.interp($x, xp.sort(v), $x)
xp.interp($x, xp.sort($vector), $vector, $number, $number)
xp.interp($matrix, v + [0, 0.03, 0.06, 0.08], $vector, period=$real)
xp.dot($x, $x)
xp.dot(m.T, $vector[:3], $out)
xp.vdot($x, $x)
xp.inner($x, $x)
xp.outer($x, $x)
xp.outer(v[:3], $vector, $out)
xp.matmul($x, $x)
xp.matmul($matrix, $vector, dtype=$dtype, casting=$casting, order=$order)
xp.matmul(m.T, $vector[:3], $out)
xp.vecdot($x, $x, axis=$axis, keepdims=$bool)
xp.matvec($x, $x)
xp.vecmat($x, $x)
xp.tensordot($x, $x, $axes)
xp.kron($x, $x)
xp.cross($array[..., :3], $array[..., :3])
xp.cross($x, q, axis=$axis)
xp.trace($x, $int, dtype=$dtype)
xp.einsum($subscripts, $x, $x)
xp.einsum($subscript, $x)
xp.einsum('i,i->i', v, $unusual, dtype=$dtype, casting=$casting, order=$order)
xp.einsum('i,i->i', v, v, out=xp.zeros(4, $numeric))
xp.array2string($array), xp.array_str($array), xp.array_repr($array), str($array)
xp.vectorize(lambda first, second: first * 0.5 + second)($x, $x)
xp.fft.fft($signal, $length, $axis, $norm)
xp.fft.ifft($signal, out=xp.zeros(4, $numeric))
xp.fft.rfft($signal, $length, $axis, $norm)
xp.fft.irfft($signal, $length, $axis, $norm)
xp.fft.hfft($signal, $length, $axis, $norm)
xp.fft.ihfft($signal, $length, $axis, $norm)
xp.fft.fftn($signal, $lengths, $listed)
xp.fft.ifft2($signal, $lengths)
xp.fft.rfftn(xp.real($signal), $lengths, $listed)
xp.fft.irfftn($signal, $lengths, $listed)
xp.fft.fftshift($signal, $axes), xp.fft.ifftshift($matrix)
xp.fft.fftfreq($length, $real or 1), xp.fft.rfftfreq($length)
""".strip().splitlines()

# Disagreements that are no fault of pygpu's, as patterns for the lines of the report.
TOLERATED = [
    # NumPy stumbles where the meaning is plain.
    r"not AttributeError|not TypeError\(.iteration over a 0-d|not TypeError\(.*has no len",
    r"not enough values to unpack|provided empty sequence was inferred as float",
    r"^xp.put_along_axis.*destination is read-only|^xp.piecewise.*e > 0",
    r"^xp.choose\(\[\]|^xp.take_along_axis.*\[\].*accepted|flat iterator with a 0-D index",
    r"^xp.take.*out=.*accepted, not TypeError|Error setting single item",
    # NumPy takes a call that makes no sense, or that it has deprecated.
    r"^xp.tile.*cannot repeat|^xp.insert.*IndexError\(.index -|^xp.einsum\('ii.*refused",
    r"^xp.(choose|put).*refused with (ValueError\(.invalid entry|IndexError)",
    r"^xp.apply_over_axes.*-3.*refused|^xp.put\(g\[:0\].*accepted",
    r"flat\[(True|1.0|\[1.0\])\]",
    # Two faults at once, of which either may be reported.
    r"^xp.(append|concatenate|repeat|select|choose|unravel_index|transpose).*# raised",
    # NumPy's versions differ.
    r"^xp.(choose|select).*refused with OverflowError|^xp.cross.*3-dimensional|^xp.unwrap\([ukbdl],",
    r"^xp.(inner|dot)\((.*\[\]|0, w|w, 0)|^xp.trim_zeros\([zn]\b",
    # The products of complex infinities depend on the processor.
    r"^xp.(logspace|geomspace|tensordot|dot|inner|matmul|einsum|vecdot|matvec|vecmat).*\by\b.*wrong",
    # A scalar from the host becomes a new array, which nothing else can see change.
    r"^xp.(reshape|transpose|squeeze|moveaxis)\(np\..*gives a scalar",
]
