"""Each example runs, on its own data and on a user's, and its results make the point that it is there for."""

import re
import runpy
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import image, pyplot
from sklearn.datasets import load_wine

import patrec
from support.data import frame

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Runs an example, and gives the numbers on each line of its output by the text before them."""

    def run_example(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        rows = (re.split(r" {2,}", line.strip()) for line in capsys.readouterr().out.splitlines())
        return {
            first: [float(cell.rstrip("%")) for cell in rest if re.fullmatch(r"-?[\d.]+%?", cell)]
            for first, *rest in rows
        }

    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("Agg")
    yield run_example
    pyplot.close("all")


def save_wine(labels=("first", "second", "third")):
    wine = load_wine(as_frame=True)
    wine.data.assign(cultivar=np.take(labels, wine.target)).to_csv("wine.csv", index=False)
    return "wine.csv"


def test_rejection_lowers_the_error_on_digits(run):
    lines = run("digits")
    assert lines["automatic"][1] < 2
    for claimed, error, *_ in filter(None, lines.values()):
        # Three standard errors of the difference of two shares, each from about 900 rows.
        assert abs(claimed - error) < 3 * np.sqrt(2 * claimed * (100 - claimed) / 900)
    _, error, _, on_the_rest = lines["linear discriminant"]
    assert on_the_rest < error / 2 < 4
    assert run("digits", save_wine())["linear discriminant"][1] < 5


def test_digits_takes_alternating_classes_in_any_units(run):
    y = np.arange(200) % 2
    X = 1e-3 * (np.random.default_rng(0).normal(size=(200, 2)) + 5 * y[:, None])
    pd.DataFrame(X, columns=["a", "b"]).assign(label=y).to_csv("own.csv", index=False)
    results = [numbers for numbers in run("digits", "own.csv").values() if numbers]
    assert len(results) == 8
    assert np.max(results) < 5


def test_a_prior_helps_with_few_digits_and_each_term_lowers_the_cost(run):
    lines = run("digit_decisions")
    assert all(lines[count][1] < lines[count][0] for count in ("92", "20"))
    assert max(lines["5"]) < 20 < max(lines["1"]) < 45
    costs = [
        lines[terms][0]
        for terms in ("nothing", "the priors", "priors and costs", "priors, costs and rejection")
    ]
    assert costs == sorted(costs, reverse=True)
    assert run("digit_decisions", save_wine())["36"][1] < 5


def test_whole_utterances_identify_speakers_and_the_stranger_is_refused(run):
    lines = run("speakers")
    assert lines["error on whole utterances"][0] < 2 < lines["error on single frames"][0]
    known, strangers, _ = lines["novelty"]
    assert known < 10 < 80 < strangers


def test_most_strangers_are_refused_among_real_speakers(run):
    parts = [frame(f"japanese_vowels.{part}") for part in ("train", "test")]
    parts[1]["utterance"] += len(parts[0])
    pd.concat(parts).drop(columns="frame").rename(columns={"label": "speaker"}).to_csv("own.csv", index=False)
    lines = run("speakers", "own.csv")
    known, strangers, _ = lines["a low density"]
    assert known < 7
    assert strangers > 85
    known, strangers, hardest = lines["novelty"]
    assert known < 5 + 2 * np.sqrt(5 * 95 / 640)
    assert strangers > max(50, lines["a posterior below 90%"][1])
    assert hardest > lines["a posterior below 90%"][2]


def test_speakers_of_ones_own_may_share_utterance_names(run):
    speaker = np.repeat([0, 1, 2], 300)
    frames = pd.DataFrame(
        np.random.default_rng(0).normal(3 * speaker[:, None], size=(900, 2)), columns=["a", "b"]
    )
    frames.assign(speaker=np.take(["Zoë", "NA", "Al"], speaker), utterance=np.arange(900) % 6).to_csv(
        "own.csv", index=False
    )
    lines = run("speakers", "own.csv")
    assert "3 speakers; 18 utterances test." in lines
    assert (lines["error on whole utterances"], lines["novelty"][-1:]) == ([0], [100])


def test_costs_and_referral_miss_fewer_patients_in_a_table_with_gaps(run):
    lines = run("screening")
    assert "29% of the cells are gaps, in 569 of 569 rows." in lines
    plain, careful, referring = (
        lines[rule] for rule in ("most probable", "least risk", "least risk, or refer")
    )
    assert referring[0] <= careful[0] < plain[0] < 20
    assert max(careful[-1], referring[-1]) < plain[-1]


def test_screening_reads_gaps_however_they_are_written(run):
    table = pd.read_csv(save_wine(("ill", "well", "well")))
    table.iloc[::7, 0] = np.nan
    outputs = []
    for gap in ("", "NA", "nan"):
        table.to_csv("own.csv", index=False, na_rep=gap)
        outputs.append(run("screening", "own.csv"))
    assert "1% of the cells are gaps, in 26 of 178 rows." in outputs[0]
    assert outputs[0] == outputs[1] == outputs[2]


def test_diagnosis_blames_the_battery_until_the_lights_are_seen(run):
    assert run("diagnosis")["battery=flat"] == [5, 52.4]
    empty = 0.03 * (0.931 + 0.005)
    fuel = 0.97 * (0.931 * (1 - 0.99 * 0.999 * 0.995) + 0.005 * (1 - 0.99 * 0.05 * 0.995))
    lines = run("diagnosis", "starts=no", "lights=bright", "--plot", "car.png")
    assert lines["tank=empty"] == [3, round(100 * empty / (empty + fuel), 1)]
    assert image.imread("car.png").std() > 0.05


def test_diagnosis_reads_a_network_of_ones_own(run):
    net = patrec.BayesianNetwork()
    net.add("x", ["a", "b"], table=[0.4, 0.6])
    net.add("y", ["a", "b"], ["x"], [[0.7, 0.3], [0.6, 0.4]])
    patrec.write_network(net, "own.bif")
    assert run("diagnosis", "--network", "own.bif", "y=b")["x=a"] == [40, 33.3]
    with pytest.raises(SystemExit, match="maybe"):
        run("diagnosis", "--network", "own.bif", "y=maybe")


def test_every_flexible_density_beats_one_gaussian_on_two_modes(run):
    gaussian, *others = (numbers[0] for numbers in run("densities", "--plot", "all.png").values() if numbers)
    assert len(others) == 5
    assert min(others) > gaussian + 0.3
    assert image.imread("all.png").std() > 0.05
    assert len(run("densities", save_wine())["Gaussian"]) == 1


def test_an_enrolled_stranger_is_recognised_until_it_is_removed(run):
    lines = run("enrolment")
    for name in ("known", "one of them, enrolled", "the known, beside it"):
        recognised, _, refused = lines[name]
        assert refused <= 5 < 90 <= recognised
    assert min(lines["strangers"][2], lines["the same one, removed"][2]) > 90


def test_enrolment_reads_embeddings_of_ones_own(run):
    label = np.arange(300) % 6
    np.savez("own.npz", X=np.random.default_rng(0).normal(10 * np.eye(6)[label]), label=label)
    assert run("enrolment", "own.npz")["strangers"] == [0, 0, 100]
    with pytest.raises(SystemExit, match="numpy.savez"):
        run("enrolment", save_wine())


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("gallery/*.py")), ids=lambda script: script.stem)
def test_a_script_of_the_gallery_draws_the_picture_of_its_page(run, script):
    page, docs = script.stem.replace("_", "-"), EXAMPLES.parent / "docs"
    run(f"gallery/{script.stem}")
    assert image.imread(f"{page}.png")[..., :3].std() > 0.05
    assert (docs / "images" / f"{page}.png").is_file()
    assert (docs / f"{page}.md").is_file()


def test_a_table_from_a_spreadsheet_reads_like_a_clean_one(run):
    Path("clean.csv").write_text("id,hue\n" + "".join(f"{i},{i * i % 41}\n" for i in range(40)))
    text = "id, hue ,\r\n" + "".join(f"{i}, {i * i % 41},\r\n,,\r\n" for i in range(40))
    Path("saved.csv").write_bytes(text.encode("utf-8-sig"))
    clean = run("densities", "clean.csv", "--column", "hue")
    assert len(clean["Gaussian"]) == 1
    assert run("densities", "saved.csv", "--column", "hue") == clean


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a;label\n1;x\n", "separated by commas"),
        (b'a,label\n1,x\n\n"1,5",y\n', "line 4: column 'a' holds '1,5'"),
        (b"a,label\n1,x\n2,\n", "line 3: column 'label' is empty"),
        (b"a,label\n1,x\nNA,y\n", "line 3: column 'a' holds 'NA'"),
        (b"a,label\n1,x\ninf,y\n", "line 3: column 'a' holds 'inf'"),
        (b"1.5,x\n2.5,y\n", "must name the columns"),
        (b",a,label\n0,1,x\n", "column 1 its own name"),
        (b"a,label\n1,caf\xe9\n", "UTF-8"),
    ],
)
def test_a_table_that_cannot_serve_is_refused_with_the_reason(run, content, message):
    Path("own.csv").write_bytes(content)
    with pytest.raises(SystemExit, match=message):
        run("digit_decisions", "own.csv")


def test_those_who_run_the_first_example_install_what_it_imports():
    code = "".join((EXAMPLES / name).read_text() for name in ("digits.py", "own_table.py"))
    modules = set(re.findall(r"^(?:import|from) (\w+)", code, re.MULTILINE)) - sys.stdlib_module_names
    packages = {
        name.replace("sklearn", "scikit-learn") for name in modules - {"own_table", "patrec", "numpy"}
    }
    project = tomllib.loads((EXAMPLES.parent / "pyproject.toml").read_text("utf-8"))
    wanted = project["project"]["optional-dependencies"]["test"]
    assert packages <= {re.match(r"[\w-]+", requirement)[0] for requirement in wanted}
    readme = (EXAMPLES.parent / "README.md").read_text("utf-8")
    commands = re.search(r"```sh\n(.*?)```", readme, re.DOTALL)[1].splitlines()
    assert [command.split("#")[0].strip() for command in commands] == [
        'pip install ".[test]" && python examples/digits.py',
        "python -m pytest",
    ]
