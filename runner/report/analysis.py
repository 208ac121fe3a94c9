"""Ranks the stored trials, computes their intervals, and tests each against the best."""

from collections.abc import Sequence
from dataclasses import replace

from runner import ranking, wording
from runner.records import Facts
from runner.report import statistics
from runner.report.comparable import common_facts
from runner.report.findings import Baseline, Ensemble, Entry, Findings, Outcome, WhyUntested
from runner.report.samples import Samples
from runner.report.statistics import Design, Sample
from runner.store import combined
from runner.store.baselines import BaselineResults
from runner.store.database import Store

FEWEST_ROWS = 20  # on which a difference between scores is tested


def examine(stores: Sequence[Store]) -> Findings:
    """Rank and test the trials of one or more sweeps. Sweeps whose scores are not comparable are refused."""
    sweeps = common_facts(stores)
    entries, architectures = _ranked(stores, sweeps)
    varying = ranking.varying(entry.standing.runs[0] for entry in entries)
    if sweeps[0].data and 1 < len(architectures) == len(entries):  # no parameter's effect can be told from the layers'
        varying = []
    entries = [replace(e, label=wording.label(e.architecture, e.standing.parameters, varying)) for e in entries]
    data = sweeps[0].data
    saved = filter(None, (BaselineResults.load(store, data.fingerprint) for store in stores) if data else ())
    samples = Samples(sweeps[0], max(saved, key=lambda each: len(each.folds[0].scores), default=None))
    found = Findings(sweeps, entries, architectures, varying, samples.design, samples.results)
    if not found.leader:
        return found
    leading = samples.of_trial(found.leader.store, found.leader.standing.runs)
    found = replace(found, why_untested=_why_untested(found, leading))
    found = replace(found, entries=_tested(found, samples, leading))
    return _with_baselines(samples, *_with_ensemble(found, samples, leading))


def _with_ensemble(found: Findings, samples: Samples, leading: Sample) -> tuple[Findings, Sample]:
    """Add the ensemble, if best/ holds one. The sample is of the model that the baselines are compared with."""
    leader = found.entries[0]
    run = combined.ensemble(leader.store, leader.facts, leader.standing.trial)
    if not run or not leader.best or found.facts.metric not in run.metrics:
        return found, leading
    sample = samples.of_ensemble(leader.store, run)
    interval = statistics.interval(sample, found.design) if found.facts.data else None
    beaten = not found.why_untested and statistics.beats(leading, sample, found.design, _candidates(found))
    ensemble = Ensemble(leader.best, len(run.members), sample.mean, interval, run.metrics, beaten)
    return replace(found, ensemble=ensemble), sample


def _candidates(found: Findings) -> int:
    """How many trials could have come first."""
    return sum(not e.repeated and bool(found.why_untested or e.tied or e is found.leader) for e in found.complete)


def _ranked(stores: Sequence[Store], sweeps: Sequence[Facts]) -> tuple[list[Entry], list[str]]:
    entries: list[Entry] = []
    architectures: dict[str, None] = {}
    for store, facts in zip(stores, sweeps, strict=True):
        runs, prefix = store.runs(), f"{facts.name}/" if len(stores) > 1 else ""
        architectures |= dict.fromkeys(prefix + run.architecture for run in runs)
        entries += [Entry(store, facts, each, prefix + each.architecture) for each in ranking.rank(runs, facts)]
    entries.sort(key=lambda entry: ranking.order(entry.standing, entry.facts))
    first = {_identity(entry): entry for entry in reversed(entries)}
    return [replace(entry, repeated=first[_identity(entry)] is not entry) for entry in entries], list(architectures)


def _identity(entry: Entry) -> object:
    """Equal for the very same runs in two sweeps. The hash of a tracked run does not cover its data."""
    return frozenset(run.digest for run in entry.standing.runs), "" if entry.facts.data else entry.facts.name


def _why_untested(found: Findings, leading: Sample) -> WhyUntested | None:
    if len(found.sweeps) > 1 and not found.facts.data:
        return "unknown data"
    if not found.facts.metric.startswith("val_"):
        return "no validation"
    if 0 < found.design.rows < FEWEST_ROWS:
        return "few rows"
    if len(leading.scores) == 1:
        return "one run"
    return "no predictions" if found.design.folds == 1 and leading.contributions is None else None


def _tested(found: Findings, samples: Samples, leading: Sample) -> list[Entry]:
    """A trial that two sweeps share is tested once, so that it is not its own rival."""
    distinct = [entry for entry in found.complete if not entry.repeated]
    intervals, gaps = [statistics.interval(leading, found.design)], []
    for entry in distinct[1:]:
        sample = samples.of_trial(entry.store, entry.standing.runs)  # a value a row, so one at a time
        intervals.append(statistics.interval(sample, found.design))
        gaps.append(statistics.gaps(leading, sample, found.design))
    tied = [not (found.why_untested or worse) for worse in (False, *statistics.significantly_worse(gaps))]
    results = {_identity(e): (i, t) for e, i, t in zip(distinct, intervals, tied, strict=True)}
    tested = []
    for entry in found.complete:
        interval, is_tied = results[_identity(entry)]
        tested.append(replace(entry, interval=interval, tied=is_tied and entry is not found.leader))
    return [*tested, *found.entries[len(tested) :]]


def _with_baselines(samples: Samples, found: Findings, leading: Sample) -> Findings:
    leader, design, testing = found.entries[0], found.design, samples.test_design
    final = samples.of_best_on_test_rows(leader.store, leader.best) if leader.best and found.facts.data else None
    on_test = samples.of_baselines(on_test_rows=True) if final else {}
    testable, baselines = found.why_untested not in ("few rows", "no validation"), []
    for key, sample in samples.of_baselines().items():
        sure = testable and statistics.beats(leading, sample, design, _candidates(found))
        outcome, tested = _outcome(leading, sample, design, sure, samples.built_in), on_test.get(key)
        if final and tested:
            if final.contributions is not None:
                sure = testing.rows >= FEWEST_ROWS and statistics.beats(final, tested, testing)
            outcome = _outcome(final, tested, testing, sure, samples.built_in)
        name, interval = found.baseline_names[key], statistics.interval(sample, design)
        baselines.append(Baseline(key, name, sample.mean, interval, tested.mean if tested else None, outcome))
    if final:
        found = replace(found, test=final.mean, test_interval=statistics.interval(final, testing))
    return replace(found, baselines=baselines)


def _outcome(ours: Sample, theirs: Sample, design: Design, sure: bool, built_in: bool) -> Outcome:
    shown = wording.number(ours.mean) != wording.number(theirs.mean)  # a lead that no printed digit shows is none
    if not shown or statistics.lead(ours.mean, theirs.mean, design.higher) < 0:
        return "unbeaten"
    return "beaten" if sure else "ahead" if design.folds > 1 or built_in else "untested"
