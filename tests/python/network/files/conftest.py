import numpy as np
import pytest

from patrec import read_network

# One network in every format. Its tables have no symmetry, so a wrong order of axes shows.
SAMPLES = {
    "bif": """\
network garden {
}
variable wet {
  type discrete [ 2 ] { yes, no };
}
variable sky {
  type discrete [ 3 ] { clear, cloudy, rain };
}
variable hose {
  type discrete [ 2 ] { on, off };
}
probability ( sky ) {
  table 0.5, 0.3, 0.2;
}
probability ( hose ) {
  table 0.25, 0.75;
}
probability ( wet | sky, hose ) {
  (clear, on) 0.8, 0.2;
  (cloudy, on) 0.85, 0.15;
  (rain, on) 0.99, 0.01;
  (clear, off) 0.05, 0.95;
  (cloudy, off) 0.1, 0.9;
  (rain, off) 0.7, 0.3;
}
""",
    "xmlbif": """\
<?xml version="1.0"?>
<BIF VERSION="0.3"><NETWORK><NAME>garden</NAME>
<VARIABLE TYPE="nature"><NAME>wet</NAME><OUTCOME>yes</OUTCOME><OUTCOME>no</OUTCOME></VARIABLE>
<VARIABLE><NAME>sky</NAME><OUTCOME>clear</OUTCOME><OUTCOME>cloudy</OUTCOME><OUTCOME>rain</OUTCOME></VARIABLE>
<VARIABLE><NAME>hose</NAME><OUTCOME>on</OUTCOME><OUTCOME>off</OUTCOME></VARIABLE>
<DEFINITION><FOR>sky</FOR><TABLE>0.5 0.3 0.2</TABLE></DEFINITION>
<DEFINITION><FOR>hose</FOR><TABLE>0.25 0.75</TABLE></DEFINITION>
<DEFINITION><FOR>wet</FOR><GIVEN>sky</GIVEN><GIVEN>hose</GIVEN>
<TABLE>0.8 0.2 0.05 0.95 0.85 0.15 0.1 0.9 0.99 0.01 0.7 0.3</TABLE></DEFINITION>
</NETWORK></BIF>
""",
    "net": """\
net { label = "50% of a garden; {no more}"; }
node wet { states = ("yes" "no"); position = (10 20); }
node sky { states = ("clear" "cloudy" "rain"); }
discrete node hose { states = ("on" "off"); }
potential (sky) { data = (0.5 0.3 0.2); }
potential (hose |) { data = (0.25 0.75); }
potential (wet | sky hose) {
  data = (((0.8 0.2) (0.05 0.95))
          ((0.85 0.15) (0.1 0.9))
          ((0.99 0.01) (0.7 0.3)));
}
""",
    "xdsl": """\
<?xml version="1.0"?>
<smile version="1.0" id="garden"><nodes>
<cpt id="wet"><state id="yes"/><state id="no"/><parents>sky hose</parents>
<probabilities>0.8 0.2 0.05 0.95 0.85 0.15 0.1 0.9 0.99 0.01 0.7 0.3</probabilities></cpt>
<cpt id="sky"><state id="clear"/><state id="cloudy"/><state id="rain"/>
<probabilities>0.5 0.3 0.2</probabilities></cpt>
<cpt id="hose"><state id="on"/><state id="off"/><probabilities>0.25 0.75</probabilities></cpt>
</nodes></smile>
""",
    "uai": """\
BAYES
3
2 3 2
3
1 1
1 2
3 1 2 0
3 0.5 0.3 0.2
2 0.25 0.75
12
0.8 0.2 0.05 0.95 0.85 0.15 0.1 0.9 0.99 0.01 0.7 0.3
""",
}


@pytest.fixture
def samples():
    return SAMPLES


@pytest.fixture
def read_text(tmp_path):
    def read(suffix, content, **options):
        path = tmp_path / f"sample.{suffix}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_network(path, **options)

    return read


@pytest.fixture
def assert_same():
    """Compares two networks by name, whatever the order of their variables and parents."""

    def check(first, second, atol=0.0):
        assert sorted(first.variables) == sorted(second.variables)
        for name in first.variables:
            assert list(first.states(name)) == list(second.states(name))
            assert sorted(first.parents(name)) == sorted(second.parents(name))
            axes = [list(second.parents(name)).index(parent) for parent in first.parents(name)]
            aligned = second.table(name).transpose(*axes, -1)
            np.testing.assert_allclose(first.table(name), aligned, rtol=0, atol=atol)

    return check
