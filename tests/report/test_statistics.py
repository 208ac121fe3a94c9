import numpy as np
import pytest
from scipy import stats

from runner import metrics
from runner.folds import Task
from runner.influence import influence
from runner.metrics import Predictions
from runner.report import statistics
from runner.report.statistics import Design, Sample

NUMBER, TWO_CLASSES = Task("regression", ("y",)), Task("classification", ("y",), ("no", "yes"))
REPEATS = 400


def over_folds(random, trials, folds=5, lead=0.0):
    """Scores share a fold's difficulty, and a trial's luck on this data shows in all of its folds."""
    luck = random.normal(0, np.sqrt(1 / (folds - 1)), (trials, 1))
    scores = 50 + 3 * random.normal(size=folds) + luck + random.normal(size=(trials, folds))
    scores[0] -= lead
    return [Sample(each) for each in scores], Design("rmse", False, 200, folds, 1 / (folds - 1))


def on_one_split(random, trials, rows, seeds=3, lead=0.0, units=None, seed_noise=0.05):
    """Every trial errs in its own way on each row (or group of rows), as do its seeds, some of which train worse."""
    of_row = np.arange(rows) if units is None else units
    y, samples = random.normal(size=(rows, 1)), []
    for index in range(trials):
        own = random.normal(0, 0.5, (rows, 1))[of_row]
        scales = np.exp(random.normal(0, seed_noise, seeds)) * (1 - lead * (index == 0))
        predictions = [y + scale * (y + own + random.normal(0, 0.1, y.shape)) for scale in scales]
        scores = np.sqrt(np.square(np.array(predictions) - y).mean(axis=(1, 2)))
        contributions = [
            statistics.contributions(influence("rmse", Predictions(y, each)), units, rows) for each in predictions
        ]
        samples.append(Sample(scores, tuple(range(seeds)), np.array(contributions)))
    return samples, Design("rmse", False, rows)


def rates(experiment, repeats=REPEATS, **options):
    """How often there is a clear winner, and how often the first trial is declared worse than the leader."""
    random, outcomes = np.random.default_rng(0), []
    for _ in range(repeats):
        samples, design = experiment(random, **options)
        leader, *rivals = sorted(samples, key=lambda sample: sample.mean)
        apart = statistics.significantly_worse([statistics.gaps(leader, rival, design) for rival in rivals])
        outcomes.append(
            (all(apart), any(told for told, rival in zip(apart, rivals, strict=True) if rival is samples[0]))
        )
    return np.mean(outcomes, axis=0)


@pytest.mark.parametrize("trials", [2, 3, 12])
@pytest.mark.parametrize("folds", [3, 5, 10])
def test_equal_trials_rarely_have_a_clear_winner_over_folds(trials, folds):
    assert max(rates(over_folds, trials=trials, folds=folds)) <= 0.07


@pytest.mark.parametrize("trials", [2, 8])
@pytest.mark.parametrize("rows", [20, 30, 200])
def test_equal_trials_rarely_have_a_clear_winner_on_one_split(trials, rows):
    assert max(rates(on_one_split, trials=trials, rows=rows)) <= 0.07


@pytest.mark.parametrize(("trials", "seeds"), [(2, 2), (8, 2), (8, 3)])
def test_equal_trials_are_rarely_told_apart_when_a_few_seeds_matter_most(trials, seeds):
    assert max(rates(on_one_split, trials=trials, rows=200, seeds=seeds, seed_noise=0.3)) <= 0.07


def test_rows_of_one_group_count_as_one_piece_of_evidence():
    assert max(rates(on_one_split, trials=2, rows=200, units=np.arange(200) // 20)) <= 0.07


def test_a_large_lead_is_found():
    assert rates(over_folds, 100, trials=12, lead=8)[0] >= 0.9
    assert rates(on_one_split, 100, trials=8, rows=30, lead=0.6)[0] >= 0.9
    assert rates(on_one_split, 100, trials=8, rows=200, lead=0.35)[0] >= 0.9


def test_the_truly_best_trial_is_rarely_declared_worse_among_near_and_far_rivals():
    def mixed(random):
        samples, design = over_folds(random, trials=20)
        return [Sample(each.scores + 10 * (place >= 4)) for place, each in enumerate(samples)], design

    assert max(rates(mixed)) <= 0.07


def test_folds_use_the_corrected_t_test_of_nadeau_and_bengio():
    first, second = np.array([1.0, 1.2, 0.9, 1.1, 1.3]), np.array([1.3, 1.3, 1.2, 1.1, 1.7])
    d = second - first
    error = np.sqrt((1 / 5 + 20 / 80) * d.var(ddof=1))

    gap = statistics.gap(Sample(first), Sample(second), Design("rmse", False, 100, 5, 20 / 80))

    assert (gap.value, gap.margin(0.025)) == pytest.approx((d.mean(), stats.t.isf(0.025, 4) * error))


@pytest.mark.parametrize("metric", ["rmse", "mae", "r2", "log_loss", "accuracy", "auc", *metrics.FOR_RARE_CLASSES])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_error_over_rows_is_that_of_a_drawn_bootstrap(metric, weighted):
    random, rows = np.random.default_rng(0), 400
    task = NUMBER if metric in metrics.names(NUMBER) else TWO_CLASSES
    y = random.normal(size=(rows, 1))
    predicted = y + random.normal(size=y.shape)
    if task.classes:
        y, predicted = (y > 0.5).astype(float), 1 / (1 + np.exp(predicted * [1, -1]))
    found = Predictions(y, predicted, random.exponential(size=rows) if weighted else None)
    drawn = [found.take(i).score(task)[metric] for i in random.integers(rows, size=(600, rows))]

    contributions = statistics.contributions(influence(metric, found), None, rows)

    assert np.linalg.norm(contributions) == pytest.approx(np.std(drawn), rel=0.1)


def test_the_interval_covers_the_true_score_about_95_times_in_100():
    random, truth = np.random.default_rng(0), np.sqrt(1 + 0.5**2 + 0.1**2)
    experiments = (on_one_split(random, trials=1, rows=100) for _ in range(REPEATS))

    intervals = [statistics.interval(sample, design) for (sample,), design in experiments]

    assert 0.92 <= np.mean([low <= truth <= high for low, high in intervals]) <= 0.99


def test_a_perfect_accuracy_on_few_rows_is_not_called_certain():
    low, high = statistics.interval(Sample(np.ones(3), contributions=np.zeros((3, 30))), Design("accuracy", True, 30))

    assert (low, high) == (pytest.approx(0.9, abs=0.01), 1)


def test_a_difference_of_rounding_is_no_evidence():
    scores = np.array([1.0, 2.0, 3.0, 4.0, 5.0])

    assert not statistics.beats(Sample(scores), Sample(scores + 1e-7), Design("rmse", False, 100, 5, 0.25))


def test_an_ordered_split_is_resampled_in_blocks_of_neighbours():
    assert statistics.blocks(9).tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    assert statistics.blocks(5000).max() + 1 == statistics.MOST_BLOCKS
