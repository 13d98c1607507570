"""Classifies handwritten digits several ways: the error that each claims, that it makes, and after rejection.

    python examples/digits.py [table.csv]

By default it uses the 8x8 digits that scikit-learn ships (Alpaydin and Kaynak). A table of your own
has a header, numeric columns, and the label last. Every other row of each class trains.
"""

from own_table import read_table, table_path
from sklearn.datasets import load_digits

import patrec

path = table_path(__doc__)
table = read_table(path) if path else load_digits(as_frame=True).frame
X, y = table.iloc[:, :-1], table.iloc[:, -1]
trains = y.groupby(y).cumcount() % 2 == 0
X_train, y_train, X_test, y_test = X[trains], y[trains], X[~trains], y[~trains].to_numpy()
classifiers = {
    "minimum distance": patrec.MinimumDistanceClassifier(),
    "Gaussian naive Bayes": patrec.GaussianNB(),
    "linear discriminant": patrec.LinearDiscriminantAnalysis(),
    "Gaussian, structure by data": patrec.GaussianClassifier("auto"),
    "Parzen windows": patrec.ParzenClassifier(),
    "5 nearest neighbours": patrec.KNeighborsClassifier(5),
    "support vector machine": patrec.SVC(),
    "automatic": patrec.AutoClassifier(),
}

print(f"{len(y_train)} rows train and {len(y_test)} test; a row is rejected if no class reaches 90%.\n")
print(f"{'':28} {'claimed':>8} {'error':>7} {'rejected':>9} {'error on the rest':>18}")
for name, classifier in classifiers.items():
    try:
        decision = classifier.fit(X_train, y_train).decide(X_test, reject_threshold=0.1)
    except ValueError as error:
        print(f"{name:28} cannot be fitted: {error}")
        continue
    claimed, wrong = decision.risk.mean(), decision.label != y_test
    on_the_rest = "-" if decision.rejected.all() else f"{wrong[~decision.rejected].mean():.1%}"
    print(f"{name:28} {claimed:8.1%} {wrong.mean():7.1%} {decision.rejected.mean():9.1%} {on_the_rest:>18}")
