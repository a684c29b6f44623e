"""Works out which of a label's values is the adverse one, or asks: a wrong guess inverts all."""

import re
from collections import Counter
from collections.abc import Sequence

from ...udfs.cleaning.cells import FALSE_WORDS, TRUE_WORDS
from ...udfs.cleaning.rule import NEVER_A_NUMBER
from ...udfs.names import snake_case
from ..errors import InputError, listed, nearest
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
    name, counts = sample.names[position], _outcomes(sample, position)
    unknown = [value for value in counts if value.lower() in UNDECIDED and value not in asked]
    counts = Counter({value: n for value, n in counts.items() if value not in unknown})
    if not 2 <= len(counts) <= MOST_VALUES:
        raise InputError(
            f'The label "{name}" has {len(counts):,} distinct values ({listed(counts, 5)}), '
            "but needs an adverse and a favourable outcome."
        )
    adverse = [_spelled(value, counts, name) for value in asked] or [_adverse_one(name, counts)]
    favourable = sorted(set(counts) - set(adverse))
    if not favourable:
        raise InputError(f'--adverse leaves "{name}" with no favourable value.')
    share = sum(counts[value] for value in adverse) / counts.total()
    settings = {"column": name, "adverse": adverse, "favourable": favourable}
    why = f"{listed(adverse)} is adverse, in {100 * share:.3g}% of the sample"
    return Guess(settings | ({"unknown": unknown} if unknown else {}), [why])


def guess_kind(label: Guess) -> str:
    words = snake_case(" ".join([label.settings["column"], *label.settings["adverse"]]))
    return next((kind for kind, signs in KINDS.items() if re.search(signs, words)), "default")


def _outcomes(sample: TableSample, position: int) -> Counter[str]:
    """Over the whole file, since it may be sorted by outcome."""
    counts: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for cells in sample.whole_column(position):
        for value, count in value_counts(cells).most_common():
            if value.lower() not in NEVER_A_NUMBER:
                counts[spellings.setdefault(_plain(value).lower(), _plain(value))] += count
        if len(counts) > MOST_VALUES:
            break
    return counts


def _plain(value: str) -> str:
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", value)


def _spelled(value: str, counts: Counter[str], name: str) -> str:
    for known in counts:
        if known.lower() == _plain(value).lower():
            return known
    raise InputError(f'--adverse: "{name}" has no value "{value}". {nearest(value, counts)}')


def _adverse_one(name: str, counts: Counter[str]) -> str:
    if len(counts) == 2:
        (common, _), (rare, rows) = counts.most_common()
        is_clearly_rarer = rows <= CLEARLY_RARER * counts.total()
        no, yes = sorted(counts, key=lambda value: value.lower() in TRUE_WORDS)
        if yes.lower() in TRUE_WORDS and no.lower() in (*FALSE_WORDS, "-1"):
            if tone := _tone(name):
                return yes if tone < 0 else no
            if counts[no] > CLEARLY_RARER * counts.total():
                return yes
        elif _tone(common) != _tone(rare):
            return min(counts, key=_tone)
        elif is_clearly_rarer:
            return rare
    shares = [f"{value} ({n / counts.total():.0%})" for value, n in counts.most_common()]
    raise InputError(
        f'It is not clear which value of "{name}" is the adverse one: {listed(shares)}. '
        "Name it with --adverse."
    )


def _tone(text: str) -> int:
    """-1 if the words mean something adverse, 1 if favourable, and 0 if they do not say."""
    words = snake_case(text)
    tone = -1 if _ADVERSE.search(words) else 1 if _FAVOURABLE.search(words) else 0
    return -tone if _NEGATED.search(words) else tone
