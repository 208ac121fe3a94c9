"""Says how the other trials stand against the best: which architecture wins, and which settings matter."""

from collections.abc import Sequence

from runner.report.findings import Entry, Findings
from runner.wording import count, listing, number, setting

MOST_NAMED = 4  # architectures, or values of one parameter


def compared(found: Findings, leader: Entry) -> list[str]:
    others = [entry for entry in found.complete[1:] if not entry.repeated]
    if not others and found.why_untested not in ("no validation", "unknown data"):
        return ["There is no other complete trial to compare it with."]
    if found.why_untested:
        return [f"There is no clear winner: {_why_untested(found)}."]
    if not any(entry.tied for entry in others):
        whom = "the other trial" if len(others) == 1 else f"all {len(others):,} other complete trials"
        next_best = f"the next best, {others[0].label}, scores {number(others[0].score)}"
        return [f"It is a clear winner: it beats {whom} by more than chance explains; {next_best}."]
    sentences = [_architectures(found, leader), _settings(found, leader)]
    if simpler := simplest(found):
        sentences.append(f"The simplest trial that does about as well is {simpler.label}, at {number(simpler.score)}.")
    return list(filter(None, sentences))


def _architectures(found: Findings, leader: Entry) -> str:
    """An architecture loses if all of its trials are significantly worse than the best trial."""
    rivals = [entry for entry in found.best_per_architecture[1:] if entry.standing.complete]
    tied = {entry.architecture for entry in found.entries if entry.tied}
    level = [entry for entry in rivals if entry.architecture in tied]
    beaten = [entry for entry in rivals if entry.architecture not in tied]
    beats = f"beats even the best trial of {_named(beaten)} by more than chance explains"
    if not level:
        return f"{leader.architecture} is the best architecture: it {beats}." if beaten else ""
    text = f"No architecture is clearly best: {_named(level)} {'are' if level[1:] else 'is'} not significantly worse"
    return f"{text} than {leader.architecture}{f', which {beats}' if beaten else ''}."


def _named(entries: Sequence[Entry]) -> str:
    names = [f"{entry.architecture} ({number(entry.score)})" for entry in entries]
    return listing([*names[: MOST_NAMED - 1], f"{len(names) - MOST_NAMED + 1} more"] if names[MOST_NAMED:] else names)


def _settings(found: Findings, leader: Entry) -> str:
    """Among the trials of the best trial's architecture, the values that are as good, and those that are needed."""
    family = [entry for entry in found.complete if entry.architecture == leader.architecture]
    close = [leader, *(entry for entry in family[1:] if entry.tied)]
    if len(close) == 1:
        text = f"Its settings matter: every other trial of {leader.architecture} is significantly worse."
        return text if family[1:] else ""
    alike = [_values(name, close) for name in found.varying if _differ(name, close)]
    needed = [_values(name, close) for name in found.varying if _differ(name, family) and not _differ(name, close)]
    share = f"{len(close) - 1:,} of the {len(family) - 1:,} other trials of {leader.architecture}"
    text = f"{share} {'are' if close[2:] else 'is'} not significantly worse."
    text = text if len(close) < len(family) else f"No other trial of {leader.architecture} is significantly worse."
    text = f"These settings make no clear difference: {'; '.join(alike)}. {text}" if alike else text
    return f"{text} Every trial that lacks {listing(needed, 'or')} is significantly worse." if needed else text


def _differ(name: str, entries: Sequence[Entry]) -> bool:
    return len({entry.standing.parameters.get(name) for entry in entries} - {None}) > 1


def _values(name: str, entries: Sequence[Entry]) -> str:
    """`epochs 100 or 500`, or `epochs from 100 to 900`."""
    values = {entry.standing.parameters[name] for entry in entries if name in entry.standing.parameters}
    numbers = sorted(value for value in values if isinstance(value, int | float))
    if len(numbers) == len(values) > MOST_NAMED:
        return f"{name} from {setting(numbers[0])} to {setting(numbers[-1])}"
    return f"{name} {listing([*map(setting, numbers), *sorted(map(setting, values.difference(numbers)))], 'or')}"


def simplest(found: Findings) -> Entry | None:
    """The smallest, then shortest, trial that is not significantly worse than the best, if simpler than it.

    A trial can escape the test by being erratic, so its score must also lie inside the leader's interval.
    """
    leader = found.leader
    if not leader or not leader.interval:
        return None
    low, high = leader.interval
    choice = min([leader, *(entry for entry in found.entries if entry.tied and low <= entry.score <= high)], key=_cost)
    return None if choice is leader else choice


def _cost(entry: Entry) -> tuple[int, float]:
    run = entry.standing.runs[0]
    planned = run.parameters.get("epochs")
    return run.size, planned if isinstance(planned, int) else run.epochs


def _why_untested(found: Findings) -> str:
    data, rows = found.facts.data, found.design.rows
    if found.why_untested == "unknown data":
        return "a tracked sweep does not record its data, so it is not known whether these were scored on the same rows"
    if found.why_untested == "no validation":
        if not data:
            return "only a metric whose name starts with val_ is taken to be of unseen rows"
        remedy = "rank by a val_ metric" if data.validated else "set data.validation or data.folds"
        return f"training rows reward memorising, so {remedy} to score on unseen rows"
    if found.why_untested == "few rows":
        remedy = "set data.folds to validate on every row" if found.design.folds == 1 else "only more data can help"
        return f"{count(rows, 'validation row')} are too few to compare trials, so {remedy}"
    if found.why_untested == "one run":
        remedy = "set seeds to 3 or more" if data else "repeat each trial with several seeds"
        return f"with one run a trial the lead may be a lucky seed, so {remedy}"
    remedy = ", so set data.folds" if data and data.split != "given" else ""
    return f"that interval covers the seeds but not the luck of which rows were held back{remedy}"
