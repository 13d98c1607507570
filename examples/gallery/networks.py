"""Reasoning from evidence

The car does not start, but its lights are bright. That clears the battery, and the empty tank is left.
"""

import patrec
from patrec import plot

net = patrec.BayesianNetwork()
net.add("battery", ["charged", "flat"], table=[0.95, 0.05])
net.add("tank", ["fuel", "empty"], table=[0.97, 0.03])
net.add("lights", ["bright", "dim"], ["battery"], [[0.98, 0.02], [0.1, 0.9]])
net.add("gauge", ["some", "zero"], ["battery", "tank"], [[[0.99, 0.01], [0.1, 0.9]], [[0.3, 0.7], [0, 1]]])
net.add("cranks", ["yes", "no"], ["battery"], [[0.99, 0.01], [0.05, 0.95]])
net.add("starts", ["yes", "no"], ["cranks", "tank"], [[[0.995, 0.005], [0, 1]], [[0, 1], [0, 1]]])

plot.network(net, {"starts": "no", "lights": "bright"}).figure.savefig("networks.png")
