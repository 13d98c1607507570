"""Identifies speakers from the frames of an utterance, and refuses a voice that it has not met.

    python examples/speakers.py [frames.csv]

By default it generates frames that stand in for cepstral features. A table of your own has a row for
each frame: its `speaker`, its `utterance`, and numeric columns. Each speaker's utterances are dealt
into five parts: three enrol, one calibrates and one tests. Every part tests once, and every
speaker plays the stranger in turn.
"""

import numpy as np
import pandas as pd
from own_table import read_table, table_path

import patrec

KEYS = ["speaker", "utterance"]
PARTS = 5
FALSE_REFUSALS = 0.05


def generate_frames(speakers: int = 6, utterances: int = 40, frames: int = 15) -> pd.DataFrame:
    """Everyone makes the same three sounds, each in a way of their own; each recording adds an offset."""
    random = np.random.default_rng(0)
    sounds = random.normal(0, 2.5, (3, 12)) + random.normal(0, 0.8, (speakers, 3, 12))
    utterance = np.repeat(np.arange(speakers * utterances), frames)
    speaker = utterance // utterances
    X = sounds[speaker, random.integers(3, size=len(speaker))] + random.normal(size=(len(speaker), 12))
    X += random.normal(0, 0.25, (speakers * utterances, 12))[utterance]
    return pd.DataFrame(X).add_prefix("c").assign(speaker=speaker, utterance=utterance)


path = table_path(__doc__)
table = read_table(path, keys=KEYS) if path else generate_frames()
X, speaker = table.drop(columns=KEYS), table["speaker"]
utterance = table.groupby(KEYS, sort=False).ngroup()
rank = utterance.groupby(speaker).rank(method="dense")
if speaker.nunique() < 2 or rank.groupby(speaker).max().min() < PARTS:
    raise SystemExit(f"the table needs two speakers or more, each with at least {PARTS} utterances")

frame_errors, utterance_errors, trials = [], [], []
for turn in range(PARTS):
    part = (rank + turn) % PARTS
    enrols, tunes, tests = part >= 2, part == 1, part == 0
    # Each voice has covariances of its own: those that all voices share fit a stranger too well.
    voices = {
        name: patrec.GaussianMixture(3, prior="auto", random_state=0).fit(frames)
        for name, frames in X[enrols].groupby(speaker)
    }
    everyone = patrec.BayesClassifier.from_densities(voices)
    truth = speaker[tests].groupby(utterance).first()
    frame_errors.extend(everyone.predict(X[tests]) != speaker[tests])
    utterance_errors.extend(everyone.decide(X[tests], groups=utterance[tests]).label != truth)

    for stranger in voices:
        known = patrec.BayesClassifier.from_densities({n: voices[n] for n in voices if n != stranger})
        others = tunes & (speaker != stranger)
        known.calibrate(X[others], speaker[others], groups=utterance[others])
        # n utterances cannot vouch for a rate below 1 / (n + 1).
        rate = max(FALSE_REFUSALS, 1 / (utterance[others].nunique() + 1))
        decision = known.decide(X[tests], groups=utterance[tests], reject_novelty=rate)
        usual = known.decide(X[others], groups=utterance[others]).log_density
        rules = {
            # A posterior only compares the known voices, so a stranger often gets a high one.
            "a posterior below 90%": decision.posterior.max(axis=1) < 0.9,
            # One level for all voices, taken by hand; nothing keeps it to the rate.
            "a low density": decision.log_density < np.quantile(usual, FALSE_REFUSALS),
            "novelty": decision.novel,
        }
        trials.append(pd.DataFrame(rules, truth.index).assign(stranger=truth.where(truth == stranger)))

refused = pd.concat(trials)
of_known = refused[refused["stranger"].isna()].drop(columns="stranger").mean()
by_stranger = refused.groupby("stranger").mean()
print(f"{len(voices)} speakers; {len(utterance_errors)} utterances test.")
print(f"error on single frames     {np.mean(frame_errors):6.1%}")
print(f"error on whole utterances  {np.mean(utterance_errors):6.1%}")
print(f"\n{'refused for':22} {'known':>7} {'strangers':>10} {'the hardest one':>16}")
for rule, shares in by_stranger.items():
    print(f"{rule:22} {of_known[rule]:7.1%} {shares.mean():10.1%} {shares.min():16.1%}")
