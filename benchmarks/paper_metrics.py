"""The metrics of the FairDiffuseVQVAE paper (its section 5.3). They use none of this project's code."""

from __future__ import annotations

import warnings

import numpy as np
import pandas as pd
from fairlearn.metrics import demographic_parity_ratio, equalized_odds_ratio
from paper_tables import Task
from scipy.spatial.distance import cdist
from sdmetrics.reports import QualityReport
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

PROBES = 4_000
"""How many synthetic rows DCR reads. Its standard error is then below 0.01."""


def quality(task: Task, train: pd.DataFrame, synthetic: pd.DataFrame) -> dict[str, float]:
    """1 minus SDMetrics' shape and trend scores, the second over all pairs and over pairs of numbers. 0 is best."""
    report = QualityReport()
    report.real_correlation_threshold = report.real_association_threshold = 0  # or it skips the weak pairs
    columns = {name: {"sdtype": "categorical" if name in task.labels else "numerical"} for name in train}
    report.generate({"t": train}, {"t": synthetic}, {"tables": {"t": {"columns": columns}}}, verbose=False)
    shape, trend = report.get_properties()["Score"][:2]
    pairs = report.get_details("Column Pair Trends")
    of_numbers = pairs["Score"][pairs["Metric"] == "CorrelationSimilarity"].mean()
    return {"density": 1 - shape, "pairs": 1 - trend, "number_pairs": 1 - of_numbers}


def utility(task: Task, synthetic: pd.DataFrame, test: pd.DataFrame, seed: int) -> dict[str, float]:
    """AUC, DPR and EOR on real rows, of logistic regression, of a 100-unit MLP, and of the one with the higher AUC.

    The paper's Table 4 selects the "best classifier per metric", so `best_dpr` and `best_eor` are given as well.
    """
    labels = [name for name in task.labels if name != task.outcome]
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    scaled = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    vectors = ColumnTransformer([("labels", one_hot, labels), ("numbers", scaled, task.numbers)]).fit(synthetic)
    x, x_test = (vectors.transform(rows).astype(np.float32) for rows in (synthetic, test))
    y, truth = (rows[task.outcome] == task.positive for rows in (synthetic, test))
    each = {}
    for name, model in {"lr": LogisticRegression(max_iter=1000), "mlp": MLPClassifier(random_state=seed)}.items():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            chance = model.fit(x, y).predict_proba(x_test)[:, 1]
        each[name] = {
            "auc": roc_auc_score(truth, chance),
            "dpr": demographic_parity_ratio(truth, chance > 0.5, sensitive_features=test[task.protected]),
            "eor": equalized_odds_ratio(truth, chance > 0.5, sensitive_features=test[task.protected]),
            "selected": (chance > 0.5).mean(),
        }
    table = pd.DataFrame(each)
    of_both = {f"{name}_{metric}": value for name in each for metric, value in each[name].items()}
    best = {f"best_{metric}": table.loc[metric].max() for metric in ("dpr", "eor")}
    return each[table.loc["auc"].idxmax()] | best | of_both


def table_parity(task: Task, rows: pd.DataFrame) -> dict[str, float]:
    """The parity ratio of the outcomes in the rows themselves, with no classifier, and the share that are positive."""
    positive = rows[task.outcome] == task.positive
    rates = positive.groupby(rows[task.protected]).mean()
    return {"table_dpr": rates.min() / rates.max(), "positive": positive.mean()}


def dcr(task: Task, train: pd.DataFrame, test: pd.DataFrame, synthetic: pd.DataFrame) -> dict[str, float]:
    """The share of synthetic rows that are nearer to a training row than to a test row, with ties split.

    With no memorisation, `dcr_all` is the training rows' share of all real rows. `dcr` is then 0.5, the paper's ideal,
    since it reads only as many training rows as there are test rows. The paper names no distance: this is L1, over
    one-hot labels and numbers divided by their range.
    """
    rows = pd.concat([train, test, synthetic.sample(min(PROBES, len(synthetic)), random_state=0)])
    span = (train[task.numbers].max() - train[task.numbers].min()).replace(0, 1)
    numbers = (rows[task.numbers].fillna(train[task.numbers].median()) / span).to_numpy(float)
    codes = np.column_stack([pd.factorize(rows[name])[0] for name in task.labels]).astype(float)
    n_real, nearer = len(train) + len(test), []
    for start in range(n_real, len(rows), 200):
        probes = slice(start, start + 200)
        distance = cdist(numbers[probes], numbers[:n_real], "cityblock")
        distance += 2 * len(task.labels) * cdist(codes[probes], codes[:n_real], "hamming")
        to_test = distance[:, len(train) :].min(1)
        nearer.append([np.sign(to_test - distance[:, :n].min(1)) for n in (len(test), len(train))])
    return dict(zip(("dcr", "dcr_all"), (np.hstack(nearer).mean(1) + 1) / 2, strict=True))
