"""`nightscore demo`"""

import shlex

from .. import pipelines
from . import options
from .nightly import night_lines
from .terminal import command

EXAMPLE = "SELECT * FROM demo_cards.scores ORDER BY batch_date DESC, expected_loss DESC LIMIT 5"


def demo(
    warehouse: options.WarehouseFolder = None,
    overrides: options.Overrides = None,
    as_json: options.AsJson = False,
) -> None:
    """Run nights on generated card transactions and loan applications."""
    with command("demo", as_json) as outcome:
        from ..pipelines.warehouse.place import warehouse_root

        root = warehouse_root(warehouse)
        nights = pipelines.run_demo(warehouse, tuple(overrides or ()))
        lines = ["All of the demo's data is generated."]
        for name, night in nights:
            lines += ["", name, *night_lines(night)]
        where = f" --warehouse {shlex.quote(str(root))}" if warehouse else ""
        lines += ["", f"Tables    {root}", f'Try       nightscore sql "{EXAMPLE}"{where}']
        told = [{"task": name, **vars(night)} for name, night in nights]
        outcome.tell({"nights": told, "tables": str(root)}, lines)
