"""CA's rounds as they are reported: each option's score, and why the winner won."""

from planner.analysis import prose
from planner.analysis.results import OptionScore, RoundReport
from planner.autoscaler.loop import Round
from planner.autoscaler.option import Option

OPTIONS_SHOWN = 8


def score_text(expander: str, score: float | None) -> str:
    if score is None:
        return "no priority"
    return {
        "least-waste": f"{score / 2:.0%} unused",
        "least-nodes": prose.plural(int(score), "node"),
        "most-pods": prose.plural(int(score), "pod"),
        "priority": f"priority {score:.0f}",
        "price": f"price score {score:.3g}",
    }[expander]


def round_report(done: Round, expanders: tuple[str, ...]) -> RoundReport:
    added = dict(sorted(done.orders.items()))
    if done.winner is None or done.narrowed is None:
        return RoundReport(added, [], 0, "it is below its minimum, which CA is told to enforce")
    winner, dropped = done.winner, done.narrowed.dropped_by
    tied = [option for option in done.narrowed.survivors if option is not winner]

    def closeness(option: Option) -> tuple[int, float]:
        ours, theirs = winner.scores[dropped[option]], option.scores[dropped[option]]
        return -expanders.index(dropped[option]), abs(
            ours - theirs
        ) if ours is not None and theirs is not None else 1e18

    losers = sorted(dropped, key=closeness)
    reason = _reason(winner, tied, losers[0] if losers else None, dropped, shared=list(added) != [winner.group.name])
    results = {winner: "won"} | dict.fromkeys(tied, "tied") | {option: dropped[option] for option in losers}
    shown = [
        OptionScore(
            option.group.name,
            option.nodes,
            sum(option.pods.values()),
            {name: None if score is None else round(score, 4) for name, score in option.scores.items()},
            result,
        )
        for option, result in list(results.items())[:OPTIONS_SHOWN]
    ]
    return RoundReport(added, shown, len(results) - len(shown), reason)


def _reason(
    winner: Option, tied: list[Option], runner_up: Option | None, dropped: dict[Option, str], *, shared: bool
) -> str:
    clauses = []
    if runner_up:
        expander = dropped[runner_up]
        ours, theirs = (score_text(expander, option.scores[expander]) for option in (winner, runner_up))
        clauses.append(f"{expander} chose {winner.group.name} ({ours}) over {runner_up.group.name} ({theirs})")
    if tied:
        others = prose.listing(option.group.name for option in tied)
        clauses.append(f"{winner.group.name} tied with {others}, and chance picks the winner")
    if not clauses:
        clauses.append(f"only {winner.group.name} can take the pods")
    return "; ".join(clauses + ["similar groups share the nodes"] * shared)
