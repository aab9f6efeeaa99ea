import subprocess
import sys

import pytest

from survtrack.compose.catalog import MODELS
from tests.helpers import cohort_table

pytestmark = pytest.mark.usefixtures("bare_reports")


def modules_loaded_by(*arguments):
    code = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from survtrack.cli.main import main;"
        "sys.exit(main())"
    )
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True)
    return set(done.stdout.splitlines()[-1].split())


def test_help_loads_nothing_heavy():
    loaded = modules_loaded_by("--help")
    assert "survtrack.cli.commands.run" in loaded
    assert not loaded & {"torch", "mlflow", "numpy", "pandas"}


def test_a_study_without_networks_never_loads_torch():
    loaded = modules_loaded_by("run", "gbsg2", "--models", "cox", "--jobs", "1", "tracking.enabled=false")
    assert "survtrack.models.cox.cox" in loaded
    assert "torch" not in loaded


def test_options_and_overrides_mix(cli):
    cohort_table(kind="interval").rename(columns={"left": "L", "right": "R"}).to_csv("c.csv", index=False)
    code, output, _ = cli(
        "run", "c.csv", "--left", "L", "folds=2", "--right", "R", "--models", "cox", "tracking.enabled=no"
    )
    assert code == 0
    assert "150 subjects" in output
    assert "2 train/test splits" in output
    assert "cox has the best Log-likelihood" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "quikstart"], "Did you mean 'quickstart'"),
        (["run", "gbsg2", "--time", "tme", "--event", "event"], "no column 'tme'. Did you mean 'time'"),
        (["run", "gbsg2", "--time", "time"], "either as --time and --event"),
        (["run", "gbsg2", "--folds", "many"], "folds: Input should be a valid integer"),
        (["run", "gbsg2", "--folds", "400"], "299 events for 400 folds"),
        (["run", "gbsg2", "--omics", "a.csv", "--omics", "b.csv"], "--omics is given twice"),
        (["run", "gbsg2", "seed=1", "--set", "seed=2"], "seed is given twice"),
        (["run", "gbsg2", "data.omics=a.csv", "--omics", "b.csv"], "data.omics is given twice, as --omics"),
        (["run", "gbsg2", "--set", "data.drop=age", "--drop", "tsize"], "data.drop is given twice"),
        (["run", "gbsg2", "data={drop: age}", "--drop", "tsize"], "data.drop is given twice"),
        (["run", "gbsg2", "data={drop: age}", "data.drop=tsize"], "data.drop is given twice"),
        (["validate", "a", "b", "data.id=c", "--id", "d", "--out", "e"], "data.id is given twice"),
        (["reproduce", "a", "data.table=b", "--data", "c"], "data.table is given twice, as --data"),
        (["predict", "a", "b", "--times", "1", "--times", "2", "--out", "c"], "--times is given twice"),
        (["report", "nowhere"], "not a results folder"),
        (["ui"], "Run this where you ran a study"),
    ],
)
def test_a_mistake_exits_2_with_one_line(cli, arguments, message):
    code, _, errors = cli(*arguments)
    assert code == 2
    assert message in errors
    assert errors.count("\n") == 1


def test_models_lists_the_catalog(cli):
    assert set(MODELS) <= {line.partition(" ")[0] for line in cli("models")[1].splitlines()}
