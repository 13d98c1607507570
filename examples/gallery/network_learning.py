"""A network learned from a table

The search finds which of an iris's measurements depend on which, and the network then answers questions.
"""

from sklearn.datasets import load_iris

import patrec
from patrec import plot

iris = load_iris(as_frame=True)
table = iris.data.assign(species=iris.target_names[iris.target])
net = patrec.learn_network(table, continuous=list(iris.data))

plot.network(net, {"sepal length (cm)": 6.3}).figure.savefig("network-learning.png")
