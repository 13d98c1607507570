import gzip
import itertools

import numpy as np
import pytest

FORMATS = ["bif", "xmlbif", "net", "xdsl", "uai"]
WET = [[[0.8, 0.2], [0.05, 0.95]], [[0.85, 0.15], [0.1, 0.9]], [[0.99, 0.01], [0.7, 0.3]]]
SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "no last newline": str.rstrip,
    "blank lines": lambda text: text.replace("\n", " \t\n\n"),
    "gzip": lambda text: gzip.compress(text.encode()),
}
COMMENTS = {
    "bif": ' // 0.5; "}\n/* table\n 1; */',
    "xmlbif": "<!-- 0.5 <TABLE> -->\n",
    "net": ' % 0.5; "}\n',
    "xdsl": "<!-- 0.5 <cpt> -->\n",
    "uai": " # 5 factors\n",
}


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format_gives_the_same_tables_in_the_order_of_the_file(read_text, samples, suffix):
    net = read_text(suffix, samples[suffix])
    wet, sky, hose = ("0", "1", "2") if suffix == "uai" else ("wet", "sky", "hose")
    assert list(net.variables) == [wet, sky, hose]
    assert list(net.parents(wet)) == [sky, hose]
    assert list(net.states(sky)) == (["0", "1", "2"] if suffix == "uai" else ["clear", "cloudy", "rain"])
    assert net.table(wet).tolist() == WET
    assert net.table(sky).tolist() == [0.5, 0.3, 0.2]


@pytest.mark.parametrize("way", SAVED_AS)
@pytest.mark.parametrize("suffix", FORMATS)
def test_the_way_a_file_was_saved_changes_nothing(read_text, assert_same, samples, suffix, way):
    assert_same(read_text(suffix, SAVED_AS[way](samples[suffix])), read_text(suffix, samples[suffix]))


@pytest.mark.parametrize("suffix", FORMATS)
def test_comments_change_nothing(read_text, assert_same, samples, suffix):
    commented = samples[suffix].replace("\n", COMMENTS[suffix]).replace(" 0.95", COMMENTS[suffix] + " 0.95")
    assert_same(read_text(suffix, commented), read_text(suffix, samples[suffix]))


def test_bif_rows_and_blocks_may_come_in_any_order(read_text, samples):
    lines = samples["bif"].splitlines()
    reordered = [lines[17], *reversed(lines[18:24]), lines[24], *lines[:17]]
    assert read_text("bif", "\n".join(reordered)).table("wet").tolist() == WET


def test_bif_rows_may_mix_quoted_and_plain_names(read_text, samples):
    text = samples["bif"].replace("(rain, on)", '("rain" on)').replace("(clear, off)", "(clear /**/ off)")
    assert read_text("bif", text).table("wet").tolist() == WET


def test_in_a_whole_bif_table_the_variable_itself_varies_slowest(read_text, samples):
    head = samples["bif"].partition("probability ( wet")[0]
    block = (
        'probability ("wet" "sky" "hose") { table 0.8 0.05 0.85 0.1 0.99 0.7 0.2 0.95 0.15 0.9 0.01 0.3 ; }'
    )
    assert read_text("bif", head + block).table("wet").tolist() == WET


def test_a_bif_default_fills_the_rows_that_are_left_out(read_text, samples):
    text = samples["bif"].replace("(cloudy, on) 0.85, 0.15", "default 0.85 0.15")
    assert read_text("bif", text).table("wet").tolist() == WET


def test_bif_properties_are_skipped(read_text, assert_same, samples):
    properties = '{\n property source http://example.org/a;\n property "size = (1; 2)" ;\n'
    assert_same(read_text("bif", samples["bif"].replace("{\n", properties)), read_text("bif", samples["bif"]))


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_sum_that_is_off_by_rounding_is_normalised(read_text, samples, suffix):
    text = samples[suffix].replace("0.5, 0.3, 0.2", "0.5 0.3 0.2").replace("0.5 0.3 0.2", "0.33 0.33 0.33")
    net = read_text(suffix, text)
    np.testing.assert_allclose(net.table(net.variables[1]), 1 / 3, rtol=1e-15)


def test_the_format_can_be_given(read_text, samples):
    assert read_text("txt", samples["net"], format="net").table("wet").tolist() == WET


def test_xml_is_read_in_the_encoding_it_declares(read_text, samples):
    text = samples["xdsl"].replace('"1.0"?', '"1.0" encoding="ISO-8859-1"?').replace("clear", "dégagé")
    assert read_text("xdsl", text.encode("latin-1")).states("sky")[0] == "dégagé"


def test_a_hugin_class_reads_as_a_network(read_text, samples):
    body = samples["net"].partition("\n")[2]
    assert read_text("net", f"class garden {{ inputs = (); {body} }}").table("wet").tolist() == WET


@pytest.mark.parametrize(
    ("values", "names"),
    [
        ("state_values = (2 4);", ["2", "4"]),
        ("state_values = (0 5 9);", ["0 - 5", "5 - 9"]),
        ("", ["0", "1"]),
    ],
)
def test_hugin_states_without_labels_are_named_by_their_values(read_text, samples, values, names):
    net = read_text("net", samples["net"].replace('("on" "off");', f'("" ""); {values}'))
    assert list(net.states("hose")) == names


def with_node(samples, node):
    return samples["xdsl"].replace("</nodes>", node + "</nodes>")


def test_a_deterministic_node_puts_all_its_weight_on_the_resulting_state(read_text, samples):
    node = """<deterministic id="d"><state id="a"/><state id="b"/><state id="c"/><parents>sky hose</parents>
        <resultingstates>a b c c b a</resultingstates></deterministic>"""
    table = read_text("xdsl", with_node(samples, node)).table("d")
    np.testing.assert_array_equal(table, np.eye(3)[[[0, 1], [2, 2], [1, 0]]])


def test_a_noisy_max_node_equals_the_enumeration_of_its_causes(read_text, samples):
    cloudy, rain, on, leak = [0.2, 0.3, 0.5], [0.6, 0.3, 0.1], [0.1, 0.7, 0.2], [0.01, 0.04, 0.95]
    none = [0, 0, 1]
    parameters = " ".join(map(str, cloudy + rain + none + on + none + leak))
    node = f"""<noisymax id="m"><state id="much"/><state id="some"/><state id="none"/>
        <parents>sky hose</parents><strengths>1 2 0 0 1</strengths>
        <parameters>{parameters}</parameters></noisymax>"""
    expected = np.zeros((3, 2, 3))
    for (i, sky), (j, hose) in itertools.product(enumerate([none, cloudy, rain]), enumerate([on, none])):
        for a, b, c in itertools.product(range(3), repeat=3):
            expected[i, j, min(a, b, c)] += sky[a] * hose[b] * leak[c]
    np.testing.assert_allclose(read_text("xdsl", with_node(samples, node)).table("m"), expected, atol=1e-15)


@pytest.mark.parametrize(
    "states",
    [["[0.5,1.5]", "(1.5,2.25]", "(2.25,Inf]"], ["very low", "so so", "high (sic)"], ["<5", "5-12", "12+"]],
)
def test_bif_names_may_be_intervals_or_hold_spaces_without_quotes(read_text, samples, states):
    text = samples["bif"]
    for old, new in zip(["clear", "cloudy", "rain", "hose"], [*states, "garden hose"], strict=True):
        text = text.replace(old, new)
    net = read_text("bif", text)
    assert (net.states("sky"), net.parents("wet")) == (states, ["sky", "garden hose"])
    np.testing.assert_array_equal(net.table("wet"), read_text("bif", samples["bif"]).table("wet"))


@pytest.mark.parametrize(
    ("suffix", "old", "new"),
    [
        ("bif", b"network", b"// caf\xe9\nnetwork"),
        ("net", b"50%", b"caf\xe9"),
        ("xmlbif", b"<OUTCOME>off</OUTCOME>", b"<OUTCOME>off</OUTCOME><OBS>on</OBS>"),
    ],
)
def test_what_is_no_part_of_the_network_may_hold_anything(read_text, assert_same, samples, suffix, old, new):
    assert_same(
        read_text(suffix, samples[suffix].encode().replace(old, new)), read_text("bif", samples["bif"])
    )


def test_a_remainder_that_single_precision_left_below_zero_is_zero(read_text):
    text = 'class m { node a { states = ("x" "y" "z"); } '
    text += "potential (a) { data = (0.6 0.4000001 -1.1920929E-7); } }"
    np.testing.assert_allclose(read_text("oobn", text).table("a"), [0.6, 0.4, 0], rtol=1e-6)
