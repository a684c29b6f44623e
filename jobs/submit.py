"""`spark-submit [options] submit.py [--ignore-gates] COMMAND ...`

With `--ignore-gates` a breached gate exits with 0, for a scheduler that would run the job again.
`runs` records it all the same.
"""

# A script cannot import relatively, and a type checker does not see the installed name.
# pyright: reportMissingImports=false

import sys

if __name__ == "__main__":
    try:
        from nightscore.jobs.cli import app
        from nightscore.pipelines import GateError
    except ModuleNotFoundError as error:
        sys.exit(f"{sys.executable} lacks {error.name}. See spark.pyspark.driver.python.")

    ignores_gates = sys.argv[1:2] == ["--ignore-gates"]
    try:
        app(sys.argv[1 + ignores_gates :], prog_name="submit.py")
    except SystemExit as ending:
        if not (ignores_gates and ending.code == GateError.exit_code):
            raise
