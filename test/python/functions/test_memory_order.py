"""Results lie in memory as NumPy's do, and are views or copies where NumPy's are."""

import numpy as np
import pytest

import lazyfire as lf
from compare import assert_same

EXPRESSIONS = """
a + 1; -a; a * b; a + c; a > b; a // b; a ** 2; a ** b; a ** 0.5; abs(a); xp.where(a > 3, a, b)
xp.where(a > 3, 1, 0); xp.clip(a, 1, 5); a.clip(b, 7); xp.round(a, 1); xp.round(a); a.astype('f4')
a.astype(int) + a; xp.astype(a, 'f4'); xp.copy(a); a.copy(); xp.array(a); xp.divmod(a, b)
xp.modf(a); xp.frexp(a); a.sum(0); a.sum(-1); a.sum(1, keepdims=True); a.mean(1); a.std(0)
a.var(-1); a.max(1); a.prod(0); a.any(1); (a > 3).sum(1); a.argmax(0); a.argmin(1, keepdims=True)
xp.ptp(a, 0); xp.count_nonzero(a, axis=0); a.cumsum(0); a.cumprod(1)
xp.cumulative_sum(a, axis=1, include_initial=True); xp.add.accumulate(a, 1)
xp.add.reduceat(a, [0, 1], 1); xp.add.outer(a, a[0, 0]); (a * 1j).prod(0); (a * 1j).max(0)
(a * 1j).cumprod(0); a.sum(0, where=a > 2); a.max(0, initial=2); a.prod(0, initial=2)
xp.nansum(a, 0); xp.nanmax(a, 1); xp.nanmean(a, 0); xp.nanstd(a, 0); xp.nancumsum(a, 0)
xp.nanargmax(a, 0); xp.median(a, 0); xp.median(a, 1); xp.nanmedian(a, 1); xp.quantile(a, 0.3, 0)
xp.quantile(a, [0.3, 0.4], 1); xp.average(a, 0, b + 1); xp.nan_to_num(a); xp.isclose(a, b)
xp.sinc(a); xp.angle(a); xp.imag(a); xp.real(a * 1j); xp.iscomplex(a); xp.isposinf(a); xp.fix(a)
xp.i0(a); xp.gcd(a.astype(int), 6); xp.ldexp(a, 2); xp.sign(a); xp.deg2rad(a); xp.sort(a)
xp.sort(a, 0); xp.sort(a, 1, stable=True); xp.argsort(a, 0, stable=True); xp.lexsort((a, b))
xp.searchsorted(a.ravel()[:1], a); xp.digitize(a, [1, 3]); xp.isin(a, [1, 2])
xp.unique(a, return_inverse=True); xp.unique(a, axis=1); xp.unique(a, axis=0); a[[0, 1]]
a[:, [0, 1]]; a[..., [1, 0]]; a[[0, 1], :, [1, 0]]; a[:, i]; a[i]; a[i, i, i]; a[i, i]; a[:, i, i]
a[a > 3]; a[a[..., 0] > 3]; a[:, a[0, :, 0] >= 0]; a[1, :, [0, 1]]; a[:, 1, [0, 1]]
a.take([0, 1], 1); xp.take(a, i); xp.take_along_axis(a, (a % 2).astype(int), 1)
xp.compress([1, 0], a, 1); xp.choose((a % 2).astype(int), [a, b]); xp.select([a > 3], [a])
xp.argwhere(a); xp.ravel_multi_index((i, i), (2, 2)); xp.diagonal(a); xp.trace(a)
xp.concatenate([a, b]); xp.concatenate([a, b], 1); xp.concatenate([a, c], 2); xp.stack([a, b])
xp.stack([a, b], 1); xp.stack([a, b], -1); xp.hstack([a, b]); xp.vstack([a, b]); xp.dstack([a, b])
xp.column_stack([m, m]); xp.column_stack([m[0], m[1]]); xp.block([[m, m], [m, m]])
xp.append(a, b, 0); xp.insert(a, 1, 0, 1); xp.insert(a, [0, 1], 0, 1); xp.delete(a, 1, 1)
xp.delete(a, [0, 1], 1); xp.delete(a, slice(1), 1); xp.delete(m, [0, 1], 0); xp.tile(a, 2)
xp.tile(a, 1); xp.repeat(a, 2, 1); xp.roll(a, 1); xp.roll(a, 1, 0); xp.roll(a, (1, 1), (0, 2))
xp.resize(a, (2, 3)); xp.pad(a, 1); xp.pad(a, 1, 'edge'); xp.tril(a); xp.triu(m); xp.diag(m[0])
xp.array([a, b]); xp.packbits(a > 3, 1); xp.unpackbits(a.astype('u1'), 1); xp.packbits(a > 3, 0)
xp.meshgrid(m[0], m[1]); xp.meshgrid(m[0], m[1], indexing='ij'); xp.zeros_like(a)
xp.full_like(a, 2); xp.full(a.shape, a); xp.vander(m[0]); xp.linspace(a, b, 3)
xp.linspace(m, 9, 3, axis=1); xp.broadcast_to(m[0], (3, len(m[0]))).copy('K')
xp.broadcast_to(m[0], (3, len(m[0]))).astype('f4'); xp.broadcast_to(m[0], (3, len(m[0]))) + 1
m @ m.T; a @ a.mT; a @ m.T; xp.dot(a, m.T); xp.tensordot(a, b, (0, 0)); xp.inner(a, b)
xp.outer(m, m); xp.kron(m, m); xp.cross(a[:, :3], b[:, :3], axis=1); xp.vecdot(a, b)
xp.matvec(a, m[0]); xp.einsum('ijk,ijk->ijk', a, b); xp.einsum('ijk,ijk->ij', a, b)
xp.einsum('ijk->ki', a); xp.einsum('ijk,ijk->kj', a, b); xp.einsum('ij,kj->ik', m, m)
xp.einsum('ij,jk->ki', m, m.T); xp.einsum('ijk,lk->ijl', a, m); xp.einsum('ijk->kji', a)
xp.einsum('i,j->ji', m[0], m[1]); xp.diff(a); xp.diff(a, axis=0); xp.diff(a, prepend=0)
xp.gradient(a); xp.trapezoid(a); xp.unwrap(a); xp.interp(a, [0, 9], [1, 2]); xp.polyval([1, 2], a)
xp.cov(m); xp.corrcoef(m); xp.linalg.norm(a, axis=0); xp.linalg.inv(s); xp.linalg.solve(s, s)
xp.linalg.qr(s); xp.linalg.svd(s); xp.linalg.eigh(s); xp.linalg.cholesky(s); xp.linalg.pinv(s)
xp.linalg.lstsq(s, s); xp.linalg.matrix_power(s, 1); xp.linalg.matrix_power(s, 0)
xp.linalg.matrix_power(s, 3); xp.linalg.det(a[..., :3, :3])
xp.linalg.inv(a[..., :3, :3] + 99 * xp.eye(3)); xp.indices((2, 3)); xp.mgrid[:2, :3]
xp.squeeze(a); xp.ravel(a); xp.ravel(a, 'K'); a.reshape(-1, 2); xp.real(a); xp.diff(a, 0)
xp.atleast_3d(m); xp.flip(a); a.conj(); xp.round(a.astype(int)); a.astype(float, copy=False)
xp.nan_to_num(a, copy=False); xp.tile(a, (1, 1, 1)); xp.append(a, []); xp.sum(a, ())
xp.clip(a, None, None); xp.trim_zeros(m[0]); xp.asarray(a, order='F'); xp.einsum('ijk', a)
xp.resize(a, a.shape); xp.broadcast_arrays(a, b); xp.meshgrid(m[0], copy=False)
"""

VALUES = np.random.default_rng(0).integers(1, 9, (4, 5, 6)).astype(float)


def operands(xp, order):
    def laid_out(host):
        return xp.array(host.transpose(order), order="C").transpose(np.argsort(order).tolist())

    plain = {"order": "F" if order[0] > order[-1] else "C"}
    return {
        "a": laid_out(VALUES),
        "b": laid_out(VALUES[::-1]),
        "c": xp.array(VALUES),
        "m": xp.array(VALUES[0], **plain),
        "s": xp.array(np.diag([9.0, 7, 5, 3]) + 1, **plain),
        "i": xp.array([[0, 1, 1], [1, 0, 1]], **plain),
    }


def layout(xp, result, given):
    if isinstance(result, (tuple, list)):
        return [layout(xp, part, given) for part in result]
    if np.ndim(result) == 0:
        return None
    axes = sorted(range(result.ndim), key=lambda axis: -abs(result.strides[axis]))
    is_view = any(xp.shares_memory(result, x) for x in given.values())
    return [axis for axis in axes if result.shape[axis] > 1], result.flags.forc, is_view


@pytest.mark.parametrize("line", EXPRESSIONS.strip().splitlines())
@pytest.mark.parametrize(
    "order",
    [
        (2, 1, 0),
        *(pytest.param(o, marks=pytest.mark.large) for o in [(0, 1, 2), (1, 2, 0), (0, 2, 1)]),
    ],
    ids=str,
)
def test_order_and_aliasing(line, order):
    for source in line.split("; "):
        ours, theirs = operands(lf, order), operands(np, order)
        got, want = eval(source, {"xp": lf, **ours}), eval(source, {"xp": np, **theirs})
        assert layout(lf, got, ours) == layout(np, want, theirs), source
        if not any(name in source for name in ("qr", "svd", "eigh")):  # whose signs are open
            assert_same(got, want, rtol=1e-12, atol=1e-12)
