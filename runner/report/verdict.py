"""Summarises the findings in a few sentences."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from runner.messages import TIMED_ROWS
from runner.report import statistics
from runner.report.advice import advise
from runner.report.findings import Baseline, Ensemble, Entry, Findings
from runner.report.rivals import compared
from runner.report.scores import best_model, held_rows, repeats
from runner.wording import count, duration, listing, measure, metric_name, number, share, span

MOST_MEMBERS = 5  # of an ensemble that are named
LONGEST_LABEL = 60  # in a headline
SAME = 0.0005  # a gain that would be printed as 0.0%


@dataclass(frozen=True)
class Verdict:
    """Plain text, in which a user's names are not escaped."""

    headline: str
    sentences: Sequence[str]
    advice: Sequence[str]
    formulas: Sequence[str] = ()  # of each linear architecture's best trial


def judge(found: Findings) -> Verdict:
    """First what to use, then which architecture wins, then which settings make no clear difference."""
    if not (leader := found.leader):
        return Verdict("No winner", [*_unfinished(found), _no_leader(found)], advise(found))
    leaks = found.facts.data.leaks if found.facts.data else []
    trials, baselines = [_leader(found, leader), *compared(found, leader), *_shared(found)], _baselines(found, leader)
    sentences = [*trials, *_threshold(found, leader), *baselines]
    if found.ensemble:
        sentences = [*_ensemble(found, found.ensemble, leader), *_threshold(found, leader), *baselines, *trials]
    headline = "Check for a leak first" if leaks else _headline(found, leader)
    complete = [entry for entry in found.best_per_architecture if entry.standing.complete]
    formulas = [f"{entry.standing.trial}: {line}" for entry in complete if (line := entry.formula())]
    return Verdict(headline, [*_unfinished(found), *leaks, *sentences], advise(found), formulas)


def _headline(found: Findings, leader: Entry) -> str:
    """The model to use, which may be a baseline. Where trials could not be tested, only the one that scored best."""
    trial = leader.label if len(leader.label) <= LONGEST_LABEL else f"the best trial of {leader.architecture}"
    model = f"the ensemble of {count(found.ensemble.models, 'model')}" if found.ensemble else trial
    network = "the ensemble" if found.ensemble else "the best network"  # no other is compared with the baselines
    if found.why_untested in ("no validation", "few rows", "unknown data"):
        return f"best/ holds {model}" if found.ensemble else f"The best score is that of {model}"
    if found.baselines and found.baselines[0].outcome == "unbeaten" and found.baselines[0].key == "constant":
        return f"{network.capitalize()} does not beat {found.baselines[0].name}"
    if better := found.better_baseline:
        return f"Use {better.name} in place of {network}"
    if found.ensemble and found.ensemble.beaten:
        return f"Use {trial} in place of the ensemble"
    rivals = (entry for entry in found.entries if entry.tied and not entry.repeated)
    level = next((entry for entry in rivals if entry.architecture != leader.architecture), None)
    return f"Use {model}" + (f", though {level.architecture} may be as good" if level and not found.ensemble else "")


def _shared(found: Findings) -> list[str]:
    if not (shared := sum(entry.repeated for entry in found.entries)):
        return []
    return [f"The sweeps share the very same runs of {count(shared, 'trial')}: listed under each sweep, tested once."]


def _threshold(found: Findings, leader: Entry) -> list[str]:
    run, data = leader.store.run(leader.best.run) if leader.best else None, found.facts.data
    if not (run and data) or run.threshold is None:
        return []
    return [
        f"best/ predicts {data.classes[1]!r} where its probability is at least {number(run.threshold)}, a threshold "
        f"that the validation rows picked for {measure(found.facts.metric)}. No row was scored at a threshold that it "
        "helped to pick."
    ]


def _unfinished(found: Findings) -> list[str]:
    sentences = []
    for facts in found.sweeps:
        if facts.state in ("interrupted", "running"):
            recorded = sum(len(entry.standing.runs) for entry in found.entries if entry.facts is facts)
            name = facts.name if len(found.sweeps) > 1 else "The sweep"
            state = "was interrupted" if facts.state == "interrupted" else "is still running"
            sentences.append(f"{name} {state}, with {share(recorded, facts.planned)} recorded.")
    return sentences


def _no_leader(found: Findings) -> str:
    runs = [run for entry in found.entries for run in entry.standing.runs]
    if not runs:
        return "No run has been recorded, so there is nothing to compare."
    statuses = Counter(run.status for run in runs)
    if set(statuses) == {"done"} and all(entry.standing.score is None for entry in found.entries):
        return f"There is no winner, because no run has a value for {found.facts.metric}."
    counts = listing([f"{amount:,} {status}" for status, amount in statuses.most_common()])
    return f"There is no winner, because no trial finished all of its runs ({count(len(runs), 'run')}: {counts})."


def _ensemble(found: Findings, ensemble: Ensemble, leader: Entry) -> list[str]:
    """Its members and score, its gain over the best single trial, and its cost."""
    best, labels = ensemble.best, {entry.standing.trial: entry.label for entry in found.entries}
    members = [f"{weight:.0%} {labels.get(trial, trial)}" for trial, weight in best.weights.items()]
    if len(members) > MOST_MEMBERS + 1:
        members[MOST_MEMBERS:] = [f"{len(members) - MOST_MEMBERS} more trials"]
    interval = f" (95% interval {span(ensemble.interval)})" if ensemble.interval else ""
    sentences = [
        f"best/ holds an ensemble of {count(ensemble.models, 'model')}: {listing(members)}.",
        f"On rows that did not choose those weights, its {metric_name(found.facts.metric)} is {number(ensemble.score)}"
        f"{interval}, {_against_the_best_trial(found, ensemble, leader)}",
    ]
    if len(best.sizes) == 2:
        (size, single_size), (time, single_time) = best.sizes, map(duration, best.seconds)
        cost = f"It has {size:,} parameters and predicts {TIMED_ROWS:,} rows in {time}"
        sentences.append(f"{cost}, where that trial's model has {single_size:,} and takes {single_time}.")
    return sentences


def _against_the_best_trial(found: Findings, ensemble: Ensemble, leader: Entry) -> str:
    gain = statistics.lead(ensemble.score, leader.score, found.facts.higher) / (abs(leader.score) or 1)
    if gain > -SAME:
        return f"which is {f'{gain:.1%} better than' if gain >= SAME else 'the same as'} that of the best single trial."
    why = (
        "That trial's lead is more than chance explains. To use it"
        if ensemble.beaten
        else "That trial was picked on these rows and its lead could be chance, while a mean of models is usually the "
        "safer choice. To use the trial anyway"
    )
    name = f"{leader.facts.name}/{leader.standing.trial}"
    return f"against {number(leader.score)} for the best single trial. {why}, name it: {name}."


def _leader(found: Findings, leader: Entry) -> str:
    several = len(found.complete) > 1
    subject = "The best trial" if several else "The only complete trial" if found.entries[1:] else "The only trial"
    asides = [f"95% interval {span(leader.interval)}"] if leader.interval else []
    asides.append(", on ".join(filter(None, [repeats(found, leader), held_rows(found)])))
    text = f"{subject} is {leader.label}, with a {metric_name(found.facts.metric)} of {number(leader.score)}"
    text += f" ({'; '.join(asides)})"
    if several and found.facts.metric.startswith("val_"):
        text += ". That is optimistic, because the same rows picked the trial"
    return f"{text}."


def _baselines(found: Findings, leader: Entry) -> list[str]:
    """One sentence on the test rows and the baselines, where there is either."""
    data, tested = found.facts.data, any(baseline.test is not None for baseline in found.baselines)
    subject = "it" if tested or found.ensemble else "the best trial"
    outcomes = _against_baselines(found.baselines, tested, subject)
    if found.test is None or not data:
        rows = "On the same rows" if found.design.folds == 1 else "On the same folds"
        return [f"{rows} {outcomes}."] if outcomes else []
    text = "" if found.ensemble else f"best/ holds {best_model(leader)}. "
    text += f"On {count(data.test_rows, 'test row')} its {measure(found.facts.metric)} is {number(found.test)}"
    asides = [f"95% interval {span(found.test_interval)}"] if found.test_interval else []
    if leader.best and leader.best.tested > 1:
        asides.append(f"optimistic, since {leader.best.tested} winners have now been scored there")
    text += f" ({'; '.join(asides)})" if asides else ""
    return [f"{text}. {'There' if tested else 'On the validation rows'} {outcomes}." if outcomes else f"{text}."]


def _against_baselines(baselines: Sequence[Baseline], tested: bool, subject: str) -> str:
    """A sentence for each outcome, without the first one's capital and the last one's full stop."""

    def named(outcome: str, joint: str = "and") -> str:
        chosen = [baseline for baseline in baselines if baseline.outcome == outcome]
        return listing([f"{each.name} ({number(each.test if tested else each.score)})" for each in chosen], joint)

    parts = []
    if beaten := named("beaten"):
        parts.append(f"{subject} beats {beaten}")
    if ahead := named("ahead"):
        whose = "Its" if parts else "its" if subject == "it" else f"{subject}'s"
        parts.append(f"{whose} lead over {ahead} could be chance")
    if untested := named("untested"):
        margin = "by a margin that is not tested for this metric"
        parts.append(f"{'It' if parts else subject} is ahead of {untested}, {margin}")
    if unbeaten := named("unbeaten", "or"):
        parts.append(f"{'It' if parts else subject} does not beat {unbeaten}")
    return ". ".join(parts)
