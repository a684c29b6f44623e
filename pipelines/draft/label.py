"""Works out which label value is adverse, or asks, since a wrong guess inverts every score."""

import re
from collections import Counter
from collections.abc import Sequence

from ...udfs.cleaning.rule import FALSE_WORDS, NEVER_A_NUMBER, TRUE_WORDS
from ...udfs.names import snake_case
from ..errors import InputError, listed, nearest
from ..task.columns import NO
from .guess import Guess, value_counts
from .sample import TableSample

MOST_VALUES = 20
CLEARLY_RARER = 0.4
UNDECIDED = ("unknown", "pending")
KINDS = {
    "fraud": "fraud|chargeback",
    "churn": "churn|attrit|exited",
    "denial": "denied|denial|declin|reject|approv|accept|action_taken|decision",
}
_ADVERSE = re.compile(
    r"fraud|chargeback|default|d(e?linq|lq)|(^|_)bad|churn|attrit|exited|denied|denial|declin|reject"
    r"|refus|charged?_?off|writ(e|ten)_?off|bankrupt|unpaid|(^|_)late"
)
_FAVOURABLE = re.compile(r"approv|accept|good|(^|_)(re)?paid|legit|genuine|retain|creditab|worthy")
_NEGATED = re.compile(r"(^|_)(not?|non)_|^(non|un|dis)(?!paid)")


def guess_label(sample: TableSample, position: int, asked: Sequence[str]) -> Guess:
    name, counts = sample.names[position], _count_outcomes(sample, position)
    unknown = [value for value in counts if value.lower() in UNDECIDED and value not in asked]
    counts = Counter({value: n for value, n in counts.items() if value not in unknown})
    if not 2 <= len(counts) <= MOST_VALUES:
        raise InputError(
            f'The label "{name}" has {len(counts):,} distinct values ({listed(counts, 5)}), '
            "but needs an adverse and a favourable outcome."
        )
    adverse = [_as_in_file(value, counts, name) for value in asked] or [
        _guess_adverse(name, counts)
    ]
    favourable = sorted(set(counts) - set(adverse))
    if not favourable:
        raise InputError(f'--adverse leaves "{name}" with no favourable value.')
    share = sum(counts[value] for value in adverse) / counts.total()
    settings = {"column": name, "adverse": adverse, "favourable": favourable}
    why = f"{listed(adverse)} is adverse, in {100 * share:.3g}% of the sample"
    if unknown:
        settings["unknown"] = unknown
    return Guess(settings, [why])


def later_label(name: str | None, adverse: Sequence[str]) -> Guess:
    """Draft the label of records that come without it."""
    settings: dict[str, object] = {"column": name or "label"}
    if adverse:
        settings["adverse"] = list(adverse)
        settings["favourable"] = [value for value in NO if value not in map(str.lower, adverse)]
    why = "not among these columns, so set label.table or use `ingest --labels` before training"
    return Guess(settings, [why])


def guess_kind(label: Guess) -> str:
    words = snake_case(" ".join([label.settings["column"], *label.settings.get("adverse", ())]))
    return next((kind for kind, signs in KINDS.items() if re.search(signs, words)), "default")


def _count_outcomes(sample: TableSample, position: int) -> Counter[str]:
    """Count the label's values over the whole file, since it may be sorted by outcome."""
    counts: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for cells in sample.whole_column(position):
        for value, count in value_counts(cells).most_common():
            if value.lower() not in NEVER_A_NUMBER:
                plain = _without_zero_fraction(value)
                counts[spellings.setdefault(plain.lower(), plain)] += count
        if len(counts) > MOST_VALUES:
            break
    return counts


def _without_zero_fraction(value: str) -> str:
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", value)


def _as_in_file(value: str, counts: Counter[str], name: str) -> str:
    for known in counts:
        if known.lower() == _without_zero_fraction(value).lower():
            return known
    raise InputError(f'--adverse: "{name}" has no value "{value}". {nearest(value, counts)}')


def _guess_adverse(name: str, counts: Counter[str]) -> str:
    if len(counts) == 2:
        (common, _), (rare, rows) = counts.most_common()
        is_clearly_rarer = rows <= CLEARLY_RARER * counts.total()
        no, yes = sorted(counts, key=lambda value: value.lower() in TRUE_WORDS)
        if yes.lower() in TRUE_WORDS and no.lower() in (*FALSE_WORDS, "-1"):
            if polarity := _polarity(name):
                return yes if polarity < 0 else no
            if counts[no] > CLEARLY_RARER * counts.total():
                return yes
        elif _polarity(common) != _polarity(rare):
            return min(counts, key=_polarity)
        elif is_clearly_rarer:
            return rare
    shares = [f"{value} ({n / counts.total():.0%})" for value, n in counts.most_common()]
    raise InputError(
        f'It is not clear which value of "{name}" is the adverse one: {listed(shares)}. '
        "Name it with --adverse."
    )


def _polarity(text: str) -> int:
    """Return -1 if the words mean something adverse, 1 if favourable, and 0 if neither."""
    words = snake_case(text)
    if _ADVERSE.search(words):
        polarity = -1
    elif _FAVOURABLE.search(words):
        polarity = 1
    else:
        return 0
    return -polarity if _NEGATED.search(words) else polarity
