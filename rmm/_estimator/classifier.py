"""The RM classifier as a scikit-learn estimator."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from .._support.public import public
from .base import BaseRM
from .reading import read_training_set
from .training import check_scale


@public()
@dataclass(eq=False, repr=False)
class RMClassifier(BaseRM):
    """A classifier whose margin holds for every row anywhere within its error bars.

    It is linear, unless ``features`` says otherwise.

    Parameters
    ----------
    C : float, default=1.0
        The price of margin violations, as in ``SVC``. ``inf`` or None is the hard margin.
    eps : float, array-like of shape (1, p), or a set from ``rmm.sets``, default=0.0
        A radius for all rows, or a bar per feature, in the units of the X that reaches ``fit``.
        Per-row and per-cell values go to ``fit``, so that folds slice them.
    eps_scale : float, default=1.0
        Multiplies eps, in training only. 0 gives the plain SVM.
    norm : {"l2", "linf", "l1"}, default="l2"
        The shape of the perturbation sets. With bars, "linf" is a box and "l2" an ellipsoid.
    fit_intercept : bool, default=True
        Whether to fit an intercept, which is never penalised.
    standardize : bool, default=False
        Rescale X and eps together to columns of unit variance. eps and ``coef_`` stay in the
        caller's units, which an outside scaler does not achieve. It comes after ``features``,
        and changes nothing under ``Ramps``.
    class_weight : dict or "balanced", optional
        Multiplies C for the rows of each class.
    method, backend, tol, max_iter, time_limit
        As in ``rmm.solve_rm``. The limits apply to each problem. A search for rules takes at most
        ``max_iter`` rounds and half of ``time_limit``; if either ends it, the status says so.
    loss, l1_ratio, monotonic_cst
        As in ``rmm.solve_rm``. ``loss="logistic"`` gives ``predict_proba``. ``monotonic_cst`` needs
        two classes; after ``Linear``, it refers to the features which that map makes. A dict
        gives columns by name, or by position if X has no names.
    constraints : scipy.optimize.LinearConstraint or Bounds, or a list of them, optional
        As in ``rmm.solve_rm``, on ``coef_`` and ``intercept_`` in the caller's units. They need two
        classes, and one weight for each feature: no ``features``, categories or indicators.
    features : map from ``rmm.features``, or a list of them, optional
        ``Ramps()`` gives an additive model. X and eps stay in the caller's units.
    multi_class : {"auto", "ovr", "ovo"}, default="auto"
        Fit each class against the rest, or each pair of classes. Under "ovo" a class scores its
        least lead. "auto" is "ovo" if an uncertainty or ``features`` is stated, whatever
        ``eps_scale`` is, and else "ovr". The limits are 200 classes under "ovo", beyond which
        "auto" is "ovr", and 2,000 under "ovr".
    missing : {"error", "range", "indicator"}, default="error"
        "range": a NaN or masked cell may lie anywhere in its column's training range. It is
        predicted at the training median, and certified over the whole range. A NaN bar takes its
        column's largest training bar. It needs boxes, eps = 0, ``Ramps`` or ``Rules``.
        "indicator": the cell takes that median, exactly, and a 0/1 feature says that it was
        missing, in each column where training had a gap. The certificate is then about the row as
        recorded, not about the hidden value.
    n_jobs : int, optional
        How many problems are solved at once; -1 means one for each core.
    progress : bool, default=False
        Show a progress bar on standard error.
    threshold : float, default=0.0
        For two classes: the score above which the second is predicted. Certificates and attacks
        follow it, and ``set_params`` changes it with no refit. See ``rmm.choose_threshold``.
    errors : dict or str, optional
        From a column's name, position or pattern to its error bar: another column, which is then
        no feature; a percentage of the value's size, as "10%"; a constant; or a pair
        (below, above), which makes a box. A * is the same text on both sides, as in
        ``{"*": "*_err"}``. Signs are ignored, and of several bars, or a set of them, the largest
        counts. Other columns are exact. Whatever certifies then needs no eps, and later tables are
        read by name, so they may have other columns too. One name, in place of the dict, is a
        column that gives each row's radius.
    categorical_features : list of names or positions, or "from_dtype", optional
        Each category, of at most 1,000 a column, becomes an exact 0/1 feature, which ``Log`` and
        ``Linear`` pass by. One that training never saw gets all zeros, and a warning.
    clip : pair (low, high), optional
        No feature leaves this range, whatever its bars allow. Either end may be None. It makes a
        box.
    na_values : list, or dict from a column to a list, optional
        Values that mean missing, such as -999. A list, or the key "*", applies to every column.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    coef_ : ndarray of shape (k, p)
        The weights, in the units of X; only where the model is linear in X, with no categories or
        indicators. k is 1 for two classes, ``n_classes`` under "ovr", and the number of pairs
        under "ovo", as in ``SVC``.
    intercept_ : ndarray of shape (k,)
    gap_ : ndarray of shape (k,)
        Each problem's proved relative distance from its optimum.
    status_ : ndarray of shape (k,)
        "optimal" exactly where ``gap_ <= tol``.
    objective_ : ndarray of shape (k,)
        Each problem's objective, on the standardized data if ``standardize`` is set.
    n_iter_ : ndarray of shape (k,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (p,)
        Only if X had string column names. Columns of bars count in neither.

    Examples
    --------
    >>> import rmm
    >>> X, y = [[0.0], [1.0], [3.0], [4.0]], ["low", "low", "high", "high"]
    >>> model = rmm.RMClassifier(C=100).fit(X, y, eps=[0.0, 1.0, 0.0, 0.0])
    >>> model.predict([[2.25], [2.75]]).tolist()  # the unsure row pushes the boundary to 2.5
    ['low', 'high']
    >>> model.status_.tolist()
    ['optimal']
    """

    C: float | None = 1.0
    _: KW_ONLY
    eps_scale: float = 1.0

    def fit(self, X: Any, y: Any, sample_weight: Any = None, eps: Any = None) -> Self:
        """Solve for the weights, and certify them. If that fails, an earlier fit stays whole.

        Parameters
        ----------
        X : array-like, sparse matrix or Dask array of shape (n, p)
        y : array-like of shape (n,)
        sample_weight : array-like of shape (n,), optional
            Multiplies C for each row.
        eps : float, array-like of shape (n,), (1, p) or (n, p), or a set, optional
            Replaces the constructor's eps, or ``errors``. 1-D always means a radius per row.
            Whatever certifies then needs an eps too, unless the model has ``errors``.

        Returns
        -------
        self

        Raises
        ------
        rmm.InfeasibleError
            Under the hard margin, if no such classifier exists.
        """
        eps_scale = check_scale(self.eps_scale, "eps_scale")
        with self._replacing_the_fit():
            self._fit(read_training_set(self, X, y, sample_weight, eps), self.C, eps_scale)
        return self
