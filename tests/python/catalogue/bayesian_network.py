import patrec
from catalogue import Entry
from support.networks import chain_network


def mixed_network():
    net = patrec.BayesianNetwork()
    net.add("switch", [0, 1, 2, 3, 4])
    net.add_gaussian("level", ["switch"])
    net.add_gaussian("echo", ["level"])
    net.add_density("reading", density=patrec.KernelDensity(0.5))
    return net


ENTRIES = [
    Entry("BayesianNetwork", chain_network, data="binary", storage_only=True),
    Entry("BayesianNetwork-mixed", mixed_network, data="counts", storage_only=True),
]
