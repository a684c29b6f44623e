"""The arguments that several commands share."""

from datetime import date
from typing import Annotated

import typer


def _iso_date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f'"{text}" is not a date such as 2026-01-31.') from None


def _date_option(help: str, flag: str = "--date") -> typer.models.OptionInfo:
    return typer.Option(flag, parser=_iso_date, metavar="YYYY-MM-DD", help=help)


TaskName = Annotated[
    str, typer.Argument(metavar="TASK", help="A task file, or the name of one that is shipped.")
]
Paths = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[PATH...]",
        help="Files, folders, globs or a Delta table. Default: the task's table or query.",
    ),
]
WarehouseFolder = Annotated[
    str | None,
    typer.Option(
        "--warehouse",
        metavar="DIR",
        help="Where the tables are. Default: $NIGHTSCORE_WAREHOUSE, or ./warehouse.",
    ),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override the task file. May be repeated."),
]
Engine = Annotated[
    str | None,
    typer.Option(
        metavar="auto|local|spark",
        help="What runs the tasks. Default: $NIGHTSCORE_ENGINE, or auto.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of text.")]
NewDate = Annotated[date | None, _date_option("The batch's date. Default: today, in UTC.")]
StoredDate = Annotated[date | None, _date_option("The batch's date. Default: the latest.")]
KeyDate = Annotated[date | None, _date_option("The batch, where the key is in several.")]
FirstDate = Annotated[date | None, _date_option("The first batch of a range.", "--from")]
LastDate = Annotated[date | None, _date_option("Its last batch. Default: the latest.", "--to")]
ModelVersion = Annotated[
    int | None, typer.Option("--model", metavar="VERSION", help="Default: the champion.")
]
Promote = Annotated[bool, typer.Option("--promote", help="Make it the champion.")]
Replace = Annotated[bool, typer.Option("--replace", help="Take the place of the date's records.")]
Append = Annotated[bool, typer.Option("--append", help="Add to the date's records.")]
AllowRepeat = Annotated[
    bool, typer.Option("--allow-repeat", help="Accept a file that another date already holds.")
]


def check_range(day: date | None, first: date | None, last: date | None) -> None:
    if (last and not first) or (first and day):
        raise typer.BadParameter("Give --date, or else --from with or without --to.")
