"""Compare methods fairly: `evaluate`, its presets for the two papers, and tests of its scores."""

from marginbook.experiments.engine import Fit, evaluate
from marginbook.experiments.math_tasks import corpus_pair, math_task, topic_pair
from marginbook.experiments.methods import Method, tune
from marginbook.experiments.metrics import f1, macro_f1, micro_f1
from marginbook.experiments.multi_dimensional import (
    MDC_DATA,
    PUBLISHED_MDC_DATA,
    encode_fold,
    mdc_benchmark,
    mdc_folds,
)
from marginbook.experiments.ranking import Leaderboard, leaderboard
from marginbook.experiments.scores import beside_published, by_fold, gains, stored, titled
from marginbook.experiments.significance import (
    Interval,
    Wilcoxon,
    mean_interval,
    mean_sd,
    paired_interval,
    wilcoxon,
)
from marginbook.experiments.splits import Split, folds, run_folds
from marginbook.experiments.tasks import (
    FoldTfidf,
    Task,
    UnitScaler,
    View,
    benchmark_task,
    fold_views,
    hashed_views,
    side_by_side,
    style_features,
    token_view,
)
from marginbook.experiments.text_baseline import baseline_method, baseline_views
from marginbook.experiments.two_view import TWO_VIEW_DATA, compare, two_view_benchmark

__all__ = [
    "MDC_DATA",
    "PUBLISHED_MDC_DATA",
    "TWO_VIEW_DATA",
    "Fit",
    "FoldTfidf",
    "Interval",
    "Leaderboard",
    "Method",
    "Split",
    "Task",
    "UnitScaler",
    "View",
    "Wilcoxon",
    "baseline_method",
    "baseline_views",
    "benchmark_task",
    "beside_published",
    "by_fold",
    "compare",
    "corpus_pair",
    "encode_fold",
    "evaluate",
    "f1",
    "fold_views",
    "folds",
    "gains",
    "hashed_views",
    "leaderboard",
    "macro_f1",
    "math_task",
    "mdc_benchmark",
    "mdc_folds",
    "mean_interval",
    "mean_sd",
    "micro_f1",
    "paired_interval",
    "run_folds",
    "side_by_side",
    "stored",
    "style_features",
    "titled",
    "token_view",
    "topic_pair",
    "tune",
    "two_view_benchmark",
    "wilcoxon",
]
