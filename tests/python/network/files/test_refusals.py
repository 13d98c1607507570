import gzip
import random
import re

import numpy as np
import pytest

from patrec import read_network

FAULTS = [
    (
        "bif",
        "  (rain, on) 0.99, 0.01;\n",
        "",
        "line 18: the row of 'wet' for sky = rain, hose = on is missing",
    ),
    ("bif", "0.1, 0.9", "0.9, 0.9", "line 23: the row of 'wet' for sky = cloudy, hose = off sums to 1.8"),
    ("bif", "0.1, 0.9", "-0.1, 1.1", "line 23: the row of 'wet' .* holds -0.1"),
    ("bif", "0.1, 0.9", "nan, 0.9", "line 23: the row of 'wet' .* holds nan"),
    ("bif", "0.1, 0.9", "0,1 0,9", "line 23: the table of 'wet' needs 2 numbers here and has 4"),
    ("bif", "0.1, 0.9;", "0.1, 0.9", "line 23: the table of 'wet' is malformed"),
    ("bif", "(rain, on)", "(clear, on)", "line 21: the row of 'wet' .* already stands at line 19"),
    ("bif", "(rain, on)", "(Rainy, on)", "line 21: .*'wet', 'sky' has no state 'Rainy'; did you mean 'rain'"),
    ("bif", "(rain, on)", "(rain)", "line 21: a row of 'wet' names 1 states for 2 parents"),
    (
        "bif",
        "| sky,",
        "| skye,",
        "line 18: variable 'wet' has the undeclared parent 'skye'; did you mean 'sky'",
    ),
    ("bif", "| sky, hose", "| sky, sky", "line 18: variable 'wet' lists a parent twice"),
    ("bif", "( hose )", "( sky )", "line 15: variable 'sky' already has a table at line 12"),
    ("bif", "( hose )", "( house )", "line 15: .* undeclared variable 'house'; did you mean 'hose'"),
    ("bif", "( hose ) {\n  table", "( hose | wet ) {\n  default", r"line 1\d: .*cycle: .*wet -> hose"),
    ("bif", "variable hose", "variable sky", "line 9: variable 'sky' was already declared at line 6"),
    ("bif", "on, off }", "on, on }", "line 9: variable 'hose' has two states of the same name"),
    ("bif", "[ 3 ]", "[ 4 ]", "line 6: variable 'sky' declares '4' states and lists 3"),
    ("bif", "discrete [ 3 ]", "continuous", "line 6: variable 'sky' is of type 'continuous'"),
    ("bif", "0.7, 0.3;\n}", "0.7, 0.3;", "line 25: .* for variable 'wet', but found the end of the file"),
    ("bif", "network garden", "<BIF>", "line 1: this looks like XML"),
    ("xmlbif", "0.1 0.9", "0.9 0.9", "line 8: the row of 'wet' for sky = cloudy, hose = off sums to 1.8"),
    ("xmlbif", " 0.7 0.3", "", "line 8: the table of 'wet' needs 12 numbers here and has 10"),
    ("xmlbif", '"nature"', '"decision"', "line 3: variable 'wet' is of type 'decision'"),
    ("xmlbif", "<TABLE>0.25 0.75</TABLE>", "", "line 7: <definition> of 'hose' needs one <table>"),
    ("xmlbif", "<GIVEN>hose</GIVEN>", "<ENTRY/>", "line 8: <entry> within <definition> is not part of"),
    ("xmlbif", "</FOR><TABLE>0.25", "<TABLE>0.25", "line 7: the XML is not well-formed"),
    ("xmlbif", "<BIF ", '<!DOCTYPE BIF [<!ENTITY a "b">]><BIF ', "line 2: the entity 'a' is not expanded"),
    ("xmlbif", '"1.0"?', '"1.0" encoding="morse"?', "line 1: .*unknown encoding"),
    ("net", "(0.1 0.9)", "(0.9 0.9)", "line 7: the row of 'wet' for sky = cloudy, hose = off sums to 1.8"),
    ("net", "discrete node", "continuous node", "line 4: variable 'hose' is of type 'continuous'"),
    ("net", "discrete node", "decision", "line 4: variable 'hose' is of type 'decision'"),
    (
        "net",
        "data = (0.25 0.75)",
        "model_data = (Binomial(1, 0.75))",
        "line 6: the potential of 'hose' needs",
    ),
    ("net", "potential (sky) {", "% {", "line 3: variable 'sky' has no table"),
    ("net", 'states = ("on" "off");', "", "line 4: variable 'hose' has no states"),
    ("xdsl", "0.1 0.9", "0.9 0.9", "line 3: the row of 'wet' for sky = cloudy, hose = off sums to 1.8"),
    ("xdsl", "</nodes>", '<utility id="joy"/></nodes>', "line 8: variable 'joy' is of type 'utility'"),
    ("xdsl", 'id="sky"', 'id="sky" dynamic="plate"', "line 5: variable 'sky' is temporal"),
    ("uai", "0.1 0.9", "0.9 0.9", "line 10: the row of '0' .* sums to 1.8, not 1, so the factors are not"),
    ("uai", "1 2\n", "1 1\n", "line 6: two factors end in variable 1"),
    (
        "uai",
        "2 3 2",
        "2 3000000000 2",
        "line 3: the file is too short for the 3000000000 states of variable 1",
    ),
    ("uai", " 0.7 0.3", "", "line 10: the file ends before the 12 entries of the table of variable 0"),
    ("uai", "0.7 0.3", "0.7 0.3 1", "line 11: '1' follows the last table"),
]


@pytest.mark.parametrize(("suffix", "old", "new", "message"), FAULTS)
def test_a_fault_is_named_by_line_and_variable(read_text, samples, suffix, old, new, message):
    assert old in samples[suffix]
    with pytest.raises(ValueError, match=rf"sample\.{suffix}: {message}"):
        read_text(suffix, samples[suffix].replace(old, new))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("<deterministic {}<resultingstates>a</resultingstates></deterministic>", "needs 2 resulting states"),
        ("<deterministic {}<resultingstates>a c</resultingstates></deterministic>", "has no state 'c'"),
        (
            "<noisymax {}<strengths>0 0</strengths><parameters>1 0 0 1 0 1</parameters></noisymax>",
            "strengths",
        ),
        (
            "<noisymax {}<strengths>0 1</strengths><parameters>1 1 0 1 0 1</parameters></noisymax>",
            "sums to 2",
        ),
    ],
)
def test_a_malformed_genie_node_is_named(read_text, samples, body, message):
    node = body.format('id="n"><state id="a"/><state id="b"/><parents>hose</parents>')
    with pytest.raises(ValueError, match=f"line 8: (?=.*'n').*{message}"):
        read_text("xdsl", samples["xdsl"].replace("</nodes>", node + "</nodes>"))


def test_a_huge_declared_table_is_refused_before_it_is_made(read_text):
    names = [f"v{i}" for i in range(31)]
    text = "".join(f"variable {name} {{ type discrete[3] {{a, b, c}}; }}\n" for name in names)
    with pytest.raises(ValueError, match=r"line 32: with that of 'v0' .* more than max_entries=33,554,432"):
        read_text("bif", text + f"probability (v0 | {', '.join(names[1:])}) {{ default 1 0 0; }}")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_limit_counts_unpacked_bytes(read_text, samples, pack):
    content = (samples["bif"] + " " * 5000).encode()
    assert len(read_text("bif", pack(content), max_bytes=len(content)).variables) == 3
    with pytest.raises(ValueError, match="more than max_bytes"):
        read_text("bif", pack(content), max_bytes=len(content) - 1)


def test_files_that_are_no_network_say_why(read_text, samples):
    with pytest.raises(ValueError, match="declares no variable"):
        read_text("bif", "")
    with pytest.raises(ValueError, match="line 7: the text is not UTF-8"):
        read_text("bif", samples["bif"].replace("clear", "dégagé").encode("cp1252"))
    with pytest.raises(ValueError, match="gzip stream is damaged"):
        read_text("bif.gz", gzip.compress(samples["bif"].encode())[:-20])
    with pytest.raises(ValueError, match=r"suffix of 'sample\.txt' .* `format`"):
        read_text("txt", samples["bif"])
    with pytest.raises(ValueError, match="root element is <smile>"):
        read_text("xml", samples["xdsl"])


def damaged(text, rng):
    pieces = re.findall(r"[\w.]+|\W", text)
    strangers = ["-1", "1e999", "9" * 30, '"', "\0", "/*", "é", "\\", "0"]
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(pieces))
        pieces[start : start + rng.choice([0, 1, 1, 8])] = rng.choices(
            pieces + strangers, k=rng.randint(0, 2)
        )
    return "".join(pieces)


@pytest.mark.parametrize("suffix", ["bif", "xmlbif", "net", "xdsl", "uai"])
def test_a_damaged_file_gives_a_proper_network_or_an_error_with_a_line(read_text, samples, suffix):
    rng = random.Random(0)
    messages = []
    for _ in range(400):
        try:
            net = read_text(suffix, damaged(samples[suffix], rng))
        except ValueError as error:
            messages.append(str(error))
        else:
            for name in net.variables:
                np.testing.assert_allclose(net.table(name).sum(axis=-1), 1, rtol=1e-11)
    assert len(messages) > 100
    assert [message for message in messages if not re.search(r": line \d+: ", message)] == []


def test_a_comment_that_swallows_the_rest_is_refused(tmp_path):
    path = tmp_path / "open.bif"
    path.write_text("variable a { type discrete [1] {x}; }\nprobability (a) { table 1; }\n/* variable b {\n")
    with pytest.raises(ValueError, match=r"line 3: .*never closed"):
        read_network(path)
