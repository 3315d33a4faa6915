"""The packages that programs combine with NumPy, given our arrays instead."""

import io

import numpy as np
import pytest

import lazyfire as lf
from compare import Counted, assert_same, check

RNG = np.random.default_rng(0)
LABELS = np.arange(60) % 3
FEATURES = RNG.normal(size=(60, 5)) + LABELS[:, None] * [1, -1, 0, 2, 0]
TARGETS = FEATURES @ RNG.normal(size=5) + RNG.normal(size=60)
CLOSE = {"rtol": 1e-9, "atol": 1e-11}


@pytest.fixture
def dispatching():
    import sklearn

    with sklearn.config_context(array_api_dispatch=True):
        yield


@pytest.mark.parametrize("solver", ["full", "covariance_eigh"])
def test_scikit_learn_pca(dispatching, solver):
    from sklearn.decomposition import PCA

    def run(xp, x):
        model = PCA(3, svd_solver=solver).fit(x)
        return model.components_, model.explained_variance_, model.transform(x)

    check(run, FEATURES, **CLOSE)


def test_scikit_learn_ridge(dispatching):
    from sklearn.linear_model import Ridge

    def run(xp, x, y):
        model = Ridge(solver="svd").fit(x, y)
        return model.coef_, model.predict(x), xp.asarray(model.score(x, y))

    check(run, FEATURES, TARGETS, **CLOSE)


def test_scikit_learn_discriminant_analysis(dispatching):
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    def run(xp, x, y):
        model = LinearDiscriminantAnalysis().fit(x, y)
        return model.coef_, model.predict(x), model.predict_proba(x)

    check(run, FEATURES, LABELS, **CLOSE)


def test_scikit_learn_without_dispatch():
    from sklearn.linear_model import LinearRegression

    ours = LinearRegression().fit(lf.asarray(FEATURES), lf.asarray(TARGETS))
    np.testing.assert_array_equal(ours.coef_, LinearRegression().fit(FEATURES, TARGETS).coef_)


def test_scipy_stats():
    from scipy import stats

    def run(xp, x):
        tests = stats.ttest_ind(x[:30], x[30:]), stats.pearsonr(x[:, 0], x[:, 1])
        tests += stats.ttest_ind(x[:, 0], x[:, 1]), stats.ttest_1samp(x[:, 0], 0)
        moments = stats.skew(x), stats.kurtosis(x), stats.sem(x), stats.gmean(abs(x))
        return moments, stats.zscore(x), [xp.asarray([*test]) for test in tests]

    check(run, FEATURES, **CLOSE)


def test_scipy_special():
    from scipy import special

    def run(xp, x):
        return special.logsumexp(x, axis=1), special.softmax(x, axis=0), special.erf(x)

    check(run, FEATURES, **CLOSE)


def test_scipy_clustering():
    from scipy.cluster import vq

    def run(xp, x):
        white = vq.whiten(x)
        centres, _ = vq.kmeans(white, white[:3])
        return centres, vq.vq(white, centres)

    check(run, FEATURES, **CLOSE)


def test_matplotlib_draws_the_same_picture():
    from matplotlib.figure import Figure

    def draw(xp, x):
        figure = Figure(figsize=(3, 2), dpi=40)
        lines, image = figure.subplots(1, 2)
        lines.plot(x[:, 0] * 2)
        lines.scatter(x[:, 0], x[:, 1], c=x[:, 2])
        lines.hist(x[:, 3])
        lines.axhline(x.max())
        image.imshow(x[:8])
        image.contour(x[:8])
        pixels = io.BytesIO()
        figure.savefig(pixels, format="rgba")
        return hash(pixels.getvalue())

    check(draw, FEATURES)


def test_pandas():
    import pandas as pd

    def run(xp, x):
        frame = pd.DataFrame(x, columns=list("abcde"))
        frame["f"] = x[:, 0] * 2
        frame["g"] = pd.Series(x[:, 1]) + x[:, 2]
        frame["h"] = x[:, 1] * frame["a"]
        frame.loc[0, "a"] = 5
        columns = pd.DataFrame({"x": x[:, 0], "y": x[:, 1] > 0})
        return xp.asarray(frame), list(frame.dtypes), list(columns.dtypes), xp.sqrt(x[0, 0] ** 2)

    check(run, FEATURES)


def test_xarray_keeps_our_arrays():
    import xarray as xr

    def run(xp, x):
        table = xr.DataArray(x, dims=("row", "column"), coords={"column": list("abcde")})
        anomaly = (table - table.mean("row")) / table.std("row")
        results = anomaly.sel(column="b"), np.exp(table).sum("column"), table.where(table > 0).T
        return [result.data for result in results]

    with Counted() as counts:
        check(run, FEATURES, **CLOSE)
    assert counts["host_fallbacks"] == 0


def test_threadpoolctl_limits_our_pool():
    import threadpoolctl

    def threads():
        (ours,) = (p for p in threadpoolctl.threadpool_info() if p["user_api"] == "lazyfire")
        return ours["num_threads"]

    before = threads()
    with threadpoolctl.threadpool_limits(1):
        assert threads() == 1
        assert_same(lf.asarray(LABELS) @ lf.asarray(LABELS), LABELS @ LABELS)
    assert threads() == before
